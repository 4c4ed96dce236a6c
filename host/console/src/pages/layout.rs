//! What surrounds every page.

use std::{fmt::Display, sync::Arc};

use axum::{
    Extension,
    extract::{Request, State},
    http::{Method, StatusCode},
    middleware::Next,
    response::{Html, IntoResponse, Response},
};
use maud::{DOCTYPE, Markup, html};
use tenon_model::is_unprintable;

use super::parts::notice;
use crate::{app::App, standing::Mood};

/// A handler's answer, which [`frame`] completes.
#[derive(Clone)]
pub(super) struct Page {
    status: StatusCode,
    title: String,
    content: Markup,
    is_live: bool,
}

impl Page {
    pub(super) fn new(title: impl Into<String>, content: Markup) -> Self {
        Self { status: StatusCode::OK, title: title.into(), content, is_live: false }
    }

    pub(super) fn problem(status: StatusCode, title: &str, cause: impl Display) -> Self {
        let content = html! { h1 { (title) } (notice(Mood::Bad, &cause.to_string())) };
        Self { status, ..Self::new(title, content) }
    }

    /// Adds a link to go on with.
    pub(super) fn leading_to(self, address: &str, label: &str) -> Self {
        Self { content: html! { (self.content) p.actions { a.button href=(address) { (label) } } }, ..self }
    }

    /// Has the browser keep it current. A form must not change while it is read.
    pub(super) fn live(self) -> Self {
        Self { is_live: true, ..self }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        Extension(self).into_response()
    }
}

pub(super) async fn frame(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let (here, is_get) = (request.uri().to_string(), request.method() == Method::GET);
    let mut response = next.run(request).await;
    let Some(Page { status, title, content, is_live }) = response.extensions_mut().remove() else {
        return response;
    };
    let (here, outage) = (here.trim_start_matches('/').trim_end_matches('?'), app.outage().await);
    let section = ["objects", "preview"].into_iter().find(|it| here.starts_with(it)).unwrap_or(".");
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                base href=(app.base);
                title { (title) " · Tenon" }
                link rel="icon" href="icon.svg";
                link rel="stylesheet" href="console.css";
                script type="module" src="console.js" {}
            }
            body {
                a.skip href={ "./" (here) "#content" } { "Skip to the content" }
                header.top {
                    a.brand href="." { img src="icon.svg" alt="" width="22" height="22"; "Tenon" }
                    nav aria-label="Sections" {
                        @for (address, name) in [(".", "Policies"), ("objects", "Objects"), ("preview", "Preview")] {
                            a href=(address) aria-current=[(address == section).then_some("page")] { (name) }
                        }
                    }
                    span.cluster title="The API server" { (app.client.server()) }
                }
                div.banner #stopped role="alert" hidden {
                    strong { "The console does not answer." }
                    " This page is out of date. If tenon was started again, open the address that it printed."
                }
                div #outage role="alert" {
                    @if let Some(cause) = outage {
                        div.banner {
                            strong { "The cluster cannot be reached." }
                            " This is what was last known, and the console keeps trying. " small { (cause) }
                        }
                    } @else if let Some(cause) = &app.feed.snapshot().unreadable {
                        div.banner { strong { "This page is out of date." } " A newer tenon may help. " small { (cause) } }
                    }
                }
                main #content tabindex="-1" data-live[is_live && is_get] { (content) }
            }
        }
    };
    (status, Html(printable(&page.into_string()))).into_response()
}

/// Spells out the characters that would hide or reorder text, wherever on the page they came from.
fn printable(page: &str) -> String {
    let mut shown = String::with_capacity(page.len());
    for c in page.chars() {
        match c != '\n' && is_unprintable(c) {
            true => shown.extend(c.escape_default()),
            false => shown.push(c),
        }
    }
    shown
}
