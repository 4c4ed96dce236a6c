//! A candidate: how far it has come, how it differs, and why it has stopped.

use std::sync::Arc;

use axum::extract::{Path, State};
use futures::future::join_all;
use maud::{Markup, html};
use serde_json::json;
use tenon_api::{Candidate, ConditionType, Counts, Difference, Phase, Rollout, Strategy};
use tenon_client::{Policy, status::PolicyStatus};
use tenon_explain::Role;
use tenon_views::{PlanView, rollout::objects, status::source};

use super::{
    find,
    layout::Page,
    parts::{ago, buttons, entries, facts, listing, notice, number, standing, trail, waiting},
};
use crate::{
    actions::Verb,
    app::App,
    examples::{Example, subject},
    links,
    standing::{Mood, Standing, trouble},
};

pub(super) async fn show(State(app): State<Arc<App>>, Path(name): Path<String>) -> Result<Page, Page> {
    let status = find(&app, &name)?;
    let (policy, title) = (&status.policy, format!("Rollout of {name}"));
    let Some(candidate) = policy.candidate() else {
        return Ok(Page::new(&title, at_rest(&title, &status)).live());
    };
    let (kinds, app) = (&candidate.findings.differences, &app);
    let examples = kinds.iter().map(|kind| async move {
        subject(kind)?;
        Some(app.example(policy, candidate, kind).await)
    });
    let offers = app.offers(policy, vec![Verb::Abandon.into(), Verb::Approve.into()]);
    let (offers, examples) = tokio::join!(offers, join_all(examples.collect::<Vec<_>>()));
    let rollout = policy.spec().map(|spec| spec.rollout).unwrap_or_default();
    let (mood, verdict) = verdict(&status, candidate, &rollout);
    let content = html! {
        (trail(Some(policy)))
        header.page {
            h1 {
                (name) " " span.quiet { (policy.status.active.as_ref().map_or("", |it| it.version.as_str())) " → " } (candidate.record.version)
            }
            (standing(&status))
            p.actions { (buttons(policy, &offers)) }
        }
        (notice(mood, &verdict))
        section.card { (stages(policy, candidate, &rollout, mood)) (progress(&candidate.counts)) }
        section #differences {
            h2 { "How it differs from the active revision" }
            @if kinds.is_empty() { p.quiet { "No difference has been found so far." } }
            @for (kind, example) in kinds.iter().zip(examples) {
                article.card {
                    (heading(kind))
                    @match example.as_ref().map(|it| it.as_deref()) {
                        Some(Some(Ok(Some(example)))) => (shown(policy, example)),
                        Some(Some(Ok(None))) => (no_example(&name, "the host has not kept those passes field by field")),
                        Some(Some(Err(why))) => (no_example(&name, &why.to_string())),
                        Some(None) => (waiting("Asking the host for an example")),
                        None => {}
                    }
                    (facts([
                        (if kind.what.contains("call") { "Calls" } else { "Fields" }, (!kind.fields.is_empty()).then(|| html! {
                            span.tally { @for field in &kind.fields { code { (field) } } }
                        })),
                        ("Such as", Some(html! { span.tally { @for key in &kind.objects { a href=(links::object(&name, key)) { (key) } } } })),
                    ]))
                }
            }
        }
        section #candidate { h2 { "The candidate" } div.card { (about(policy, candidate, &rollout)) } }
    };
    Ok(Page::new(title, content).live())
}

fn at_rest(title: &str, status: &PolicyStatus) -> Markup {
    let active = status.policy.status.active.as_ref();
    html! {
        (trail(Some(&status.policy)))
        header.page { h1 { (title) } (standing(status)) }
        @if let Some(trouble) = trouble(status) { (notice(Standing::of(status).look().0, &trouble)) }
        p.card {
            "No rollout is under way."
            @if let Some(it) = active { " Version " strong { (it.version) } " is active, as revision " code { (it.revision) } "." }
        }
    }
}

/// Why it has stopped, or what it waits for.
fn verdict(status: &PolicyStatus, candidate: &Candidate, rollout: &Rollout) -> (Mood, String) {
    let ready = status.policy.status.condition(ConditionType::Ready).map(|it| it.message.clone());
    match (&candidate.rejection, &candidate.findings.needs_approval) {
        _ if let Some(warning) = status.warning().filter(|_| status.is_stale()) => (Mood::Bad, warning),
        (Some(why), _) if candidate.percent == 0 => (Mood::Bad, format!("it was rejected in shadow: {why}")),
        (Some(why), _) => (Mood::Bad, format!("it was rolled back at {}%: {why}", candidate.percent)),
        (_, Some(why)) => (Mood::Attention, format!("it waits for approval: {why}")),
        _ if Standing::of(status) == Standing::Stalled => (Mood::Bad, ready.unwrap_or_default()),
        _ if rollout.strategy == Strategy::Manual && Standing::of(status) == Standing::NeedsApproval => (
            Mood::Attention,
            "it waits for approval, because the strategy is Manual. In shadow it writes nothing".into(),
        ),
        _ => (Mood::Busy, ready.unwrap_or_default()),
    }
}

