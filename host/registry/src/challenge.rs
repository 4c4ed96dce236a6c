//! `WWW-Authenticate`, as registries send it.

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Challenge {
    Basic,
    /// Fetch a token from `realm`.
    Bearer {
        realm: String,
        service: Option<String>,
    },
}

impl Challenge {
    pub(crate) fn parse(header: &str) -> Option<Self> {
        let (scheme, parameters) = header.split_once(' ').unwrap_or((header, ""));
        if scheme.eq_ignore_ascii_case("basic") {
            return Some(Self::Basic);
        }
        let (realm, service) = (parameter(parameters, "realm")?, parameter(parameters, "service"));
        scheme.eq_ignore_ascii_case("bearer").then_some(Self::Bearer { realm, service })
    }
}

fn parameter(parameters: &str, name: &str) -> Option<String> {
    let (mut quoted, mut escaped) = (false, false);
    let mut pairs = parameters.split(|c| {
        quoted ^= c == '"' && !escaped;
        escaped = quoted && c == '\\' && !escaped;
        c == ',' && !quoted
    });
    pairs.find_map(|pair| {
        let (key, value) = pair.split_once('=')?;
        key.trim().eq_ignore_ascii_case(name).then(|| unquoted(value.trim()))
    })
}

fn unquoted(value: &str) -> String {
    let Some(mut rest) = value.strip_prefix('"').map(str::chars) else { return value.into() };
    let content = std::iter::from_fn(|| match rest.next()? {
        '"' => None,
        '\\' => rest.next(),
        c => Some(c),
    });
    content.collect()
}
