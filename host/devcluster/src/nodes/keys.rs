//! The annotations and labels that the simulation reads.

/// A Pod annotation: while it is `"false"`, the Pod's containers are not ready, and a Job's Pod goes on running.
pub const READY: &str = "dev.tenon.dev/ready";

/// A Pod annotation: the Pod's containers exit with this code, so it ends as Succeeded (`"0"`) or Failed.
pub const EXIT_CODE: &str = "dev.tenon.dev/exit-code";

/// A Pod annotation: the log of each container. `tailLines` and `limitBytes` are honoured.
pub const LOG: &str = "dev.tenon.dev/log";

/// The label that marks a Node or a PersistentVolume as simulated.
pub(super) const SIMULATED: &str = "dev.tenon.dev/simulated";
