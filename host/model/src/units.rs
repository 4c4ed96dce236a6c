//! Amounts that are written with a unit.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// A length of time such as `90s` or `1h30m`. A day is 24 hours. It is short enough to add to any clock.
pub fn duration(text: &str) -> Option<Duration> {
    text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

/// The value of a Kubernetes quantity, such as `250m`, `4Gi` or `1e3`.
pub fn quantity(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let suffix = &text[number.len()..];
    let power = |suffixes: &[&str]| (0..).zip(suffixes).find(|(_, it)| **it == suffix).map(|it| it.0);
    let decimal = power(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]).map(|it| 1000_f64.powi(it - 3));
    let binary = power(&["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]).map(|it| 1024_f64.powi(it));
    let value = number.parse::<f64>().ok()? * decimal.or(binary)?;
    // An exponent takes the place of a suffix.
    (value.is_finite() && (suffix.is_empty() || !number.contains(['e', 'E']))).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quantity_is_a_finite_number_with_a_suffix_or_an_exponent() {
        for (text, value) in [("1000m", 1.0), ("1", 1.0), ("1.5Ki", 1536.0), ("1e3", 1e3), ("1E", 1e18)] {
            assert_eq!(quantity(text), Some(value), "{text}");
        }
        assert_eq!(["", "m", "1x", "1i", "1e3Ki", "1e999", "inf"].map(quantity), [None; 7]);
    }

    #[test]
    fn a_duration_is_not_negative_and_cannot_overflow_a_clock() {
        assert_eq!(duration("1d1h30m"), Some(Duration::from_mins(25 * 60 + 30)));
        assert_eq!(["-1s", "1", "1 month", "9223372036854775807s"].map(duration), [None; 4]);
    }
}
