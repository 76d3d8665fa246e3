//! The certificate authority that `watch` intercepts with. Knows nothing of HTTP.
