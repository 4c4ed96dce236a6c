//! One policy: what is wrong with it, what it may do, and what it has been.

use std::{collections::BTreeSet, sync::Arc};

use axum::extract::{Path, State};
use maud::{Markup, html};
use serde_json::{Map, Value};
use tenon_api::{self as api, ModuleSource, Revision};
use tenon_client::{Leader, Policy, status::PolicyStatus};
use tenon_views::{
    escape,
    status::{namespaces, sample_title, source},
};

use super::{
    find,
    layout::Page,
    parts::{ago, buttons, facts, notice, sentence, stage, standing, trail},
    policies::object_count,
};
use crate::{
    actions::{Action, Verb},
    app::{App, Objects},
    links,
    standing::{Standing, trouble},
};

pub(super) async fn show(State(app): State<Arc<App>>, Path(name): Path<String>) -> Result<Page, Page> {
    let mut status = find(&app, &name)?;
    // The watch does not tell of a new leader.
    let shards = if app.feed.is_local { None } else { app.shards().await };
    if let Some(shard) = shards.iter().flat_map(|it| it.iter()).find(|it| it.name == status.policy.shard()) {
        status.lease = shard.lease.clone();
    }
    let policy = &status.policy;
    let is_paused = policy.object.field("/spec/state") == Some(api::State::Paused);
    let mut actions = vec![Action::from(if is_paused { Verb::Resume } else { Verb::Pause })];
    actions.extend(policy.candidate().is_none().then(|| Verb::RollBack.into()));
    actions.extend(
        policy
            .status
            .history
            .iter()
            .map(|it| Action { to: Some(it.revision.clone()), ..Verb::RollBack.into() }),
    );
    let (offers, objects) = tokio::join!(app.offers(policy, actions), app.objects());
    let content = html! {
        (trail(None))
        header.page {
            h1 { (name) } (standing(&status))
            p.actions { (buttons(policy, offers.iter().filter(|it| it.to.is_none()))) }
        }
        div {
            @if let Some(trouble) = trouble(&status).or(status.warning()) { (notice(Standing::of(&status).look().0, &trouble)) }
            @if let Some(candidate) = policy.candidate() {
                p.card.spread {
                    span { "Version " strong { (candidate.record.version) } " is the candidate: " (stage(candidate)) "." }
                    a.button.primary href=(links::rollout(&name)) { "Review the rollout" }
                }
            }
        }
        (troubled_objects(policy))
        div.columns #facts {
            section.card { h2 { "What runs" } (overview(&status, &objects)) }
            @if let Some(active) = &policy.status.active { section.card { h2 { "Rights" } (rights(policy, active)) } }
        }
        (conditions(policy))
        @if let Some(active) = &policy.status.active {
            section #settings { h2 { "Settings" } (settings(&active.definition.settings)) }
        }
        (history(policy, &offers))
    };
    Ok(Page::new(name, content).live())
}

pub(super) fn yaml(value: &Value) -> Markup {
    html! { pre { (escape::yaml(value).unwrap_or_else(|_| value.to_string())) } }
}

fn settings(settings: &Map<String, Value>) -> Markup {
    html! { @if settings.is_empty() { p.quiet { "It has none." } } @else { (yaml(&settings.clone().into())) } }
}

fn overview(status: &PolicyStatus, objects: &Objects) -> Markup {
    let (policy, active) = (&status.policy, status.policy.status.active.as_ref());
    let kinds = policy.status.reach.as_ref().map(|reach| {
        let kinds = reach.controllers.iter().map(|it| it.of().to_string());
        Vec::from_iter(BTreeSet::from_iter(kinds)).join(", ")
    });
    let module =
        active.map(|it| it.definition.module.clone()).or_else(|| policy.object.field("/spec/module"));
    let host = match &status.lease.leader {
        Leader::Live(holder) => html! { (holder) ", which leads the shard " (policy.shard()) },
        _ => html! { (sentence(&status.lease.to_string())) },
    };
    facts([
        ("Version", Some(html! { (active.map_or("None has run yet.", |it| it.version.as_str())) })),
        ("Revision", active.map(|it| html! { code title=(it.digest) { (it.revision) } })),
        ("Module", module.filter(|it| *it != ModuleSource::default()).map(|it| html! { (source(&it)) })),
        ("Reconciles", kinds.map(|kinds| html! { (kinds) })),
        ("Objects", active.map(|_| object_count(policy.name(), objects))),
        ("Works in", active.map(|it| html! { (namespaces(&it.definition.namespaces)) })),
        ("Host", Some(host)),
    ])
}

