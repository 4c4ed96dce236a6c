//! Kubernetes naming rules, and making untrusted text safe to show.

/// Whether `text` can name a namespace, a policy or a controller.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_dns_part(text)
}

fn is_dns_part(text: &str) -> bool {
    is_word(text, "-") && !text.bytes().any(|byte| byte.is_ascii_uppercase())
}

pub(crate) fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_part)
}

pub(crate) fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= 63 && is_word(text, "-_."))
}

/// A label key, an annotation key or a finalizer: `name` or `domain/name`.
pub(crate) fn is_qualified_name(text: &str) -> bool {
    let name = match text.split_once('/') {
        Some((domain, name)) if is_dns_subdomain(domain) => name,
        Some(_) => return false,
        None => text,
    };
    !name.is_empty() && is_label_value(name)
}

/// The rule that the names of all kinds share: they are one segment of a URL's path.
pub(crate) fn is_object_name(text: &str) -> bool {
    !matches!(text, "" | "." | "..")
        && text.len() <= 253
        && !text.contains(|c: char| c == '/' || c == '%' || c.is_control())
}

/// Letters and digits, with `inner` characters allowed between them.
pub(crate) fn is_word(text: &str, inner: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(alphanumeric)
        && text.ends_with(alphanumeric)
        && text.chars().all(|c| alphanumeric(c) || inner.contains(c))
}

/// Whether a character can steer a terminal, break a line or reorder the text around it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` on one line of at most about `max` bytes, with control characters escaped.
pub fn printable(text: &str, max: usize) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        if shown.len() >= max {
            shown.push('…');
            break;
        }
        if is_unprintable(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// Matches `text` against a pattern in which `*` stands for any text.
pub fn glob(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(rest) = parts.next().and_then(|first| text.strip_prefix(first)) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    let after_middle = parts.try_fold(rest, |rest, part| rest.split_once(part).map(|(_, after)| after));
    after_middle.is_some_and(|rest| rest.ends_with(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_escapes_and_newlines_are_shown_as_text() {
        assert_eq!(printable("a\u{1b}[2J\nb é", 100), "a\\u{1b}[2J\\nb é");
        assert_eq!(printable("ééé", 3), "éé…");
    }

    #[test]
    fn names_that_would_leave_their_path_segment_are_refused() {
        for name in ["", ".", "..", "a/b", "a%2Fb", "a\nb"] {
            assert!(!is_object_name(name), "{name:?}");
        }
        assert!(is_object_name("system:controller:job"));
    }

    #[test]
    fn a_star_stands_for_any_text_and_the_rest_must_be_there_in_order() {
        for (pattern, fits) in [
            ("a/b/c", true),
            ("*", true),
            ("a*b*c", true),
            ("a/b", false),
            ("*c*b*", false),
            ("a/b*b/c", false),
        ] {
            assert_eq!(glob(pattern, "a/b/c"), fits, "{pattern}");
        }
    }
}
