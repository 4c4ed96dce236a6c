//! One object: what it reads and owns, and its last passes.

use std::sync::Arc;

use axum::{
    extract::{Path, Query, State},
    http::StatusCode,
};
use maud::{Markup, html};
use serde::Deserialize;
use tenon_client::Policy;
use tenon_explain::{self as explain, Controller, Pass, Read, Role};
use tenon_views::{PlanView, span};

use super::{
    find,
    layout::Page,
    parts::{ago, badge, buttons, entries, listing, notice, trail, waiting},
};
use crate::{
    actions::{Action, Verb, parse_key},
    app::App,
    standing::Mood,
};

#[derive(Deserialize)]
pub(super) struct Wanted {
    #[serde(default)]
    key: String,
}

pub(super) async fn show(
    State(app): State<Arc<App>>,
    Path(name): Path<String>,
    Query(wanted): Query<Wanted>,
) -> Result<Page, Page> {
    let key = parse_key(&wanted.key)
        .map_err(|why| Page::problem(StatusCode::BAD_REQUEST, "No such object", why))?;
    let policy = find(&app, &name)?.policy;
    let (answer, key, mut sections) = (app.history(&policy, &key).await, key.to_string(), Vec::new());
    if let Some(Ok(history)) = answer.as_deref() {
        for controller in history.concerned().collect::<Vec<_>>() {
            let offers = app.offers(&policy, actions(&key, controller)).await;
            sections.push(section(&policy, &key, controller, &offers));
        }
    }
    let content = html! {
        (trail(Some(&policy)))
        @if sections.is_empty() { header.page { h1 { (key) } } }
        @match answer.as_deref() {
            None => (waiting("Asking the host")),
            Some(Err(why)) => (notice(Mood::Bad, &why.to_string())),
            Some(Ok(_)) => { @for section in sections { (section) } }
        }
    };
    Ok(Page::new(key, content).live())
}

fn actions(key: &str, controller: &Controller) -> Vec<Action> {
    let verbs: &[Verb] = match controller.state {
        explain::State::Reconciled | explain::State::Forgotten => &[Verb::Pause, Verb::Record],
        explain::State::Paused => &[Verb::Resume],
        explain::State::Stopped => &[Verb::Pause],
        explain::State::Unselected | explain::State::Unknown => &[],
    };
    let of = |verb: &Verb| Action {
        key: Some(key.into()),
        controller: Some(controller.name.clone()),
        ..(*verb).into()
    };
    verbs.iter().map(of).collect()
}

fn section(policy: &Policy, key: &str, controller: &Controller, offers: &[Action]) -> Markup {
    let (passes, is_reconciled) = (&controller.passes, controller.state == explain::State::Reconciled);
    let (mood, word) = match controller.state {
        _ if is_reconciled && passes.last().is_some_and(|it| it.error.is_some()) => (Mood::Bad, "Failing"),
        explain::State::Reconciled | explain::State::Forgotten => (Mood::Good, "Reconciled"),
        explain::State::Paused => (Mood::Idle, "Paused"),
        explain::State::Stopped => (Mood::Idle, "Stopped"),
        explain::State::Unselected => (Mood::Idle, "Not selected"),
        explain::State::Unknown => (Mood::Attention, "Unknown"),
    };
    html! {
        section id={ "controller-" (controller.name) } {
            header.page {
                h1 { span.quiet { (controller.kind) } " " (key) } (badge(mood, word))
                p.actions { (buttons(policy, offers)) }
            }
            @if is_reconciled {
                p.quiet {
                    "The controller " (controller.name) " makes its next pass "
                    @match controller.next_in_seconds {
                        None => "when the object changes, or something that it read.",
                        Some(..=0.0) => "now.",
                        Some(seconds) => { "in " (span(seconds)) "." }
                    }
                }
            } @else {
                (notice(Mood::Idle, &controller.message))
            }
            // A pass that fails may stop before it has read anything.
            @if let Some(pass) = passes.iter().rfind(|it| it.error.is_none()).or(passes.last()) {
                (picture(&controller.kind, key, pass))
                h2 { "Last passes" }
                ol.timeline { @for pass in passes.iter().rev() { (moment(pass)) } }
            }
        }
    }
}

fn picture(kind: &str, key: &str, pass: &Pass) -> Markup {
    let is_of_child =
        |read: &&Read| pass.children.items.iter().any(|child| read.query == format!("get {child}"));
    let reads: Vec<_> = pass.reads.items.iter().filter(|read| !is_of_child(read)).collect();
    let more =
        |total: usize, kept: usize| html! { @if total > kept { li.none { "and " (total - kept) " more" } } };
    html! {
        figure.card.picture aria-label="What it reads and what it owns" {
            div.reads {
                h3 { "Reads" }
                ul {
                    @for read in &reads { li { (read.query) small { (answer(read)) } } }
                    @for call in &pass.calls.items { li { (call.method) " " (call.url) small { "over HTTP" } } }
                    (more(pass.reads.total + pass.calls.total, pass.reads.items.len() + pass.calls.items.len()))
                    @if reads.is_empty() && pass.calls.total == 0 { li.none { "nothing else" } }
                }
            }
            div.subject { p { small { (kind) } strong { (key) } } }
            div.owns {
                h3 { "Owns" }
                ul {
                    @for child in &pass.children.items { li { small { (child.of.kind) } (child.key.to_string()) } }
                    (more(pass.children.total, pass.children.items.len()))
                    @if pass.children.total == 0 { li.none { "nothing" } }
                }
            }
        }
    }
}

fn answer(Read { objects, error, .. }: &Read) -> String {
    error.clone().unwrap_or_else(|| match objects.total {
        0 => "none found".into(),
        all => format!("{all} found"),
    })
}

fn moment(pass: &Pass) -> Markup {
    let (mood, word) = match (&pass.error, &*pass.result, pass.changes.total) {
        (Some(_), ..) => (Mood::Bad, "Failed"),
        (_, "conflict", _) => (Mood::Attention, "Conflict"),
        (.., 0) => (Mood::Idle, "Changed no object"),
        _ if pass.dry_run => (Mood::Busy, "Would write"),
        _ => (Mood::Good, "Wrote"),
    };
    let course = PlanView::of(|view| view.course(pass));
    html! {
        li.(mood.class()) id={ "pass-" (pass.at.as_nanosecond()) } {
            (mood.sign())
            div.card {
                div.spread {
                    h3 { (word) " " span.quiet { (ago(&pass.at.to_string())) } }
                    span.quiet { "version " (pass.version) ", took " (span(pass.seconds)) }
                }
                p { "Woken by: " (pass.woken_by.join("; ")) }
                @if let Some(error) = &pass.error { (notice(Mood::Bad, &error.message)) }
                (entries(&PlanView::of(|view| view.changes(&pass.changes))))
                @if let Some(shadow) = pass.shadow.as_ref().filter(|it| it.changes.total > 0 || it.error.is_some()) {
                    p.quiet {
                        "In shadow, the " (if shadow.role == Role::Candidate { "candidate" } else { "active revision" })
                        " (version " (shadow.version) ") planned this, which was not carried out:"
                    }
                    @if let Some(error) = &shadow.error { (notice(Mood::Bad, &error.message)) }
                    (entries(&PlanView::of(|view| view.changes(&shadow.changes))))
                }
                @if !course.lines.is_empty() { details { summary { "What it read, called, logged and planned" } (listing(&course.lines)) } }
            }
        }
    }
}
