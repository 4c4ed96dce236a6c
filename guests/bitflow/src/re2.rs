//! Steps have regexes in Go's syntax, RE2. It takes some characters as themselves that Rust's reads as operators.

/// The same regex in Rust's syntax. One that does not compile in Go's is left for the compiler to judge.
pub(crate) fn to_rust(mut rest: &str) -> String {
    let mut done = String::new();
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix(r"\Q") {
            let quoted;
            (quoted, rest) = after.split_once(r"\E").unwrap_or((after, ""));
            done.push_str(&regex_lite::escape(quoted));
            continue;
        }
        match next(&mut rest) {
            "[" => class(&mut rest, &mut done),
            "{" if !is_count(rest) => done.push_str(r"\{"),
            other => done.push_str(other),
        }
    }
    done
}

/// Takes one character, or one escape.
fn next<'a>(rest: &mut &'a str) -> &'a str {
    let characters = |count| rest.char_indices().nth(count).map_or(rest.len(), |(end, _)| end);
    let length = match rest.strip_prefix(r"\x{").and_then(|digits| digits.find('}')) {
        Some(digits) => digits + r"\x{}".len(),
        None => characters(if rest.starts_with('\\') { 2 } else { 1 }),
    };
    let taken;
    (taken, *rest) = rest.split_at(length);
    match taken {
        r"\<" => "<",
        r"\>" => ">",
        _ => taken,
    }
}

/// Whether the text after a `{` makes it `{2}`, `{2,}` or `{2,3}`.
fn is_count(rest: &str) -> bool {
    let count = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let after = &rest[count(rest)..];
    count(rest) > 0 && after.strip_prefix(',').map_or(after, |most| &most[count(most)..]).starts_with('}')
}

/// Takes what follows a `[`. RE2 has no nested classes and no operators on them, and a `-` that makes no range is itself.
fn class(rest: &mut &str, done: &mut String) {
    let member = |done: &mut String, text: &str| {
        done.extend(["[", "]", "-", "&", "~"].contains(&text).then_some('\\'));
        done.push_str(text);
    };
    done.push('[');
    if rest.starts_with('^') {
        done.push_str(next(rest));
    }
    let start = done.len();
    while !rest.is_empty() {
        if rest.starts_with(']') && done.len() > start {
            return done.push_str(next(rest));
        }
        let named = rest.strip_prefix("[:").and_then(|named| named.split_once(':'));
        if let Some((name, after)) = named.and_then(|(name, after)| Some((name, after.strip_prefix(']')?))) {
            done.extend(["[:", name, ":]"]);
            *rest = after;
            continue;
        }
        let low = next(rest);
        member(done, low);
        let is_set = [r"\d", r"\D", r"\s", r"\S", r"\w", r"\W"].contains(&low);
        if !is_set && rest.starts_with('-') && !rest.starts_with("-]") {
            done.push_str(next(rest));
            member(done, next(rest));
        }
    }
}
