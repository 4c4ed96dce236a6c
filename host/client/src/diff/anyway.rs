//! Telling what the active revision would do in any case from what a change causes.

use std::collections::HashMap;

use tenon_preview::{Conclusion, Field, Preview};

/// Marks what is in `baseline` too.
pub(super) fn mark(previews: &mut [Preview], baseline: &[Preview]) {
    let changes = baseline.iter().flat_map(|preview| &preview.changes);
    let changes: HashMap<_, _> =
        changes.map(|it| ((&it.object, it.action, &it.subresource), &it.fields)).collect();
    let failures = baseline
        .iter()
        .filter(|preview| preview.result == Conclusion::Failed || !preview.failed_steps.is_empty());
    let failures: HashMap<_, _> = failures.map(|it| ((&it.object, &it.controller), it)).collect();
    for preview in previews {
        let is_shared = |theirs: &&Preview| {
            preview.failed_steps.iter().all(|step| theirs.failed_steps.contains(step))
                && (preview.error.is_none() || theirs.error.is_some())
                && (preview.retry.is_none() || theirs.retry.is_some())
                && (!preview.outlook.never_settles || theirs.outlook.never_settles)
        };
        let fails = preview.result == Conclusion::Failed || !preview.failed_steps.is_empty();
        preview.outlook.fails_anyway =
            fails && failures.get(&(&preview.object, &preview.controller)).is_some_and(is_shared);
        for change in &mut preview.changes {
            let Some(theirs) = changes.get(&(&change.object, change.action, &change.subresource)) else {
                continue;
            };
            // Values that are hidden may differ although they look alike.
            let is_shared = |field: &Field| !field.redacted && theirs.contains(field);
            change.forecast.anyway = change.fields.iter().all(is_shared);
            if !change.forecast.anyway {
                change.fields.iter_mut().for_each(|field| field.anyway = is_shared(field));
            }
        }
    }
}

/// Marks everything, for when the revision that was run is the active one.
pub(super) fn mark_all(previews: &mut [Preview]) {
    for preview in previews {
        preview.outlook.fails_anyway =
            preview.result == Conclusion::Failed || !preview.failed_steps.is_empty();
        preview.changes.iter_mut().for_each(|change| change.forecast.anyway = true);
    }
}