fn rights(policy: &Policy, active: &Revision) -> Markup {
    let list = |items: Vec<String>| {
        (!items.is_empty()).then(|| html! { ul { @for item in items { li { (item) } } } })
    };
    let (definition, account) = (&active.definition, &active.definition.service_account_name);
    let finalizers = policy.status.claims.iter().map(|it| format!("{} on {}", it.finalizer, it.kind));
    facts([
        ("Acts as", (!account.is_empty()).then(|| html! { "the ServiceAccount " (account) })),
        ("Needs to", policy.status.reach.as_ref().and_then(|reach| list(reach.rights.clone()))),
        ("Finalizers", list(finalizers.collect())),
        ("Calls", list(definition.egress.iter().flat_map(api::EgressRule::describe).collect())),
        ("Clusters", list(definition.clusters.iter().map(|it| it.name.clone()).collect())),
        ("Serves", definition.serve.as_ref().map(|it| html! { "port " (it.port) })),
    ])
}

fn troubled_objects(policy: &Policy) -> Markup {
    let (status, link) =
        (&policy.status, |key: &str| html! { a href=(links::object(policy.name(), key)) { (key) } });
    html! {
        @if !status.failing.is_empty() {
            section #failing {
                h2 { (sample_title("Failing objects", status.failing.len(), status.failing_count)) }
                table.card {
                    thead { tr { th { "Object" } th { "Controller" } th { "Cause" } } }
                    tbody { @for it in &status.failing { tr {
                        th scope="row" { (link(&it.object)) }
                        td data-label="Controller" { (it.controller) }
                        td data-label="Cause" { (it.message) }
                    } } }
                }
            }
        }
        @if !status.paused.is_empty() {
            section #paused {
                h2 { (sample_title("Paused objects", status.paused.len(), status.paused_count)) }
                p.card.tally { @for key in &status.paused { (link(key)) } }
            }
        }
    }
}

fn conditions(policy: &Policy) -> Markup {
    html! {
        @if !policy.status.conditions.is_empty() {
            section #conditions {
                h2 { "Conditions" }
                table.card {
                    thead { tr { th { "Type" } th { "Status" } th { "Reason" } th { "Since" } th { "Message" } } }
                    tbody { @for it in &policy.status.conditions { tr {
                        th.short scope="row" { (it.type_) }
                        td.short data-label="Status" { (it.status) }
                        td.short data-label="Reason" { (it.reason) }
                        td.short data-label="Since" { (ago(&it.last_transition_time)) }
                        td data-label="Message" {
                            @match policy.status.conditions.iter().find(|first| first.message == it.message) {
                                _ if it.message.is_empty() => { span.quiet { "–" } }
                                Some(first) if first.type_ != it.type_ => { span.quiet { "as for " (first.type_) } }
                                _ => (it.message),
                            }
                        }
                    } } }
                }
            }
        }
    }
}

fn history(policy: &Policy, offers: &[Action]) -> Markup {
    html! {
        @if !policy.status.history.is_empty() {
            section #history {
                h2 { "History" }
                table.card {
                    thead { tr { th { "Version" } th { "Revision" } th { "Replaced" } th { "Module" } td {} } }
                    tbody { @for it in &policy.status.history { tr {
                        th scope="row" { (it.version) }
                        td data-label="Revision" { code title=(it.digest) { (it.revision) } }
                        td.short data-label="Replaced" { (ago(&it.until)) }
                        td data-label="Module" { div {
                            (source(&it.module))
                            @if !it.settings.is_empty() { details { summary { "Settings" } (settings(&it.settings)) } }
                        } }
                        td.count { (buttons(policy, offers.iter().find(|offer| offer.to.as_ref() == Some(&it.revision)))) }
                    } } }
                }
            }
        }
    }
}
