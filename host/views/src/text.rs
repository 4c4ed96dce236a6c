//! Lines that each have a tone, and how those show in a terminal and in Markdown.

use std::{fmt::Display, io::IsTerminal};

use tenon_model::printable;

/// Bytes of one line that are shown.
pub(crate) const LINE_BYTES: usize = 1000;

/// What a line is. Its text says so too, so that nothing depends on colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Tone {
    Plain,
    Heading,
    Faint,
    Added,
    Changed,
    Removed,
    Uncertain,
}

/// One line, with no control characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// In columns: 0 for a heading or a conclusion, 2 for an entry, and more for what belongs to that.
    pub indent: usize,
    /// What it is.
    pub tone: Tone,
    /// Empty for a gap.
    pub text: String,
}

/// How a line's tone shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    Colour,
    /// As a sign in the first column, by which Markdown colours a `diff` block. No line can end that block.
    Margin,
}

/// Lines being put together.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct PlanView {
    /// Those so far.
    pub lines: Vec<Line>,
}

impl PlanView {
    /// What `fill` adds to an empty view.
    pub fn of(fill: impl FnOnce(&mut Self)) -> Self {
        let mut view = Self::default();
        fill(&mut view);
        view
    }

    /// Takes the lines so far. They are in colour if standard output is a terminal that has it, and `NO_COLOR` is not set.
    pub fn take_for_stdout(&mut self) -> String {
        let is_wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        let style = if is_wanted && std::io::stdout().is_terminal() { Style::Colour } else { Style::Plain };
        std::mem::take(self).text(style)
    }

    pub(crate) fn text(&self, style: Style) -> String {
        self.lines.iter().map(|line| line.show(style)).collect()
    }

    pub(crate) fn line(&mut self, indent: usize, tone: Tone, text: impl Display) {
        self.lines.push(Line { indent, tone, text: printable(&text.to_string(), LINE_BYTES) });
    }

    pub(crate) fn gap(&mut self) {
        self.line(0, Tone::Plain, "");
    }

    /// Adds a gap, unless this is the start.
    pub(crate) fn paragraph(&mut self) {
        if !self.lines.is_empty() {
            self.gap();
        }
    }
}

impl Line {
    fn show(&self, style: Style) -> String {
        let Self { indent, tone, ref text } = *self;
        if style == Style::Margin && !text.is_empty() {
            let (margin, sign) = match tone {
                Tone::Added => ('+', "+ "),
                Tone::Removed => ('-', "- "),
                Tone::Changed => ('!', "~ "),
                _ => (' ', ""),
            };
            return format!("{margin}   {:indent$}{}\n", "", text.strip_prefix(sign).unwrap_or(text));
        }
        let code = match tone {
            _ if style != Style::Colour => None,
            Tone::Plain => None,
            Tone::Heading => Some(1),
            Tone::Faint => Some(2),
            Tone::Removed => Some(31),
            Tone::Added => Some(32),
            Tone::Changed => Some(33),
            Tone::Uncertain => Some(35),
        };
        match code {
            Some(code) => format!("{:indent$}\x1b[{code}m{text}\x1b[0m\n", ""),
            None => format!("{:indent$}{text}\n", ""),
        }
    }
}
