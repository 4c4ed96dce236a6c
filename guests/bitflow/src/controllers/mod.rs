//! One file for each controller.

pub(crate) mod pod;
pub(crate) mod restart;
pub(crate) mod source;
pub(crate) mod step;
