//! JSON and YAML that read back the same, with nothing in them that a terminal would obey.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use tenon_model::is_unprintable;

/// Line breaks are the layout's: inside a string, the serialisers escape them or lay them out too.
fn needs_escape(c: char) -> bool {
    c != '\n' && is_unprintable(c)
}

/// Escapes what JSON allows in a string as it is: DEL, C1 controls and the marks that reorder text.
pub fn json(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match needs_escape(c) {
            true => escaped.push_str(&format!("\\u{:04x}", u32::from(c))),
            false => escaped.push(c),
        }
    }
    escaped
}

/// Only a string in double quotes can hold escapes, and the serialiser chooses the quotes. So it is given a
/// word in place of each string that needs some, and JSON's form of the string then takes the word's place.
pub fn yaml(value: &impl Serialize) -> Result<String> {
    let text = serde_saphyr::to_string(value)?;
    if !text.contains(needs_escape) {
        return Ok(text);
    }
    // No text holds its own digest.
    let mark = format!("x{}x", tenon_model::json::digest(text.into()));
    let mut words = Words { mark, quoted: Vec::new() };
    let marked = serde_saphyr::to_string(&words.put_in(serde_json::to_value(value)?))?;
    let parts = marked.split(&words.mark).enumerate().map(|(position, part)| {
        let number = part.parse::<usize>().ok().filter(|_| position % 2 == 1);
        number.and_then(|number| words.quoted.get(number)).map_or(part, String::as_str)
    });
    Ok(parts.collect())
}

/// Each word is a position in `quoted` between two marks.
struct Words {
    mark: String,
    quoted: Vec<String>,
}

impl Words {
    fn put_in(&mut self, value: Value) -> Value {
        match value {
            Value::String(text) => self.word(text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.put_in(item)).collect(),
            Value::Object(members) => {
                members.into_iter().map(|(name, it)| (self.word(name), self.put_in(it))).collect()
            }
            other => other,
        }
    }

    fn word(&mut self, text: String) -> String {
        if !text.contains(needs_escape) {
            return text;
        }
        self.quoted.push(json(&Value::from(text).to_string()));
        format!("{0}{1}{0}", self.mark, self.quoted.len() - 1)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tenon_documents::parse;

    use super::*;

    #[test]
    fn both_formats_read_back_the_same_and_hold_nothing_unprintable() {
        for c in [
            '\u{1b}', '\t', '\r', '\u{7f}', '\u{85}', '\u{9b}', '\u{200f}', '\u{2028}', '\u{202e}',
            '\u{2066}',
        ] {
            let texts = [format!("a{c}b"), format!("one\ntwo {c}\n"), format!("{c}: '\"\\")];
            let value = json!({"texts": texts, format!("key{c}"): {"n": 1, "plain": "é\nè"}});
            for text in [json(&format!("{value:#}")), yaml(&value).unwrap()] {
                assert!(!text.contains(needs_escape), "{text:?}");
                assert_eq!(parse(text.as_bytes()).unwrap(), std::slice::from_ref(&value), "{text}");
            }
        }
    }
}
