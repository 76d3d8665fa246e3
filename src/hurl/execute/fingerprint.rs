//! The form of a response, without its values.

use entroping_proxy::Placeholder;
use entroping_proxy::redact::Redacted;

use crate::artifact::run::Fingerprint;

/// Lists the paths of a body, each with the type of its value.
pub type ShapeOf = fn(&str) -> Vec<String>;

const STABLE_HEADERS: [&str; 3] = ["cache-control", "content-type", "vary"];

pub fn of(exchange: &Redacted, shape_of: Option<ShapeOf>) -> Fingerprint {
    let response = &exchange.content.response;
    let header = |name: &str| {
        let value = response.headers.all(name).collect::<Vec<_>>().join(", ");
        // A multipart boundary is new in every response.
        let value = value.split("; boundary=").next().unwrap_or_default();
        (!value.is_empty() && !Placeholder::occurs_in(value)).then(|| (name.into(), value.into()))
    };
    let shape = shape_of.zip(response.body.text()).map(|(shape_of, text)| shape_of(text));
    Fingerprint {
        status_code: exchange.call.status,
        headers: STABLE_HEADERS.into_iter().filter_map(header).collect(),
        body_shape: shape.unwrap_or_default(),
    }
}
