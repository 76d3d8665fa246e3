//! Binary responses. Archives and documents carry the time they were made, so only content that is
//! known to be fixed is held to its digest.

use std::sync::LazyLock;

use entroping_proxy::text::is_random;
use jiff::fmt::rfc2822;
use regex::Regex;

use super::Checks;
use crate::analysis::stability::{Expected, Reason, file_stamps};
use crate::analysis::vocabulary::{ASSET_TYPES, DRAWN_PICTURES};
use crate::hurl::write::{Filter, Predicate, Probe, Query, Value};

/// A file that is this much older than the recording was not made while setting up for it.
const OLD_FILE_US: i64 = 24 * 60 * 60 * 1_000_000;

impl Checks<'_> {
    pub(super) fn assert_download(&mut self, digest: Option<&[u8; 32]>, size: u64) {
        let is_said_steady = self.evidence.rules.of_name(self.step, "body").is_some();
        let is_fixed = |digest: &&[u8; 32]| {
            self.evidence.was_uploaded(digest) || is_said_steady || self.is_fixed_file()
        };
        let reason = self.stability.reason_for_body();
        if let Some(digest) = digest.filter(is_fixed).filter(|_| reason.is_none()) {
            self.found.held += 1;
            return self.add(Query::Sha256.into(), Predicate::EqualsBytes(digest.into()));
        }
        // The same data makes a file of about the same size. A chart or a captcha has other data.
        let has_same_data = reason.is_none()
            && !self.is_media()
            && !self.evidence.has_missing_uploads()
            && !self.stability.is_shared();
        let least = if has_same_data { size / 2 } else { 0 };
        let count = Probe::from(Query::Bytes).then(Filter::Count);
        self.add(count, Predicate::GreaterThan(Value::Number(least.to_string())));
        self.note_reason(reason);
        self.count(|| "body".into(), &Expected::varying(reason.unwrap_or(Reason::MadeOnDemand)));
    }

    fn is_media(&self) -> bool {
        let media_type = self.step.response().headers.media_type().unwrap_or_default();
        ASSET_TYPES.has(media_type.split('/').next().unwrap_or_default())
    }

    fn is_fixed_file(&self) -> bool {
        let (headers, address) = (&self.step.response().headers, self.step.address());
        let is_asset = self.is_media()
            && !headers.get("cache-control").is_some_and(|rules| rules.contains("no-store"))
            && !DRAWN_PICTURES.occur_in(address.path)
            && ![address.path, address.query.unwrap_or_default()].into_iter().any(is_random);
        // A script that forbids caching may claim any old date, but it offers no ranges.
        let is_from_disk = headers.get("accept-ranges") == Some("bytes");
        let modified = headers.get("last-modified").and_then(|date| rfc2822::parse(date).ok());
        let is_old = modified.is_some_and(|date| {
            date.timestamp().as_microsecond() < self.step.clock_us() - OLD_FILE_US
        });
        let is_release = self.step.is_read() && names_release(address.path, self.step.clock_us());
        !self.evidence.has_missing_uploads() && (is_asset || is_release || (is_old && is_from_disk))
    }
}

/// Such as `tea-1.3.0.tgz` or `tea-2.0rc1-py3-none-any.whl`. A published version is never made again.
fn names_release(path: &str, clock_us: i64) -> bool {
    static RELEASE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[-_]v?\d{1,3}(\.\d{1,3}){1,2}([-_+~a-z].*)?(\.[a-z]\w*)+$")
            .expect("it is fixed")
    });
    let name = path.rsplit('/').next().unwrap_or_default();
    // In `backup_2027-01-02_12.30.zip`, the last numbers are a time of day.
    RELEASE.is_match(name) && file_stamps(name, clock_us).next().is_none()
}