/// The host may leave out a share, and status does not say whether it did.
fn stages(policy: &Policy, candidate: &Candidate, rollout: &Rollout, mood: Mood) -> Markup {
    let is_manual = rollout.strategy == Strategy::Manual;
    let has_steps = policy.status.reach.as_ref().is_none_or(|reach| reach.controllers.len() == 1);
    let mut shares: Vec<_> =
        rollout.steps().iter().copied().filter(|_| has_steps).chain([100]).filter(|_| !is_manual).collect();
    shares.extend([0, candidate.percent]);
    shares.sort_unstable();
    shares.dedup();
    let mut names: Vec<_> = shares
        .iter()
        .map(|it| if *it == 0 { "Shadow".into() } else { format!("{it}% of objects") })
        .collect();
    names.extend(is_manual.then(|| "Approval".to_owned()));
    names.push("Active".into());
    let awaits = is_manual && candidate.phase == Phase::Shadow && candidate.counts.pending == 0;
    let current = shares.partition_point(|share| *share < candidate.percent) + usize::from(awaits);
    html! {
        ol.stages aria-label="Stages" {
            @for (index, name) in names.iter().enumerate() {
                @if index < current {
                    li.idle { span.sign aria-hidden="true" { (index + 1) } (name) small { (if index == 0 { "compared" } else { "done or left out" }) } }
                } @else if index == current {
                    li.(mood.class()) aria-current="step" {
                        (mood.sign()) (name)
                        small { @if candidate.phase == Phase::Rejected { "stopped here" } @else if awaits { "up to you" } @else { "begun " (ago(&candidate.since)) } }
                    }
                } @else {
                    li.later { span.sign aria-hidden="true" { (index + 1) } (name) }
                }
            }
        }
    }
}

fn progress(&Counts { pending, same, different, failed, inconclusive, .. }: &Counts) -> Markup {
    let counts =
        [(same, "the same"), (different, "different"), (failed, "failed"), (inconclusive, "inconclusive")];
    let done: i64 = counts.iter().map(|(count, _)| count).sum();
    html! {
        div.spread {
            label for="compared" { "Compared on " strong { (number(done)) } " of " (objects(done + pending)) " at this stage" }
            span.tally { @for (count, what) in counts { @if count > 0 { span { strong { (number(count)) } " " (what) } } } }
        }
        progress #compared value=(done) max=((done + pending).max(1)) {}
    }
}

/// Such as `Deletes ConfigMap`, and for how many.
pub(super) fn heading(kind: &Difference) -> Markup {
    let (class, sign) = match kind.what.split(' ').next() {
        Some("deletes") => ("removed", "−"),
        Some("creates") => ("added", "+"),
        _ => ("changed", "~"),
    };
    html! {
        div.spread {
            h3.difference.(class) { span.sign aria-hidden="true" { (sign) } span { (kind.what) } }
            strong { "for " (objects(kind.count)) }
        }
    }
}

fn no_example(policy: &str, why: &str) -> Markup {
    html! {
        p.quiet { "There is no example: " (why) ". " a href=(links::preview(policy)) { "Make a preview" } " to see the values." }
    }
}

fn shown(policy: &Policy, Example { object, by, change }: &Example) -> Markup {
    html! {
        p.quiet {
            "For " a href=(links::object(policy.name(), &object.to_string())) { (object.to_string()) }
            @if *by == Role::Candidate { ", the candidate's plan has this:" } @else { ", only the active revision's plan has this:" }
        }
        (entries(&PlanView::of(|view| view.change(change))))
    }
}

fn about(policy: &Policy, candidate: &Candidate, rollout: &Rollout) -> Markup {
    let (record, Counts { new_deletions, deleted, .. }) = (&candidate.record, candidate.counts.clone());
    let [old, new] = [policy.status.active.as_ref(), Some(record)].map(|it| {
        let mut spec = json!(it.map(|it| &it.definition));
        spec.as_object_mut().map(|spec| spec.remove("module"));
        json!({"spec": spec})
    });
    let fields =
        PlanView::of(|view| tenon_preview::between(&old, &new).iter().for_each(|field| view.field(field)));
    let allowed = rollout.allowed_deletions.unwrap_or(0);
    facts([
        ("Revision", Some(html! { code title=(record.digest) { (record.revision) } })),
        ("Module", Some(html! { (source(&record.definition.module)) })),
        ("Spec", (!fields.lines.is_empty()).then(|| listing(&fields.lines))),
        ("Strategy", Some(html! { (format!("{:?}", rollout.strategy)) })),
        (
            "New deletions",
            Some(html! { (new_deletions) " planned, " (deleted) " made, " (allowed) " allowed" }),
        ),
    ])
}
