//! Errors, with the flags that get past them.

use tenon_client::{deploy, diff, edit, explain, release};

/// One line with the error's causes, and any advice.
pub(crate) fn describe(error: &anyhow::Error) -> String {
    let advice = error.downcast_ref().and_then(for_deploy);
    let advice = advice.or_else(|| for_diff(error.downcast_ref()?));
    let advice = advice.or_else(|| for_edit(error.downcast_ref()?));
    let advice = advice.or_else(|| for_explain(error.downcast_ref()?));
    match advice.or_else(|| for_release(error.downcast_ref()?)) {
        Some(advice) => format!("{error:#}; {advice}"),
        None => format!("{error:#}"),
    }
}

fn for_deploy(error: &deploy::Error) -> Option<String> {
    match error {
        deploy::Error::Escalation(_) => Some("pass --allow-escalation to grant that".into()),
        deploy::Error::Obstacle(deploy::Obstacle::AccountMissing(_)) => {
            Some("pass --create-account, or name one with --service-account".into())
        }
        _ => None,
    }
}

fn for_diff(error: &diff::Error) -> Option<String> {
    match error {
        diff::Error::MemberMissing { member, .. } => Some(format!("add --cluster {member}=KUBECONFIG")),
        diff::Error::NotOnePolicy(_) => Some("choose it with --name".into()),
        diff::Error::OtherRegistry { registry, .. } => {
            Some(format!("to pull from there, add --allow-registry {registry}"))
        }
        diff::Error::HostFile { .. } => Some("name a folder that has it with --module-dir".into()),
        diff::Error::ForbiddenEverywhere(_) => Some("to look at one namespace only, add --in".into()),
        _ => None,
    }
}

fn for_edit(error: &edit::Error) -> Option<String> {
    match error {
        edit::Error::Rejected { .. } => Some("--force promotes it all the same".into()),
        edit::Error::OnlyLater { left, .. } => Some(format!("--to {left} runs that again")),
        edit::Error::Ambiguous { .. } => Some("name one of them with --to".into()),
        _ => None,
    }
}

fn for_explain(error: &explain::Error) -> Option<String> {
    match error {
        explain::Error::SeveralProcesses(_) => Some("choose one with --pid".into()),
        explain::Error::Client(tenon_client::Error::NotFound(_) | tenon_client::Error::CrdMissing(_)) => {
            Some(
                "nor does a `tenon run` or `tenon dev` of yours run it for that namespace of this cluster"
                    .into(),
            )
        }
        _ => None,
    }
}

fn for_release(error: &release::Error) -> Option<String> {
    match error {
        release::Error::NoPolicy(_) => Some("if it has been deleted, name its module with --module".into()),
        release::Error::PolicyExists(_) => Some("leave out --module".into()),
        _ => None,
    }
}
