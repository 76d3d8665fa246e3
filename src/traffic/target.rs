//! The service under study, as opposed to its dependencies.

use entroping_proxy::Call;

use super::{Address, Session, Store};
use crate::diagnostic::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    origin: String,
}

impl Target {
    /// The origin that `watch --target` named, or else that of the call that started first.
    pub fn find<'a>(
        named: Option<&str>,
        calls: impl IntoIterator<Item = &'a Call>,
    ) -> Option<Self> {
        let first = || calls.into_iter().min_by_key(|call| call.started_at_us);
        let url = named.or_else(|| first().map(|call| call.url.as_str()))?;
        Some(Self { origin: Address::of(url).origin() })
    }

    /// `None` for a session with no calls.
    pub fn of(store: &Store, session: &Session) -> Result<Option<Self>> {
        let calls = if session.target.is_some() { Vec::new() } else { store.calls(session)? };
        Ok(Self::find(session.target.as_deref(), &calls))
    }

    pub fn address(&self) -> Address<'_> {
        Address::of(&self.origin)
    }

    /// Any other call is a call to a dependency.
    pub fn serves(&self, call: &Call) -> bool {
        self.address().same_origin(&Address::of(&call.url))
    }
}
