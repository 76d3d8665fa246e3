//! From bytes to text.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::Encoding;
use regex::bytes::Regex;

/// `String::from_utf8_lossy`, which by itself is several times slower on text that is valid.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// What an XML declaration or an HTML `meta` tag names.
pub fn own_charset(bytes: &[u8]) -> Option<&'static Encoding> {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)(?:encoding|charset)=["']?([\w-]+)"#).expect("a constant pattern")
    });
    let declaration = DECLARATION.captures(&bytes[..bytes.len().min(1024)]);
    declaration.and_then(|found| Encoding::for_label(&found[1])).map(Encoding::output_encoding)
}
