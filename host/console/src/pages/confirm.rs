//! Asking before an action, and taking it.

use std::{fmt::Display, sync::Arc};

use axum::{
    Form,
    extract::{Path, Query, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use maud::html;
use serde::Deserialize;
use tenon_client::Policy;
use tenon_preview::recording::{MAX_BYTES, Recording, RecordingError};
use tenon_views::PlanView;

use super::{
    find,
    layout::Page,
    parts::{listing, notice, trail},
    policy::yaml,
    rollout::heading,
};
use crate::{
    actions::{Action, Error, Proposal},
    app::App,
    links,
    standing::Mood,
};

#[derive(Deserialize)]
pub(super) struct Consent {
    /// The [fingerprint](Proposal::fingerprint) of what the user agreed to.
    shown: String,
}

fn refusal(name: &str, status: StatusCode, cause: impl Display) -> Page {
    Page::problem(status, "This cannot be done", cause).leading_to(&links::policy(name), "Back to the policy")
}

/// The watch may be behind, so the policy is read afresh.
async fn propose(app: &App, name: &str, action: &Action) -> Result<(Policy, Proposal), Page> {
    let watched = find(app, name)?.policy;
    let proposed = async {
        let policy = if app.feed.is_local { watched } else { app.client.get(name).await? };
        let proposal = Proposal::new(&app.client, &policy, action).await?;
        Ok::<_, Error>((policy, proposal))
    };
    proposed.await.map_err(|error| refusal(name, StatusCode::CONFLICT, error))
}

pub(super) async fn ask(
    State(app): State<Arc<App>>,
    Path(name): Path<String>,
    Query(action): Query<Action>,
) -> Result<Page, Page> {
    let (policy, proposal) = propose(&app, &name, &action).await?;
    match proposal.is_allowed(&app.client).await {
        Ok(true) => {}
        Ok(false) => return Err(refusal(&name, StatusCode::FORBIDDEN, "you lack the rights for it")),
        Err(error) => return Err(refusal(&name, StatusCode::BAD_GATEWAY, error)),
    }
    let content = html! {
        (trail(Some(&policy)))
        header.page { h1 { (proposal.title) "?" } }
        p { (proposal.effect) }
        @for warning in &proposal.warnings { (notice(Mood::Attention, warning)) }
        @if !proposal.differences.is_empty() {
            h2 { "Unlike the active revision, it" }
            div.card { @for kind in &proposal.differences { (heading(kind)) } }
        }
        @if let Some((fields, patch)) = proposal.edit() {
            h2 { "What changes" }
            div.entry { (listing(&PlanView::of(|view| fields.iter().for_each(|field| view.field(field))).lines)) }
            h2 { "The edit for Git" }
            p.quiet { "If Git holds this object, make the same change there, or the next sync may undo it. A null removes a field." }
            (yaml(&patch))
        }
        form.actions method="post" action=(links::action(&name, &action)) {
            input type="hidden" name="shown" value=(proposal.fingerprint());
            button.button.primary { (proposal.title) }
            a.button href=(proposal.page) { "Go back" }
        }
    };
    Ok(Page::new(format!("{}?", proposal.title), content))
}

pub(super) async fn act(
    State(app): State<Arc<App>>,
    Path(name): Path<String>,
    Query(action): Query<Action>,
    Form(Consent { shown }): Form<Consent>,
) -> Result<Response, Page> {
    let (policy, proposal) = propose(&app, &name, &action).await?;
    if proposal.fingerprint() != shown {
        let cause = "the policy or the object has changed since you were asked";
        return Err(Page::problem(StatusCode::CONFLICT, "Nothing was done", cause)
            .leading_to(&proposal.page, "Look at it again"));
    }
    // A write that got no reply may have taken effect, so this does not say that nothing was done.
    let failed = |cause: String| {
        Page::problem(StatusCode::BAD_GATEWAY, "That failed", cause)
            .leading_to(&proposal.page, "Look at it again")
    };
    let recording = proposal.apply(&app.client).await.map_err(|error| failed(error.to_string()))?;
    app.forget_histories();
    if let Some(recording) = recording {
        return download(&name, &recording).map_err(failed);
    }
    let content = html! {
        (trail(Some(&policy)))
        header.page { h1 { "Done" } }
        (notice(Mood::Good, &format!("{}: the change has been made", proposal.title)))
        @if let Some((_, patch)) = proposal.edit() {
            p { "If Git holds this object, make the same change there, or the next sync may undo it." }
            (yaml(&patch))
        }
    };
    Ok(Page::new("Done", content).leading_to(&proposal.page, "Watch it take effect").into_response())
}

fn download(policy: &str, recording: &Recording) -> Result<Response, String> {
    let text = serde_json::to_string_pretty(recording).map_err(|error| error.to_string())? + "\n";
    if text.len() > MAX_BYTES {
        return Err(RecordingError::TooLarge.to_string());
    }
    let disposition = format!("attachment; filename=\"{policy}-pass.json\"");
    Ok((
        [(header::CONTENT_TYPE, "application/json".into()), (header::CONTENT_DISPOSITION, disposition)],
        text,
    )
        .into_response())
}
