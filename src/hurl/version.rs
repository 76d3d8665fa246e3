//! Hurl's version, which decides its syntax and how it takes variables.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    pub const MINIMUM: Self = Self(4, 3, 0);
}

impl FromStr for Version {
    type Err = &'static str;

    /// Missing parts are zero, and a suffix such as `-SNAPSHOT` is ignored.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.split(['-', '+']).next().unwrap_or_default().split('.');
        let mut next =
            || parts.next().unwrap_or("0").parse().map_err(|_| "write a version such as 8.0.0");
        Ok(Self(next()?, next()?, next()?))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}
