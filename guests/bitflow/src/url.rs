//! URLs as leniently as Bitflow's runtime reads them. The `url` crate refuses the usual one, `tcp://:9000`.

/// A URL, cut around its host.
#[derive(Default)]
pub(crate) struct Url<'a> {
    scheme: Option<&'a str>,
    /// The whole text, if it is like `host:9000` and so has no place for a host.
    opaque: Option<&'a str>,
    /// With its `@`.
    user: &'a str,
    port: &'a str,
    path: &'a str,
    /// The query and the fragment, with their marks.
    tail: &'a str,
}

impl<'a> Url<'a> {
    pub(crate) fn parse(text: &'a str) -> Result<Self, &'static str> {
        require(!text.contains(|next: char| next.is_ascii_control()), "it has a control character")?;
        let (head, tail) = cut(text, &['?', '#']);
        check_escapes(cut(tail, &['#']).1)?;
        let (scheme, rest) = match head.split_once(':') {
            Some((scheme, rest)) if is_scheme(scheme) => (Some(scheme), rest),
            _ => (None, head),
        };
        if scheme.is_some() && !rest.is_empty() && !rest.starts_with('/') {
            return Ok(Self { opaque: Some(text), ..Self::default() });
        }
        require(!cut(rest, &['/']).0.contains(':'), "what comes before its colon is not a scheme")?;
        check_escapes(rest)?;
        let hosted = rest.strip_prefix("//").filter(|rest| scheme.is_some() || !rest.starts_with('/'));
        let (authority, path) = hosted.map_or(("", rest), |rest| cut(rest, &['/']));
        let (user, address) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        require(user.bytes().all(|byte| is_plain(byte, b"")), "its user has a forbidden character")?;
        Ok(Self { scheme, opaque: None, user, port: port(address)?, path, tail })
    }

    /// The same URL with another host, and with escapes where its path or fragment needs them.
    pub(crate) fn at(&self, host: &str) -> String {
        let Self { scheme, opaque, user, port, path, tail } = *self;
        if let Some(text) = opaque {
            return text.into();
        }
        let scheme = scheme.map(|scheme| scheme.to_ascii_lowercase() + ":").unwrap_or_default();
        let slash = if path.is_empty() || path.starts_with('/') { "" } else { "/" };
        let (query, fragment) = cut(tail, &['#']);
        let fragment = fragment.strip_prefix('#').filter(|text| !text.is_empty());
        let fragment = fragment.map(|text| format!("#{}", escaped(text))).unwrap_or_default();
        format!("{scheme}//{user}{}:{port}{slash}{}{query}{fragment}", bracketed(host), escaped(path))
    }
}

/// A host as it is written before a port.
pub(crate) fn bracketed(host: &str) -> String {
    if host.contains(':') && !host.starts_with('[') { format!("[{host}]") } else { host.into() }
}

fn port(address: &str) -> Result<&str, &'static str> {
    require(!address.contains([' ', '\\', '^', '`', '{', '|', '}']), "its host has a forbidden character")?;
    let is_escapable = |rest: &str| rest.starts_with("25") || !rest.starts_with(|first| first < '8');
    require(address.split('%').skip(1).all(is_escapable), "its host has an escape for an ASCII character")?;
    let port = if address.starts_with('[') {
        let (_, after) = address.rsplit_once(']').ok_or("its host has a [ that is not closed")?;
        require(after.is_empty() || after.starts_with(':'), "its host goes on after the ]")?;
        after.strip_prefix(':').unwrap_or_default()
    } else {
        address.rsplit_once(':').map_or("", |(_, port)| port)
    };
    require(port.bytes().all(|byte| byte.is_ascii_digit()), "its port is not a number").map(|()| port)
}

/// Whether a byte needs no escape in a user's name, or is one of these others.
fn is_plain(byte: u8, others: &[u8]) -> bool {
    byte.is_ascii_alphanumeric() || b"-._~!$&'()*+,;=:@%".contains(&byte) || others.contains(&byte)
}

fn escaped(text: &str) -> String {
    let escape =
        |byte| if is_plain(byte, b"/?[]") { char::from(byte).into() } else { format!("%{byte:02X}") };
    text.bytes().map(escape).collect()
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+.-".contains(&byte))
}

fn check_escapes(text: &str) -> Result<(), &'static str> {
    let is_hex = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    require(text.split('%').skip(1).all(is_hex), "it has a % without two hex digits")
}

/// Splits before the first of these marks.
fn cut<'a>(text: &'a str, marks: &[char]) -> (&'a str, &'a str) {
    text.split_at(text.find(marks).unwrap_or(text.len()))
}

fn require(holds: bool, problem: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(problem) }
}
