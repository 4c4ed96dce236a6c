//! Naming the field at which JSON failed to parse. Working that out afterwards keeps the usual case fast.

enum Place {
    /// The name of the member being read, once it is known.
    Member(Option<String>),
    Element(usize),
}

/// The path, such as `spec.ports[1].name`, of the value that `error` is about. `.` is the whole document.
pub(crate) fn of_error(text: &str, error: &serde_json::Error) -> String {
    let line_start: usize =
        text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let mut read = text[..text.floor_char_boundary(line_start + error.column())].chars();
    let mut places = Vec::new();
    while let Some(c) = read.next() {
        match (c, places.last_mut()) {
            ('{', _) => places.push(Place::Member(None)),
            ('[', _) => places.push(Place::Element(0)),
            ('}' | ']', _) => _ = places.pop(),
            (',', Some(Place::Member(name))) => *name = None,
            (',', Some(Place::Element(index))) => *index += 1,
            ('"', Some(Place::Member(name @ None))) => *name = Some(string(&mut read)),
            ('"', _) => _ = string(&mut read),
            _ => {}
        }
    }
    let parts = places.iter().map(|place| match place {
        Place::Member(Some(name)) => format!(".{name}"),
        Place::Member(None) => String::new(),
        Place::Element(index) => format!("[{index}]"),
    });
    let path: String = parts.collect();
    path.strip_prefix('.').unwrap_or(".").into()
}

/// Reads up to the end of a string whose opening quote has been read.
fn string(read: &mut impl Iterator<Item = char>) -> String {
    let mut escaped = false;
    let content = read.take_while(|c| {
        let ends = *c == '"' && !escaped;
        escaped = *c == '\\' && !escaped;
        !ends
    });
    content.collect()
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Service;

    use super::of_error;
    use crate::Object;

    #[test]
    fn the_path_names_the_value_that_does_not_fit() {
        let cases = [
            (
                r#"{"spec":{"type":"a\",{[é\\","ports":[{"port":1},{"name":"x","port":"80"}]}}"#,
                "spec.ports[1].port",
            ),
            (r#"{"metadata":{"labels":{"a":"b"},"name":{"x":1}}}"#, "metadata.name"),
            (r#"{"metadata":{"name":[1]}}"#, "metadata.name"),
            ("{\n\"spec\": {\n\"type\": 7}}", "spec.type"),
        ];
        for (text, path) in cases {
            assert_eq!(of_error(text, &serde_json::from_str::<Service>(text).unwrap_err()), path);
        }
        let lacking = r#"{"metadata":{}}"#;
        assert_eq!(of_error(lacking, &serde_json::from_str::<Object<u8>>(lacking).unwrap_err()), ".");
    }
}
