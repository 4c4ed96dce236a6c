//! A local Kubernetes control plane: real etcd, kube-apiserver and kube-controller-manager on loopback, and
//! simulated [`nodes`] in place of the scheduler, the kubelets and storage.
//!
//! ```text
//! your client ───────────────┐
//! kube-controller-manager ───┼─▶ kube-apiserver ─▶ etcd
//! simulated nodes ───────────┘         │
//!        ▲────────── Pod logs ─────────┘
//! ```
//!
//! ```no_run
//! # async fn example() -> Result<(), tenon_devcluster::Error> {
//! let cluster = tenon_devcluster::ControlPlane::builder().nodes(2).start().await?;
//! println!("export KUBECONFIG={}", cluster.kubeconfig().display());
//! cluster.shutdown().await;
//! # Ok(())
//! # }
//! ```
//!
//! Any number of control planes can run at once. None leaves a process or a file behind, however the process
//! that started it ends.

mod apply;
mod builder;
mod control_plane;
mod credentials;
mod error;
mod etcd;
pub mod nodes;
mod port;
mod process;
mod servers;

pub use builder::Builder;
pub use control_plane::ControlPlane;
pub use error::Error;
pub use etcd::{Revision, Snapshot};
pub use tenon_tools as tools;
