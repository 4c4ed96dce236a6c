//! Medians, and printing them as Markdown.

use std::collections::BTreeMap;

use crate::contender::Contender;

pub(crate) const MEGABYTE: f64 = 1e6;

/// The smallest value that this share of the values do not exceed. Not a number if there are none.
pub(crate) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let rank = (values.len() as f64 * share).ceil() as usize;
    values.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let values: Vec<_> = values.into_iter().collect();
    f64::midpoint(quantile(values.iter().copied(), 0.5), -quantile(values.iter().map(|value| -value), 0.5))
}

/// Each contender's runs, each of the same `N` figures.
pub(crate) struct Runs<const N: usize>(BTreeMap<Contender, Vec<[f64; N]>>);

impl<const N: usize> Runs<N> {
    pub(crate) fn new() -> Self {
        Self(BTreeMap::new())
    }

    pub(crate) fn add(&mut self, contender: Contender, figures: [f64; N]) {
        eprintln!("  {contender}: {figures:.2?}");
        self.0.entry(contender).or_default().push(figures);
    }

    /// Each contender's median of one figure.
    pub(crate) fn medians(&self, figure: usize) -> Vec<(Contender, f64)> {
        self.0.iter().map(|(who, runs)| (*who, median(runs.iter().map(|run| run[figure])))).collect()
    }

    pub(crate) fn of(&self, contender: Contender, figure: usize) -> Option<f64> {
        self.medians(figure).into_iter().find_map(|(who, median)| (who == contender).then_some(median))
    }

    /// Tenon's median over one peer's, or over the lowest of all the peers'.
    pub(crate) fn ratio(&self, figure: usize, peer: Option<Contender>) -> Option<f64> {
        let is_rival = |who| who != Contender::Tenon && peer.is_none_or(|peer| peer == who);
        let rivals = self.medians(figure).into_iter().filter(|(who, _)| is_rival(*who));
        Some(self.of(Contender::Tenon, figure)? / rivals.map(|(_, median)| median).reduce(f64::min)?)
    }

    /// Prints the medians, each with its lowest and highest run. A column is a heading and its decimal places.
    pub(crate) fn print(&self, title: &str, columns: [(&str, usize); N]) {
        let rows = self.0.iter().map(|(who, runs)| {
            let cells = columns.iter().enumerate().map(|(figure, (_, places))| {
                spread(&runs.iter().map(|run| run[figure]).collect::<Vec<_>>(), *places)
            });
            [who.to_string()].into_iter().chain(cells).collect()
        });
        table(title, &[&[""], &columns.map(|(heading, _)| heading)[..]].concat(), rows);
    }
}

/// A median, and its range if that shows.
pub(crate) fn spread(values: &[f64], places: usize) -> String {
    let [low, high] = [0.0, 1.0].map(|share| format!("{:.places$}", quantile(values.iter().copied(), share)));
    let middle = median(values.iter().copied());
    if low == high { low } else { format!("{middle:.places$} ({low}–{high})") }
}

pub(crate) fn table(title: &str, headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
    println!("\n{title}\n\n| {} |\n|---|{}", headings.join(" | "), "--:|".repeat(headings.len() - 1));
    rows.into_iter().for_each(|row| println!("| {} |", row.join(" | ")));
    println!();
}

/// Prints a figure beside its target, if all who are needed for it took part.
pub(crate) fn target(what: &str, figure: Option<f64>, limit: f64) {
    if let Some(figure) = figure {
        let verdict = if figure <= limit { "met" } else { "MISSED" };
        println!("- {what}: {figure:.2}, target at most {limit:.2}: {verdict}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_by_rank_and_an_even_median_lies_between() {
        let hundred = || (1..=100).rev().map(f64::from);
        assert_eq!([0.0, 0.99, 1.0].map(|share| quantile(hundred(), share)), [1.0, 99.0, 100.0]);
        assert_eq!((median(hundred()), median([9.0, 1.0, 2.0])), (50.5, 2.0));
    }

    #[test]
    fn a_ratio_is_to_the_named_peer_or_to_the_best() {
        let mut runs = Runs::new();
        runs.add(Contender::Tenon, [2.0]);
        assert_eq!(runs.ratio(0, None), None);
        runs.add(Contender::KubeRs, [4.0]);
        runs.add(Contender::Kopf, [8.0]);
        assert_eq!((runs.ratio(0, None), runs.ratio(0, Some(Contender::Kopf))), (Some(0.5), Some(0.25)));
    }
}
