//! Undoes HTTP's content codings (RFC 9110 section 8.4.1).

use std::io::{BufRead, Read};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

// RFC 9659 holds HTTP's zstd to an 8 MiB window; a frame that asks for more is not given it.
const ZSTD_WINDOW_LOG: u32 = 24;

/// `None` for a coding that is not a known compression. `start` is what has come of the input.
pub fn decoder<'a>(
    coding: &str,
    start: &[u8],
    input: impl BufRead + Send + 'a,
) -> Option<Box<dyn Read + Send + 'a>> {
    let lacks_zlib_header = matches!(start, [method, flags, ..]
        if method & 15 != 8 || u16::from_be_bytes([*method, *flags]) % 31 != 0);
    Some(match coding.to_ascii_lowercase().as_str() {
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(input)),
        // RFC 9110 section 8.4.1.2: some servers leave the zlib wrapper out.
        "deflate" if lacks_zlib_header => Box::new(DeflateDecoder::new(input)),
        "deflate" => Box::new(ZlibDecoder::new(input)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(input, 16 << 10)),
        "zstd" => {
            let mut decoder = zstd::Decoder::with_buffer(input).ok()?;
            decoder.window_log_max(ZSTD_WINDOW_LOG).ok()?;
            Box::new(decoder)
        }
        _ => return None,
    })
}

/// At most `limit` bytes. Input that is not `whole` is expected to break off.
pub fn decompress(coding: &str, input: &[u8], limit: usize, whole: bool) -> Option<Vec<u8>> {
    // In one call, gzip takes a third of the time. A body that is cut or too long needs the stream.
    if whole
        && coding.eq_ignore_ascii_case("gzip")
        && let Ok(output) = sirocco::decompress(sirocco::Format::Gzip, input, limit)
    {
        return Some(output);
    }
    let mut output = Vec::with_capacity(limit.min(input.len() * 8));
    let outcome = decoder(coding, input, input)?.take(limit as u64).read_to_end(&mut output);
    (outcome.is_ok() || (!whole && !output.is_empty())).then_some(output)
}
