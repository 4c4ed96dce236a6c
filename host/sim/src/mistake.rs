//! What a simulation cannot do.

use std::fmt;

use crate::api::Id;

/// Why the cluster refuses a change, or why a policy does not come to rest.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake(pub(crate) String);

impl Mistake {
    pub(crate) fn about(id: &Id, problem: impl fmt::Display) -> Self {
        let problem = problem.to_string();
        // A position in the stored JSON would be taken for one in the user's file.
        let problem = problem.split(" at line 1 column ").next().unwrap_or_default();
        Self(format!("{} {}: {problem}", id.of.kind, id.key))
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Mistake {}

#[track_caller]
#[expect(clippy::panic, reason = "a mistake in a test should fail that test on the spot")]
pub(crate) fn or_panic<T>(result: Result<T, impl fmt::Display>) -> T {
    match result {
        Ok(value) => value,
        Err(mistake) => panic!("{mistake}"),
    }
}
