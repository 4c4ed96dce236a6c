//! Finding an object by its name.

use std::{collections::HashSet, sync::Arc};

use axum::extract::{Query, State};
use maud::html;
use serde::Deserialize;

use super::{
    layout::Page,
    parts::{badge, number, sentence, waiting},
};
use crate::{actions::parse_key, app::App, links, standing::Mood};

/// Matches that are listed.
const SHOWN: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Search {
    name: String,
    policy: String,
}

pub(super) async fn show(State(app): State<Arc<App>>, Query(search): Query<Search>) -> Page {
    let (objects, snapshot) = (app.objects().await, app.feed.snapshot());
    let wanted = search.name.trim().to_lowercase();
    let (namespace, name) = wanted.split_once('/').map_or((None, &*wanted), |(at, name)| (Some(at), name));
    let (mut found, mut unknown, mut is_counting) = (Vec::new(), Vec::new(), !snapshot.is_complete);
    for (policy, status) in
        snapshot.policies.iter().filter(|(it, _)| search.policy.is_empty() || **it == search.policy)
    {
        match objects.get(policy) {
            Some(Ok(all)) => {
                let all = all
                    .iter()
                    .flat_map(|it| it.objects.iter().map(move |object| (status, &it.controller, object)));
                found.extend(all.filter(|(.., object)| {
                    let key = object.key();
                    key.name.contains(name) && namespace.is_none_or(|at| key.namespace.as_deref() == Some(at))
                }));
            }
            Some(Err(why)) => unknown.push((policy, why)),
            None => is_counting = true,
        }
    }
    let mut seen = HashSet::new();
    found.retain(|(status, _, object)| seen.insert((status.policy.name(), object.uid())));
    // An exact name is not lost among those that only hold it.
    found.sort_by_key(|(.., object)| *object.key().name != *name);
    let content = html! {
        header.page { h1 { "Objects" } }
        form.search #search action="objects" role="search" {
            label { "Name" input type="search" name="name" value=(search.name) placeholder="web, or shop/web" autofocus; }
            label { "Policy" select name="policy" {
                option value="" { "Any" }
                @for policy in snapshot.policies.keys() { option id={ "choose-" (policy) } selected[*policy == search.policy] { (policy) } }
            } }
            button.button.primary { "Find" }
        }
        div #results {
            @if is_counting {
                (waiting("Listing the objects"))
            } @else {
                p.quiet role="status" {
                    @match found.len() {
                        0 => "No object was found.",
                        1 => "1 object was found.",
                        all @ ..=SHOWN => { (all) " objects were found." }
                        all => { (number(all)) " objects were found. These are the first " (SHOWN) "." }
                    }
                }
            }
            @if !found.is_empty() {
                table.card {
                    thead { tr { th { "Object" } th { "Kind" } th { "Policy" } } }
                    tbody { @for (status, controller, object) in found.iter().take(SHOWN) {
                        @let (policy, key) = (&status.policy, object.key().to_string());
                        tr {
                            th scope="row" {
                                a href=(links::object(policy.name(), &key)) { (key) } " "
                                @if object.is_paused() { (badge(Mood::Idle, "Paused")) }
                                @if policy.status.failing.iter().any(|it| it.object == key) {
                                    (badge(Mood::Bad, "Failing"))
                                }
                            }
                            td data-label="Kind" { (controller.kind) }
                            td data-label="Policy" { a href=(links::policy(policy.name())) { (policy.name()) } }
                        }
                    } }
                }
            }
            @if !unknown.is_empty() {
                h2 { "Not searched" }
                ul { @for (policy, why) in unknown { li {
                    strong { (policy) } ": " (sentence(why))
                    @if let Ok(key) = parse_key(&search.name) {
                        " " a href=(links::object(policy, &key.to_string())) { "Ask its host about " (key.to_string()) }
                    }
                } } }
            }
        }
    };
    Page::new("Objects", content).live()
}
