//! `tenon rollback`: returning to an earlier revision.

use anyhow::{Context, Result, ensure};
use tenon_client::{Policy, edit::SpecEdit, rollback::Rollback, wait};

use crate::{
    flags::{Consent, EditFlags},
    output, rollout,
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon rollback nifi -n tenon-system
  tenon rollback nifi --to r7f3a91c04be --dry-run > rollback.yaml

The return is tried like an upgrade. If the trial stops it, the command shows why and asks before it approves it.";

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    edit: EditFlags,
    /// The active revision, or one in status.history [default: the one before the last upgrade]
    #[arg(long, value_name = "REVISION")]
    to: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let (client, mut policy) = args.edit.policy().await?;
    let Rollback { revision, version, edit } = Rollback::new(&policy, args.to.as_deref())?;
    output::say(format!("returning to revision {revision} (version {version})"));
    if let Some(edit) = &edit {
        let Some(edited) = args.edit.make(&client, edit).await? else { return Ok(()) };
        policy = edited;
    }
    let mut stop = None;
    if let Some(wait) = args.edit.wait() {
        policy = match wait.ending_after_shadow().until_ready(&client, &policy, |it| output::say(it)).await {
            Err(wait::Error::Stopped { message, .. }) => {
                stop = Some(message);
                client.get(policy.name()).await?
            }
            other => other?,
        };
    }
    let obstacle = policy.rollout_obstacle().or(stop);
    if policy.candidate().is_some() && (obstacle.is_some() || args.edit.wait().is_some()) {
        let approval = SpecEdit::promote(&policy, Some(&revision), true)?;
        if let Some(obstacle) = obstacle {
            args.confirm(&policy, &revision, &obstacle)?;
        }
        if edit.is_some() {
            args.edit.separate()?;
        }
        return args.edit.finish(&client, &approval).await;
    }
    args.conclude(&policy, &revision, edit.is_some())
}

impl Args {
    /// Shows what stands in the way, and asks unless this is a dry run.
    fn confirm(&self, policy: &Policy, revision: &str, obstacle: &str) -> Result<()> {
        output::say(format!("the return to {revision} is held back: {obstacle}"));
        policy.candidate().iter().for_each(|it| rollout::say_differences(&it.findings.differences));
        output::note("once it is approved, it acts on every object with no further checks");
        if self.edit.dry_run {
            return Ok(());
        }
        self.consent.ask(&format!("approve revision {revision}")).context("the rollback is not complete")
    }

    /// For a return that has needed no approval so far.
    fn conclude(&self, policy: &Policy, revision: &str, has_edited: bool) -> Result<()> {
        if self.edit.wait().is_some() {
            let active = policy.status.active.as_ref().map_or("", |it| &it.revision);
            ensure!(
                active == revision,
                "the source of {revision} now holds another module, so {active} is active"
            );
            rollout::say_outcome(policy);
        } else if !has_edited {
            output::say("the spec already names it, and nothing stands in its way so far");
        }
        Ok(())
    }
}
