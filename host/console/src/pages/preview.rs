//! Choosing a module, and seeing what it would do.

use std::{collections::HashMap, fmt::Display, sync::Arc};

use axum::{
    extract::{Multipart, Path, Query, State, multipart::MultipartError},
    http::StatusCode,
    response::Redirect,
};
use maud::{Markup, html};
use serde::Deserialize;
use tenon_client::{diff::Progress, module::Settings};
use tenon_model::is_dns_label;
use tenon_sandbox::MAX_MODULE_BYTES;
use tenon_views::diff::Parts;

use super::{
    layout::Page,
    parts::{entries, listing, notice, number},
};
use crate::{
    app::App,
    previews::{Choice, Preview, Stage},
    standing::Mood,
};

#[derive(Deserialize)]
pub(super) struct Preset {
    policy: Option<String>,
}

pub(super) async fn form(State(app): State<Arc<App>>, Query(preset): Query<Preset>) -> Page {
    let (snapshot, earlier) = (app.feed.snapshot(), app.previews.all());
    let content = html! {
        header.page { h1 { "Preview" } }
        p { "See what a module would change in this cluster, as " code { "tenon diff" } " shows it. Nothing is stored." }
        form.card.fields method="post" action="preview" enctype="multipart/form-data" {
            label { "As the policy" select name="policy" {
                @for name in snapshot.policies.keys() { option selected[preset.policy.as_ref() == Some(name)] { (name) } }
                option value="" { "None: the module alone" }
            } }
            label { "A module file" input type="file" name="file" accept=".wasm"; }
            label {
                "Or a reference" input name="reference" placeholder="oci://example.com/policies/widget:1.2";
                @if !app.feed.is_local { small { "With neither, it is the module that the policy's spec names." } }
            }
            label { "Only in the namespace" input name="namespace" placeholder="all of the policy's"; }
            label.choice { input type="checkbox" name="assume-ready"; "Go on as if workloads became ready and Jobs succeeded" }
            p.actions { button.button.primary { "Preview" } }
        }
        @if !earlier.is_empty() {
            h2 { "Earlier previews" }
            ul { @for it in earlier { li { a href={ "preview/" (it.number) } { (it.title) } } } }
        }
    };
    Page::new("Preview", content)
}

fn invalid(cause: impl Display) -> Page {
    Page::problem(StatusCode::BAD_REQUEST, "That cannot be previewed", cause)
        .leading_to("preview", "Choose again")
}

/// The file's name and bytes if one was chosen, and the other fields.
async fn read(
    mut form: Multipart,
) -> Result<(Option<(String, Vec<u8>)>, HashMap<String, String>), MultipartError> {
    let (mut file, mut fields) = (None, HashMap::new());
    while let Some(field) = form.next_field().await? {
        match field.file_name().map(String::from) {
            Some(name) if name.is_empty() => {}
            Some(name) => file = Some((name, field.bytes().await?.into())),
            None => {
                drop(fields.insert(
                    field.name().unwrap_or_default().to_owned(),
                    field.text().await?.trim().to_owned(),
                ))
            }
        }
    }
    fields.retain(|_, value| !value.is_empty());
    Ok((file, fields))
}

pub(super) async fn start(State(app): State<Arc<App>>, form: Multipart) -> Result<Redirect, Page> {
    let (file, mut fields) = read(form).await.map_err(|error| match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => {
            invalid(format!("the module is larger than {} MiB", MAX_MODULE_BYTES >> 20))
        }
        _ => invalid(error),
    })?;
    let [policy, reference, namespace] = ["policy", "reference", "namespace"].map(|name| fields.remove(name));
    if let Some(name) = policy.iter().chain(&namespace).find(|name| !is_dns_label(name)) {
        return Err(invalid(format!("“{name}” is not a valid name")));
    }
    let choice = match (file, reference) {
        (Some(_), Some(_)) => return Err(invalid("give a file or a reference, and not both")),
        (Some((name, bytes)), None) => Choice::Upload(name, bytes),
        (None, Some(text)) => {
            Choice::Source(format!("oci://{}", text.trim_start_matches("oci://")).parse().map_err(invalid)?)
        }
        (None, None) if policy.is_some() && !app.feed.is_local => Choice::OfSpec,
        (None, None) => return Err(invalid("choose a file, or give a reference")),
    };
    let number = app.previews.start(&app.client, choice, |request| {
        (request.namespaces, request.assume_ready) =
            (Vec::from_iter(namespace), fields.contains_key("assume-ready"));
        if app.feed.is_local {
            // It has no spec, but its settings are known.
            let active =
                policy.and_then(|name| app.feed.snapshot().policies.get(&name)?.policy.status.active.clone());
            request.settings = active.map(|it| Settings {
                values: it.definition.settings.into(),
                origin: "the policy's settings".into(),
            });
        } else {
            request.policy = policy;
        }
    });
    Ok(Redirect::to(&format!("{}preview/{number}", app.base)))
}

fn find(app: &App, number: &str) -> Result<Arc<Preview>, Page> {
    app.previews.all().into_iter().find(|it| it.number.to_string() == number).ok_or_else(|| {
        let page = Page::problem(
            StatusCode::NOT_FOUND,
            "No such preview",
            "the console keeps only its last few previews",
        );
        page.leading_to("preview", "Make another")
    })
}

pub(super) async fn stop(State(app): State<Arc<App>>, Path(number): Path<String>) -> Result<Redirect, Page> {
    let preview = find(&app, &number)?;
    preview.stop();
    Ok(Redirect::to(&format!("{}preview/{}", app.base, preview.number)))
}

pub(super) async fn show(State(app): State<Arc<App>>, Path(wanted): Path<String>) -> Result<Page, Page> {
    let preview = find(&app, &wanted)?;
    let under_way = |what: &str, progress: Option<&Progress>| {
        html! {
            form.card method="post" action={ "preview/" (preview.number) } {
                div.spread { label for="progress" { (what) } button.button { "Stop" } }
                progress #progress value=[progress.map(|it| it.done)] max=[progress.map(|it| it.total)] {}
            }
        }
    };
    let has_ended = preview.has_ended();
    let content = html! {
        nav.trail aria-label="You are here" { a href="preview" { "Preview" } }
        header.page { h1 { (preview.title) } }
        @match &*preview.stage.borrow() {
            Stage::Done(diffs) => { @for parts in diffs { (diff(parts)) } @if diffs.is_empty() { (notice(Mood::Good, "no changes")) } }
            Stage::Failed(why) => (notice(Mood::Bad, why)),
            _ if has_ended => (notice(Mood::Idle, "the preview was stopped")),
            Stage::Queued => (under_way("Waiting for an earlier preview", None)),
            Stage::Loading => (under_way("Fetching and compiling the module", None)),
            Stage::Reading => (under_way("Reading the cluster", None)),
            Stage::Passing(it) => (under_way(&format!("{} of {} passes and their dry runs", number(it.done), number(it.total)), Some(it))),
        }
    };
    let page = Page::new(format!("Preview of {}", preview.title), content);
    Ok(if has_ended { page } else { page.live() })
}

/// The verdict comes first here, where a terminal has it last.
fn diff(Parts { head, body, tail }: &Parts) -> Markup {
    html! {
        section.card { (entries(tail)) }
        @if let Some((title, terms)) = head.lines.split_first() {
            h2 { (title.text) }
            @if !terms.is_empty() { div.entry { (listing(terms)) } }
        }
        (entries(body))
    }
}
