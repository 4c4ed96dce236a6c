//! The routes, and one module for each screen.

mod confirm;
mod layout;
mod object;
mod objects;
mod parts;
mod policies;
mod policy;
mod preview;
mod rollout;

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{StatusCode, header::CONTENT_TYPE},
    middleware,
    routing::{get, post},
};
use tenon_client::status::PolicyStatus;
use tenon_sandbox::MAX_MODULE_BYTES;

use self::layout::Page;
use crate::app::App;

const STYLES: &str =
    concat!(include_str!("../../assets/console.css"), include_str!("../../assets/figures.css"));
/// What a form holds beside its file.
const FORM_BYTES: usize = 64 << 10;

pub(crate) fn router(app: Arc<App>) -> Router {
    let asset =
        |media: &'static str, text: &'static str| get(move || async move { ([(CONTENT_TYPE, media)], text) });
    let starting = post(preview::start).layer(DefaultBodyLimit::max(MAX_MODULE_BYTES + FORM_BYTES));
    Router::new()
        .route("/", get(policies::show))
        .route("/policies/{name}", get(policy::show))
        .route("/policies/{name}/rollout", get(rollout::show))
        .route("/policies/{name}/object", get(object::show))
        .route("/policies/{name}/action", get(confirm::ask).post(confirm::act))
        .route("/objects", get(objects::show))
        .route("/preview", starting.get(preview::form))
        .route("/preview/{number}", get(preview::show).post(preview::stop))
        .route("/console.css", asset("text/css; charset=utf-8", STYLES))
        .route(
            "/console.js",
            asset("text/javascript; charset=utf-8", include_str!("../../assets/console.js")),
        )
        .route("/icon.svg", asset("image/svg+xml", include_str!("../../assets/icon.svg")))
        .fallback(async || {
            Page::problem(StatusCode::NOT_FOUND, "No such page", "The console has nothing at this address")
        })
        .layer(middleware::from_fn_with_state(app.clone(), layout::frame))
        .with_state(app)
}

/// The policy that a page is about. Until there is one, the page waits for it.
fn find(app: &App, name: &str) -> Result<PolicyStatus, Page> {
    let snapshot = app.feed.snapshot();
    snapshot.policies.get(name).cloned().ok_or_else(|| match snapshot.is_complete {
        true => Page::problem(StatusCode::NOT_FOUND, "No such policy", format!("there is no policy {name}"))
            .live(),
        false => Page::new(name, parts::waiting("Reading the policies")).live(),
    })
}
