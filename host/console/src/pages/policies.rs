//! Every policy, the worst first, and the hosts.

use std::{cmp::Reverse, collections::HashSet, sync::Arc};

use axum::extract::State;
use maud::{Markup, html};
use tenon_client::{Leader, hosts::Shard, objects::Selected, status::PolicyStatus};

use super::{
    layout::Page,
    parts::{badge, number, sentence, stage, standing, waiting},
};
use crate::{
    app::{App, Objects},
    feed::Snapshot,
    links,
    standing::{Mood, Standing, trouble},
};

pub(super) async fn show(State(app): State<Arc<App>>) -> Page {
    let shards = async { if app.feed.is_local { None } else { app.shards().await } };
    let ((objects, shards), snapshot) = (tokio::join!(app.objects(), shards), app.feed.snapshot());
    let mut all: Vec<_> = snapshot.policies.values().map(|status| (Standing::of(status), status)).collect();
    all.sort_by_key(|(standing, status)| (*standing, Reverse(status.policy.status.failing_count)));
    let content = html! {
        header.page {
            h1 { "Policies" }
            p.tally {
                @for alike in all.chunk_by(|a, b| a.0 == b.0) {
                    @let (mood, word) = alike[0].0.look();
                    (badge(mood, &format!("{} {}", alike.len(), word.to_lowercase())))
                }
            }
        }
        @if !all.is_empty() {
            table.card #policies {
                thead { tr {
                    th { "Policy" } th { "State" } th { "Version" } th.count { "Objects" } th.count { "Failing" } th { "Rollout" }
                } }
                tbody { @for (_, status) in &all { (row(status, &objects)) } }
            }
        } @else if !snapshot.is_complete {
            (waiting("Reading the policies"))
        } @else if app.feed.is_local {
            (waiting("Waiting for a build that loads"))
        } @else {
            (how_to_start(&app, &snapshot))
        }
        @if let Some(shards) = shards { (hosts(&app, &shards, &snapshot)) }
    };
    Page::new("Policies", content).live()
}

/// How many objects a policy has, as a link to them.
pub(super) fn object_count(name: &str, objects: &Objects) -> Markup {
    html! {
        @match objects.get(name) {
            Some(Ok(all)) => { a href=(links::objects(name)) { (number(distinct(all))) } }
            Some(Err(why)) => { span.quiet title=(sentence(why)) { "unknown" } }
            None => { span.quiet { "…" } }
        }
    }
}

/// Several controllers may select one object.
fn distinct(all: &[Selected]) -> usize {
    match all {
        [only] => only.objects.len(),
        _ => all.iter().flat_map(|it| &it.objects).map(|it| it.uid()).collect::<HashSet<_>>().len(),
    }
}

fn row(status: &PolicyStatus, objects: &Objects) -> Markup {
    let (policy, name) = (&status.policy, status.policy.name());
    html! {
        tr id={ "policy-" (name) } {
            th scope="row" {
                a href=(links::policy(name)) { (name) }
                @if let Some(trouble) = trouble(status) { p.cause { (sentence(&trouble)) } }
            }
            td data-label="State" { (standing(status)) }
            td data-label="Version" { (policy.status.active.as_ref().map_or("–", |it| it.version.as_str())) }
            td.count data-label="Objects" { (object_count(name, objects)) }
            td.count data-label="Failing" {
                @match policy.status.failing_count {
                    Some(count @ 1..) => { a.removed href={ (links::policy(name)) "#failing" } { strong { (number(count)) } } }
                    count => { span.quiet { (count.map_or("–".into(), number)) } }
                }
            }
            td data-label="Rollout" {
                @match policy.candidate() {
                    Some(it) => { a href=(links::rollout(name)) { (it.record.version) " " (stage(it)) } }
                    None => { span.quiet { "–" } }
                }
            }
        }
    }
}

fn how_to_start(app: &App, snapshot: &Snapshot) -> Markup {
    let namespace = if snapshot.lacks_crd { "tenon-system" } else { app.client.namespace() };
    let ways = [
        (
            "Run a bundled policy",
            "They are in the release, beside the tenon command.",
            "",
            "policies/webapp.wasm",
        ),
        (
            "Bring a controller that you have",
            "An operator in Go, or Metacontroller's hooks, run unchanged.",
            "tenon init && tenon build\n",
            "dist/my-operator.wasm",
        ),
        (
            "Write a new one",
            "Start in Rust, Go, Python or JavaScript.",
            "tenon new greeter && cd greeter && tenon build\n",
            "dist/greeter.wasm",
        ),
    ];
    html! {
        section.card {
            @if snapshot.lacks_crd {
                h2 { "Tenon is not installed in this cluster" }
                p { "Install its Helm chart, as the manual's page “Install Tenon in a cluster” shows. Then add a policy in one of these ways." }
            } @else {
                h2 { "There are no policies yet" }
                p { "Add one in any of these ways, and it will show here." }
            }
            @for (title, about, build, module) in ways {
                h3 { (title) }
                p.quiet { (about) }
                pre {
                    (build) "tenon crds " (module) " | kubectl apply --server-side -f -\n"
                    "tenon deploy " (module) " -n " (namespace) " --create-account"
                }
            }
        }
    }
}

fn hosts(app: &App, shards: &[Shard], snapshot: &Snapshot) -> Markup {
    html! {
        h2 { "Hosts in " (app.client.namespace()) }
        @if shards.is_empty() {
            p.quiet { "No host was found. If it runs in another namespace, start the console with -n." }
        } @else {
            table.card #hosts {
                thead { tr { th { "Shard" } th { "Leader" } th { "Pods" } th.count { "Policies" } } }
                tbody { @for Shard { name, lease, pods } in shards { tr {
                    th scope="row" { (name) }
                    td data-label="Leader" { span {
                        @match &lease.leader {
                            Leader::Live(holder) => { (badge(Mood::Good, "Live")) " " code { (holder) } }
                            _ if lease.is_down() => { (badge(Mood::Bad, "None")) " " (sentence(&lease.to_string())) }
                            _ => { (badge(Mood::Attention, "Unknown")) " " (sentence(&lease.to_string())) }
                        }
                    } }
                    td data-label="Pods" { @if pods.is_empty() { span.quiet { "–" } } @else { (pods.join(", ")) } }
                    td.count data-label="Policies" { (snapshot.policies.values().filter(|it| it.policy.shard() == name).count()) }
                } } }
            }
        }
    }
}
