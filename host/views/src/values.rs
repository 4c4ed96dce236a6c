//! Old and new values: on one line if they are short, and otherwise compared line by line.

use std::time::Duration;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use tenon_model::secrets::REDACTED;
use tenon_preview::Field;

use super::text::{LINE_BYTES, PlanView, Tone};

/// Bytes of a value that may share a line with its path.
const INLINE_BYTES: usize = 72;
/// Lines of one value or message that are shown.
const BLOCK_LINES: usize = 200;
/// Unchanged lines around a changed one.
const CONTEXT: usize = 2;
/// After this a comparison settles for a longer answer.
const PATIENCE: Duration = Duration::from_secs(1);

impl PlanView {
    /// Adds one field, with its old and new values.
    pub fn field(&mut self, Field { path, old, new, redacted, .. }: &Field) {
        let (tone, sign) = match (old, new) {
            (Some(_), Some(_)) => (Tone::Changed, '~'),
            (None, Some(_)) => (Tone::Added, '+'),
            (_, None) => (Tone::Removed, '-'),
        };
        let sides = || old.iter().chain(new);
        if let Some(values) = sides().map(inline).collect::<Option<Vec<_>>>() {
            let colon = if values.is_empty() { "" } else { ": " };
            return self.line(6, tone, format_args!("{sign} {path}{colon}{}", values.join(" -> ")));
        }
        self.line(6, tone, format_args!("{sign} {path}:"));
        let shown = match &sides().map(lines).collect::<Vec<_>>()[..] {
            [old, new] if old != new => compare(old, new),
            [_, _] if *redacted => vec![(Tone::Faint, "# only redacted values differ".into())],
            [_, _] => vec![(Tone::Faint, "# only the type or a final line break differs".into())],
            one => one.iter().flatten().map(|line| (tone, format!("{sign} {line}"))).collect(),
        };
        self.block(10, shown);
    }

    pub(crate) fn block(&mut self, indent: usize, lines: Vec<(Tone, String)>) {
        lines
            .iter()
            .take(BLOCK_LINES)
            .for_each(|(tone, line)| self.line(indent, *tone, line.trim_end_matches(' ')));
        if lines.len() > BLOCK_LINES {
            let more = lines.len() - BLOCK_LINES;
            self.line(indent, Tone::Faint, format_args!("… {more} more lines; -o json has them all"));
        }
    }
}

fn inline(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if text == REDACTED => Some(text.clone()),
        Value::String(text) if text.trim_end().contains('\n') => None,
        _ => Some(value.to_string()).filter(|text| text.len() <= INLINE_BYTES),
    }
}

/// A string's own lines, or an outline of anything else in the manner of YAML.
fn lines(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => text.split_terminator('\n').map(Into::into).collect(),
        _ => outline(value),
    }
}

fn outline(value: &Value) -> Vec<String> {
    let indented = |lines: Vec<String>| lines.into_iter().map(|line| format!("  {line}"));
    match value {
        Value::String(text) if text.trim_end().contains('\n') => {
            ["|".into()].into_iter().chain(indented(lines(value))).collect()
        }
        Value::Array(items) if !items.is_empty() => {
            let item = |item| {
                let lines = outline(item).into_iter().enumerate();
                lines.map(|(index, line)| format!("{} {line}", if index == 0 { '-' } else { ' ' }))
            };
            items.iter().flat_map(item).collect()
        }
        Value::Object(members) if !members.is_empty() => {
            let mut members: Vec<_> = members.iter().collect();
            members.sort_by_key(|(name, _)| *name);
            let member = |(name, value): (&String, &Value)| {
                let mut lines = outline(value);
                let is_nested = value.as_array().is_some_and(|items| !items.is_empty())
                    || value.as_object().is_some_and(|members| !members.is_empty());
                if is_nested {
                    return [format!("{name}:")].into_iter().chain(indented(lines)).collect();
                }
                lines.iter_mut().take(1).for_each(|first| *first = format!("{name}: {first}"));
                lines
            };
            members.into_iter().flat_map(member).collect()
        }
        _ => vec![value.to_string()],
    }
}

fn compare(old: &[String], new: &[String]) -> Vec<(Tone, String)> {
    if let ([old], [new]) = (old, new) {
        // Of a line that will be cut, show the part that differs.
        let common = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
        let start = if common > LINE_BYTES / 2 { old.floor_char_boundary(common - INLINE_BYTES) } else { 0 };
        let cut = if start > 0 { "…" } else { "" };
        let line = |sign, text: &str| format!("{sign} {cut}{}", &text[start..]);
        return vec![(Tone::Removed, line('-', old)), (Tone::Added, line('+', new))];
    }
    let [old, new] = [old, new].map(|lines| lines.iter().map(String::as_str).collect::<Vec<_>>());
    let difference = TextDiff::configure().timeout(PATIENCE).diff_slices(&old, &new);
    let (mut shown, mut done) = (Vec::new(), 0);
    for hunk in difference.grouped_ops(CONTEXT).iter().flatten() {
        if hunk.old_range().start > done {
            shown.push((Tone::Faint, "  …".into()));
        }
        done = done.max(hunk.old_range().end);
        shown.extend(difference.iter_changes(hunk).map(|change| match change.tag() {
            ChangeTag::Equal => (Tone::Faint, format!("  {}", change.value())),
            ChangeTag::Delete => (Tone::Removed, format!("- {}", change.value())),
            ChangeTag::Insert => (Tone::Added, format!("+ {}", change.value())),
        }));
    }
    if done < old.len() {
        shown.push((Tone::Faint, "  …".into()));
    }
    shown
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::text::Style, *};

    fn shown(field: Value, colour: bool) -> String {
        let view = PlanView::of(|view| view.field(&serde_json::from_value(field).unwrap()));
        view.text(if colour { Style::Colour } else { Style::Plain })
    }

    #[test]
    fn only_the_view_itself_sends_escapes_to_a_terminal() {
        let field = json!({"path": "a\u{1b}[2J", "new": "x\u{1b}]0;t\u{7}\n\u{9b}y\r\u{202e}"});
        assert!(!shown(field, false).contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'));
        assert_eq!(shown(json!({"path": "a", "old": 1}), true), "      \x1b[31m- a: 1\x1b[0m\n");
    }

    #[test]
    fn a_text_of_many_lines_shows_those_that_differ() {
        let text = |fifth: &str| format!("1\n2\n3\n4\n{fifth}\n6\n7\n8\n");
        let lines = shown(json!({"path": "a", "old": text("old"), "new": text("new")}), false);
        let lines: Vec<_> = lines.lines().map(str::trim).collect();
        assert_eq!(lines, ["~ a:", "…", "3", "4", "- old", "+ new", "6", "7", "…"]);
    }

    #[test]
    fn a_huge_value_is_cut_and_still_shows_where_it_differs() {
        let long = |end: &str| format!("{}{end}{}", "é".repeat(100_000), "y".repeat(100_000));
        let text = shown(json!({"path": "a", "old": long("old"), "new": long("new")}), false);
        assert!(text.len() < 3 * LINE_BYTES && text.contains("éoldy") && text.contains("énewy"), "{text}");
        let text = shown(json!({"path": "a", "new": "x\n".repeat(1000)}), false);
        assert!(text.ends_with("… 800 more lines; -o json has them all\n"), "{text}");
    }
}
