//! Looking into errors.

use std::{error::Error, iter::successors};

/// The last of an error's sources, or the error itself if it has none.
pub fn root_cause<'a>(error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    successors(Some(error), |error| (*error).source()).last().unwrap_or(error)
}
