//! The flags of the commands that edit a policy's spec, and print the edit for Git.

use anyhow::Result;
use tenon_client::{Client, Policy, edit::SpecEdit, wait::Wait};

use super::{cluster::HostFlags, names::label, wait::WaitFlags};
use crate::{
    output::{self, Format},
    rollout,
};

#[derive(clap::Args)]
pub(crate) struct EditFlags {
    /// The policy
    #[arg(value_parser = label)]
    name: String,
    /// Print the change, and do not make it
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// The format of the printed change, which is a JSON merge patch
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value_t)]
    output: Format,
    #[command(flatten)]
    wait: WaitFlags,
    #[command(flatten)]
    host: HostFlags,
}

impl EditFlags {
    pub(crate) async fn policy(&self) -> Result<(Client, Policy)> {
        let client = self.host.client().await?;
        let policy = client.get(&self.name).await?;
        Ok((client, policy))
    }

    /// A dry run has nothing to wait for.
    pub(crate) fn wait(&self) -> Option<Wait> {
        self.wait.wait().filter(|_| !self.dry_run)
    }

    /// Prints an edit, and makes it unless this is a dry run. Returns the edited policy.
    pub(crate) async fn make(&self, client: &Client, edit: &SpecEdit) -> Result<Option<Policy>> {
        let edited = if self.dry_run { None } else { Some(edit.apply(client).await?) };
        output::value(self.output, &edit.merge_patch())?;
        if edited.is_some() {
            output::say(
                "if Git holds this policy, make the same change there, or the next sync will undo it",
            );
        }
        Ok(edited)
    }

    /// Goes between two printed edits.
    pub(crate) fn separate(&self) -> Result<()> {
        output::print(if matches!(self.output, Format::Yaml) { "---\n" } else { "" })
    }

    /// Makes a command's last edit, and waits for the policy.
    pub(crate) async fn finish(&self, client: &Client, edit: &SpecEdit) -> Result<()> {
        if let Some((edited, wait)) = self.make(client, edit).await?.zip(self.wait()) {
            rollout::say_outcome(&wait.until_ready(client, &edited, |progress| output::say(progress)).await?);
        }
        Ok(())
    }
}
