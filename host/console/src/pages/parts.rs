//! The pieces that several screens have.

use maud::{Markup, html};
use tenon_api::{Candidate, Phase};
use tenon_client::{Policy, status::PolicyStatus};
use tenon_views::{Line, PlanView, Tone, status::age};

use crate::{
    actions::{Action, Verb},
    links,
    standing::{Mood, Standing},
};

impl Mood {
    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Bad => "bad",
            Self::Attention => "attention",
            Self::Busy => "busy",
            Self::Idle => "idle",
            Self::Good => "good",
        }
    }

    pub(super) fn sign(self) -> Markup {
        let sign = match self {
            Self::Bad => "✕",
            Self::Attention => "!",
            Self::Busy => "↻",
            Self::Idle => "–",
            Self::Good => "✓",
        };
        html! { span.sign aria-hidden="true" { (sign) } }
    }
}

pub(super) fn badge(mood: Mood, text: &str) -> Markup {
    html! { span.badge.(mood.class()) { (mood.sign()) (text) } }
}

pub(super) fn standing(status: &PolicyStatus) -> Markup {
    let (mood, word) = Standing::of(status).look();
    badge(mood, word)
}

/// Messages start in lower case, as they do in the commands.
pub(super) fn sentence(text: &str) -> String {
    let is_word = text.split(' ').next().is_some_and(|first| first.bytes().all(|c| c.is_ascii_lowercase()));
    let (first, rest) = text.split_at_checked(1).filter(|_| is_word).unwrap_or(("", text));
    format!("{}{rest}{}", first.to_uppercase(), if text.ends_with(['.', '…']) { "" } else { "." })
}

pub(super) fn notice(mood: Mood, text: &str) -> Markup {
    html! { p.notice.(mood.class()) { (mood.sign()) span { (sentence(text)) } } }
}

pub(super) fn waiting(what: &str) -> Markup {
    html! { p.quiet role="status" { (what) "…" } }
}

pub(super) fn ago(time: &str) -> Markup {
    html! { time datetime=(time) title=(time) { (age(time)) " ago" } }
}

/// With commas between the thousands.
pub(super) fn number(count: impl ToString) -> String {
    let digits = count.to_string();
    Vec::from_iter(digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy)).join(",")
}

/// Where a candidate is, in a few words.
pub(super) fn stage(candidate: &Candidate) -> String {
    match (candidate.phase, candidate.percent) {
        (Phase::Shadow, _) if candidate.rehearsal => "in rehearsal".into(),
        (Phase::Shadow, _) => "in shadow".into(),
        (Phase::Canary, percent) => format!("acts on {percent}%"),
        (Phase::Rejected, 0) => "rejected in shadow".into(),
        (Phase::Rejected, percent) => format!("rolled back at {percent}%"),
    }
}

/// The way back up from a page that is under a policy.
pub(super) fn trail(policy: Option<&Policy>) -> Markup {
    html! {
        nav.trail aria-label="You are here" {
            a href="." { "Policies" }
            @if let Some(policy) = policy { a href=(links::policy(policy.name())) { (policy.name()) } }
        }
    }
}

/// Each leads to a page that asks first.
pub(super) fn buttons<'a>(policy: &Policy, actions: impl IntoIterator<Item = &'a Action>) -> Markup {
    let is_unrejected = policy.candidate().is_some_and(|it| it.phase != Phase::Rejected);
    html! {
        @for action in actions {
            a.button.primary[action.verb == Verb::Approve && is_unrejected] href=(links::action(policy.name(), action)) {
                (action.label()) "…"
            }
        }
    }
}

/// Names and values.
pub(super) fn facts<const N: usize>(all: [(&str, Option<Markup>); N]) -> Markup {
    html! { dl.facts { @for (name, value) in all { @if let Some(value) = value { dt { (name) } dd { (value) } } } } }
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Heading => "heading",
        Tone::Faint => "faint",
        Tone::Added => "added",
        Tone::Changed => "changed",
        Tone::Removed => "removed",
        Tone::Uncertain => "uncertain",
    }
}

/// Lines as a command prints them.
pub(super) fn listing(lines: &[Line]) -> Markup {
    let margin = lines.iter().map(|line| line.indent).min().unwrap_or_default();
    html! {
        @if !lines.is_empty() {
            div.listing { @for line in lines { div.(class(line.tone)) { (" ".repeat(line.indent - margin)) (line.text) } } }
        }
    }
}

/// The same with headings, sentences, and a box for each entry.
pub(super) fn entries(view: &PlanView) -> Markup {
    html! {
        @for (first, rest) in view.lines.chunk_by(|_, next| next.indent > 2).filter_map(<[Line]>::split_first) {
            @match first {
                Line { text, .. } if text.is_empty() => {}
                Line { indent: 0, tone: Tone::Heading, text } if text.ends_with(':') => { h3 { (text.trim_end_matches(':')) } }
                Line { indent: 0, tone, text } => { p.(class(*tone)) { (text) } }
                Line { tone, text, .. } => { div.entry { div.title.(class(*tone)) { (text) } (listing(rest)) } }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_get_commas_and_only_a_plain_first_word_a_capital() {
        assert_eq!([0, 999, 1000, 1_234_567].map(number), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!(
            ["it failed", "shop/web: no", "é", ""].map(sentence),
            ["It failed.", "shop/web: no.", "é.", "."]
        );
    }
}
