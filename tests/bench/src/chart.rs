//! A bar for each contender, as SVG.

use std::{fs, path::Path};

use anyhow::{Context, Result};

use crate::contender::Contender;

const ROW: usize = 26;
const LONGEST_BAR: f64 = 400.0;

pub(crate) struct Chart {
    /// Of its file.
    pub(crate) name: &'static str,
    pub(crate) title: String,
    pub(crate) bars: Vec<(Contender, f64)>,
}

impl Chart {
    pub(crate) fn save(&self, dir: &Path) -> Result<()> {
        let (title, height) = (&self.title, ROW * (self.bars.len() + 1) + 12);
        let largest = self.bars.iter().map(|(_, value)| *value).fold(f64::MIN_POSITIVE, f64::max);
        let mut svg = format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="620" height="{height}" font-family="sans-serif" font-size="14">
<rect width="100%" height="100%" fill="#fff"/>
<text x="10" y="22" font-weight="bold">{title}</text>
"##
        );
        for (row, (who, value)) in self.bars.iter().enumerate() {
            let (top, width) = (ROW * (row + 1) + 8, value / largest * LONGEST_BAR);
            let colour = if *who == Contender::Tenon { "#b45309" } else { "#94a3b8" };
            let (baseline, end) = (top + 15, width + 156.0);
            svg += &format!(
                r#"<text x="142" y="{baseline}" text-anchor="end">{who}</text>
<rect x="150" y="{top}" width="{width:.0}" height="20" fill="{colour}"/>
<text x="{end:.0}" y="{baseline}">{value:.1}</text>
"#
            );
        }
        let path = dir.join(format!("{}.svg", self.name));
        let saved = fs::create_dir_all(dir).and_then(|()| fs::write(&path, svg + "</svg>\n"));
        saved.with_context(|| format!("cannot write {}", path.display()))
    }
}
