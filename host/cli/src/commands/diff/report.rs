//! What `tenon diff` prints.

use anyhow::Result;
use tenon_engine::Spec;

use super::sweep::Findings;
use crate::{
    output::{self, Format},
    plan_view::{PlanView, Report},
};

pub(super) fn print(format: Option<Format>, spec: &Spec, findings: &Findings) -> Result<()> {
    let Findings { previews, summary, .. } = findings;
    if let Some(format) = format {
        let (policy, version) = (&spec.grant.policy, &spec.grant.manifest.version);
        return output::value(
            format,
            &Report { policy, version, digest: spec.module.digest(), summary, passes: previews },
        );
    }
    let mut view = PlanView::for_stdout();
    for preview in previews {
        view.preview(preview);
        output::print(&view.take())?;
    }
    view.summary(summary);
    if summary.passes.inconclusive > 0 {
        view.note("An inconclusive pass lacked a reply, or read an object that was changing, and may plan otherwise.");
    }
    view.note(
        "This is the first pass over each object only: its writes may lead to more. Nothing was written.",
    );
    output::print(&view.take())
}
