//! Reading YAML and JSON as people save it.

use std::borrow::Cow;

use serde_json::Value;

/// The largest input accepted.
pub const MAX_BYTES: usize = 16 << 20;

/// Why some input is not YAML or JSON.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DocumentError {
    /// It is past [`MAX_BYTES`].
    #[error("larger than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    /// It is not text.
    #[error("not UTF-8 or UTF-16 text")]
    Encoding,
    /// It does not parse. The message gives the line.
    #[error("{0}")]
    Syntax(String),
}

/// Every document that is not empty. Scalars are read as kubectl reads them: `yes` is true, `0644` is octal.
pub fn parse(bytes: &[u8]) -> Result<Vec<Value>, DocumentError> {
    if bytes.len() > MAX_BYTES {
        return Err(DocumentError::TooLarge);
    }
    let text = decode(bytes).ok_or(DocumentError::Encoding)?;
    let text = text.trim_start_matches('\u{feff}');
    let documents = match serde_json::Deserializer::from_str(text).into_iter().collect() {
        Ok(documents) if text.trim_start().starts_with(['{', '[']) => documents,
        _ => parse_yaml(text)?,
    };
    Ok(documents.into_iter().filter(|document| !document.is_null()).collect())
}

fn parse_yaml(text: &str) -> Result<Vec<Value>, DocumentError> {
    let budget =
        serde_saphyr::budget! { max_documents: 100_000, max_nodes: 1_000_000, max_events: 2_000_000 };
    // A snippet would quote the input, which may hold a Secret.
    let options = serde_saphyr::options! { budget: budget, legacy_octal_numbers: true, with_snippet: false };
    serde_saphyr::from_str_multiple_with_options(text, options)
        .map_err(|error| DocumentError::Syntax(crate::printable(&error.to_string(), 300)))
}

fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let unit = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return std::str::from_utf8(bytes).ok().map(Cow::Borrowed),
    };
    let (pairs, []) = bytes.as_chunks::<2>() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>().ok().map(Cow::Owned)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_common_way_of_saving_a_file_reads_the_same() {
        let utf16: Vec<u8> =
            "\u{feff}a: 420\r\nb: true\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let forms: [&[u8]; 5] = [
            b"---\n# comment\n---\na: 0644\nb: yes\n---\n",
            b"\xef\xbb\xbf{\r\n\t\"a\": 420,\r\n\t\"b\": true\r\n}",
            b"<<: &base {a: 420}\nb: true\n",
            b"{a: 420, b: on}",
            &utf16,
        ];
        for form in forms {
            assert_eq!(parse(form), Ok(vec![json!({"a": 420, "b": true})]), "{}", form.escape_ascii());
        }
    }

    #[test]
    fn broken_input_names_its_line() {
        let error = parse(b"a: 1\nb: 2\n  c: 3\n").unwrap_err().to_string();
        assert!(error.contains("line 3"), "{error}");
    }

    #[test]
    fn an_alias_bomb_is_refused() {
        let levels = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9)));
        let bomb = format!("a0: &a0 [x]\n{}", levels.collect::<String>());
        assert!(matches!(parse(bomb.as_bytes()), Err(DocumentError::Syntax(_))));
    }
}
