//! Lines of text, escaped and coloured for a terminal.

use std::{fmt::Display, io::IsTerminal};

use tenon_model::printable;

/// Bytes of one line that are shown.
pub(super) const LINE_BYTES: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Plain,
    Heading,
    Faint,
    Added,
    Changed,
    Removed,
    Uncertain,
}

/// How a line's tone shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Plain,
    Colour,
    /// As a sign in the first column, by which Markdown colours a `diff` block. No line can end that block.
    Margin,
}

/// Text being put together.
pub(crate) struct PlanView {
    pub(super) text: String,
    pub(super) style: Style,
}

impl PlanView {
    /// In colour if standard output is a terminal that has it, and `NO_COLOR` is not set.
    pub(crate) fn for_stdout() -> Self {
        let is_wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        Self::new(if is_wanted && std::io::stdout().is_terminal() { Style::Colour } else { Style::Plain })
    }

    pub(super) fn new(style: Style) -> Self {
        Self { text: String::new(), style }
    }

    /// Takes what has been added so far.
    pub(crate) fn take(&mut self) -> String {
        std::mem::take(&mut self.text)
    }

    pub(super) fn line(&mut self, indent: usize, tone: Tone, text: impl Display) {
        let text = printable(&text.to_string(), LINE_BYTES);
        if self.style == Style::Margin {
            let (margin, sign) = match tone {
                Tone::Added => ('+', "+ "),
                Tone::Removed => ('-', "- "),
                Tone::Changed => ('!', "~ "),
                _ => (' ', ""),
            };
            self.text += &format!("{margin}   {:indent$}{}\n", "", text.strip_prefix(sign).unwrap_or(&text));
            return;
        }
        let code = match tone {
            _ if self.style == Style::Plain => None,
            Tone::Plain => None,
            Tone::Heading => Some(1),
            Tone::Faint => Some(2),
            Tone::Removed => Some(31),
            Tone::Added => Some(32),
            Tone::Changed => Some(33),
            Tone::Uncertain => Some(35),
        };
        self.text += &match code {
            Some(code) => format!("{:indent$}\x1b[{code}m{text}\x1b[0m\n", ""),
            None => format!("{:indent$}{text}\n", ""),
        };
    }
}
