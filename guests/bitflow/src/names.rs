//! Making names, and telling whether text fits in a label.

use sha1::{Digest, Sha1};

/// Turns text into something like an object's name. It is never shortened.
pub(crate) fn clean(text: &str) -> String {
    let lower = text.to_lowercase();
    let last = lower.chars().count().saturating_sub(1);
    let cleaned = lower.chars().enumerate().map(|(index, next)| match next {
        'a'..='z' | '0'..='9' => next,
        _ if index == 0 || index == last => 'a',
        '.' => '.',
        _ => '-',
    });
    cleaned.collect()
}

/// The first 64 bits of the text's SHA-1.
pub(crate) fn digest(text: &str) -> u64 {
    Sha1::digest(text).iter().take(8).fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}

pub(crate) fn is_label_value(text: &str) -> bool {
    text.is_empty() || (text.len() <= 63 && is_word(text, |byte| b"-_.".contains(&byte)))
}

pub(crate) fn is_label_key(text: &str) -> bool {
    match text.split_once('/') {
        Some((prefix, name)) => is_object_name(prefix) && !name.is_empty() && is_label_value(name),
        None => !text.is_empty() && is_label_value(text),
    }
}

pub(crate) fn is_object_name(text: &str) -> bool {
    text.len() <= 253
        && !text.bytes().any(|byte| byte.is_ascii_uppercase())
        && text.split('.').all(|part| is_word(part, |byte| byte == b'-'))
}

/// Letters and digits, with `inner` bytes too except at the ends.
fn is_word(text: &str, inner: fn(u8) -> bool) -> bool {
    let is_plain = |next: char| next.is_ascii_alphanumeric();
    text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || inner(byte))
}
