//! A JSON text and some strings from it, in one allocation.

/// Where a string is in a [`Spanned`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span(u32, u32);

/// The text, followed by those strings that it has only with escapes.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Spanned {
    all: Box<str>,
    text: Span,
}

/// Finds the strings that were parsed from a text.
pub(crate) struct Spanner<'a> {
    text: &'a str,
    unescaped: String,
}

impl Span {
    fn new(start: usize, length: usize) -> Self {
        let [start, end] = [start, start + length].map(|at| at.try_into().unwrap_or(u32::MAX));
        Self(start, end)
    }
}

impl<'a> Spanner<'a> {
    pub(crate) fn new(text: &'a str) -> Self {
        Self { text, unescaped: String::new() }
    }

    pub(crate) fn span(&mut self, part: &str) -> Span {
        let start = part.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        if start < self.text.len() {
            return Span::new(start, part.len());
        }
        let start = self.text.len() + self.unescaped.len();
        self.unescaped.push_str(part);
        Span::new(start, part.len())
    }

    /// Makes a copy, because shrinking a text in place would leave a hole behind every cached object.
    pub(crate) fn finish(self) -> Spanned {
        Spanned { all: [self.text, &self.unescaped].concat().into(), text: Span::new(0, self.text.len()) }
    }
}

impl Spanned {
    pub(crate) fn text(&self) -> &str {
        self.at(self.text)
    }

    pub(crate) fn at(&self, Span(start, end): Span) -> &str {
        self.all.get(start as usize..end as usize).unwrap_or_default()
    }
}
