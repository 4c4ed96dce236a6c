use serde_json::{Value, json};

use super::*;

fn shown(field: Value, colour: bool) -> String {
    let mut view = PlanView { text: String::new(), colour };
    view.field(&serde_json::from_value(field).unwrap());
    view.take()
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
