//! The checksum line by which a generator knows that a file of its own has not been edited.

use sha2::{Digest, Sha256};

const LABEL: &str = "# entroping: checksum=";

/// `heading`, the checksum of both, and `rest`. It suits any format with `#` comments.
pub fn stamped(heading: &str, rest: &str) -> String {
    stamp(heading, rest.into())
}

/// In place, as a long test is many megabytes.
pub(super) fn stamp(heading: &str, mut rest: String) -> String {
    rest.insert_str(0, &[heading, LABEL, &checksum(heading, &rest), "\n"].concat());
    rest
}

/// For `ChangeSet::write_generated`. Git and editors may change line endings; that is no edit.
pub fn is_untouched(file: &[u8]) -> bool {
    let text = String::from_utf8_lossy(file).replace("\r\n", "\n");
    let Some((heading, stamp)) = text.trim_start_matches('\u{feff}').split_once(LABEL) else {
        return false;
    };
    stamp.split_once('\n').is_some_and(|(claimed, rest)| claimed == checksum(heading, rest))
}

fn checksum(heading: &str, rest: &str) -> String {
    hex::encode(&Sha256::new().chain_update(heading).chain_update(rest.trim_end()).finalize()[..8])
}
