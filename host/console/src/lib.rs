//! The web console: the policies, their rollouts and objects, and previews, as one user of the cluster sees them.
//!
//! Every page is rendered here, from watches and from answers that are [remembered](memo) for a few seconds. The one
//! script fetches the page again each second and patches what has changed, so an outage needs no recovery of its own.

mod actions;
mod app;
mod examples;
mod feed;
mod guard;
mod links;
mod memo;
mod pages;
mod previews;
mod standing;

use std::{io, net::SocketAddr, sync::Arc};

use axum::{Router, middleware};
use futures::future::BoxFuture;
use tenon_api::Status;
use tenon_client::{Client, diff, module::Loader, watch::Forbidden};
use tokio::net::TcpListener;

use crate::{app::App, feed::Feed, guard::Guard};

/// Why the console cannot start.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error(
        "{0} is not a loopback address; the console acts as you, so reach it from elsewhere through an SSH tunnel"
    )]
    NotLoopback(SocketAddr),
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    #[error("the system gave no randomness: {0}")]
    Randomness(getrandom::Error),
    #[error(transparent)]
    Forbidden(#[from] Forbidden),
}

/// The name and status of each policy.
pub type Statuses = BoxFuture<'static, Vec<(String, Status)>>;

/// Where the policies are.
pub enum Policies {
    /// In the cluster, as `ReconcilePolicy` objects.
    InCluster,
    /// In this process.
    Local(Box<dyn Fn() -> Statuses + Send + Sync>),
}

/// What a console shows, and as whom.
pub struct Config {
    /// The user's connection.
    pub client: Client,
    /// Where the policies are.
    pub policies: Policies,
    /// Loads the modules to preview.
    pub loader: Loader,
    /// What the user allows every preview. Its module and policy are replaced.
    pub previews: diff::Request,
}

/// A port that is listened on, and the secret that requests to it need.
pub struct Console {
    listener: TcpListener,
    address: SocketAddr,
    secret: String,
}

impl Console {
    /// Listens, unless the address is not a loopback one.
    pub async fn bind(address: SocketAddr) -> Result<Self, Error> {
        if !address.ip().is_loopback() {
            return Err(Error::NotLoopback(address));
        }
        let (failed, mut secret) = (|error| Error::Listen(address, error), [0; 16]);
        getrandom::fill(&mut secret).map_err(Error::Randomness)?;
        let listener = TcpListener::bind(address).await.map_err(failed)?;
        Ok(Self { address: listener.local_addr().map_err(failed)?, listener, secret: hex::encode(secret) })
    }

    /// The address of its first page, with the secret.
    pub fn url(&self) -> String {
        format!("http://{}/{}/", self.address, self.secret)
    }

    /// Starts watching, and returns what serves until it is dropped.
    pub async fn start(self, config: Config) -> Result<impl Future<Output = ()>, Error> {
        let Config { client, policies, loader, previews } = config;
        let feed = Feed::start(&client, policies).await?;
        let app =
            App::new(format!("/{}/", self.secret), client, feed, previews::Previews::new(loader, previews));
        let guard = middleware::from_fn_with_state(Arc::new(Guard::new(&self.secret)), guard::check);
        let router = Router::new().fallback_service(pages::router(app)).layer(guard);
        Ok(async {
            let _it_never_ends = axum::serve(self.listener, router).await;
        })
    }
}
