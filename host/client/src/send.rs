//! Checked by the compiler: a server with many threads can run every operation.

use std::future::pending;

use crate::{
    Client, Policy, deploy, diff, edit::SpecEdit, explain, module::Loader, release, wait::Wait, watch::Watch,
};

fn _futures_are_send(
    (client, loader, policy, edit, wait): (&Client, &Loader, &Policy, &SpecEdit, Wait),
    (deploy, diff, explain): (&deploy::Request, &diff::Request, &explain::Request),
    (deployment, release, watch): (deploy::Plan, release::Plan, &mut Watch),
) {
    fn is_send(_: impl Send) {}
    is_send((client.select(None), client.status(Vec::new()), Watch::start(client, None), watch.next()));
    is_send((deploy::Plan::new(client, loader, deploy), deployment.apply(client, None, |_| {})));
    is_send((release::Plan::for_policy(client, ""), release.apply(client, |_| {})));
    is_send((edit.apply(client), wait.until_ready(client, policy, |_| {})));
    is_send((diff::run(client, loader, diff, |_| {}), explain.send(client, || {}, pending())));
}
