//! `tenon status`: what the hosts report, and whether that is up to date.

use std::io::{ErrorKind, Write, stdout};

use anyhow::Result;
use tenon_client::{
    status::PolicyStatus,
    watch::{Change, Event, Watch},
};
use tenon_views::{
    escape,
    status::{Table, detail},
};

use crate::{
    flags::{HostFlags, names::label},
    output::{self, Format},
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon status -n tenon-system
  tenon status nifi -n tenon-system --watch
  tenon status nifi -o json | jq .status.failing";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The policy to show in detail [default: a table of all]
    #[arg(value_parser = label)]
    name: Option<String>,
    /// Keep running, and print each change
    #[arg(short, long)]
    watch: bool,
    /// Print the objects in this format
    #[arg(short, long, value_enum, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    host: HostFlags,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let (client, name) = (args.host.client().await?, args.name.as_deref());
    let policies = client.select(name).await?;
    if policies.is_empty() && args.output.is_none() {
        output::say("there are no policies");
    }
    if args.watch {
        return follow(Watch::start(&client, name).await?, &args).await;
    }
    let statuses = client.status(policies).await;
    let Some(format) = args.output else {
        return output::print(&match name {
            Some(_) => statuses.iter().map(detail).collect(),
            None => Table::default().rows(&statuses),
        });
    };
    statuses.iter().for_each(warn);
    let mut objects = statuses.iter().map(|status| status.policy.object.value());
    match name {
        Some(_) => objects.try_for_each(|object| output::value(format, &object)),
        None => output::objects(format, objects.collect()),
    }
}

/// With `-o`, warnings go to standard error, to keep them out of the data.
fn warn(status: &PolicyStatus) {
    status.warning().iter().for_each(|warning| output::note(format!("{}: {warning}", status.policy.name())));
}

/// Prints each event, until nothing reads standard output.
async fn follow(mut watch: Watch, args: &Args) -> Result<()> {
    let mut table = Table::default();
    loop {
        let mut text = String::new();
        match (watch.next().await?, args.output) {
            (Event::Disconnected(cause), _) => output::note(format!("{cause}; trying again")),
            (Event::Reconnected, _) => output::note("connected again"),
            (Event::Deleted(name), None) => text = format!("{name} deleted\n"),
            (Event::Deleted(name), Some(_)) => output::note(format!("{name}: deleted")),
            (Event::Changed(changes), None) => {
                let statuses: Vec<_> = changes.into_iter().map(|change| change.status).collect();
                let stamped = |status| format!("--- {}\n{}", tenon_engine::timestamp(), detail(status));
                text = if args.name.is_some() {
                    statuses.iter().map(stamped).collect()
                } else {
                    table.rows(&statuses)
                };
            }
            (Event::Changed(changes), Some(format)) => {
                changes.iter().filter(|change| change.is_new_warning).for_each(|change| warn(&change.status));
                for Change { status, .. } in changes.iter().filter(|change| change.is_new_version) {
                    let object = status.policy.object.value();
                    text += &match format {
                        Format::Yaml => format!("---\n{}", escape::yaml(&object)?),
                        Format::Json => escape::json(&format!("{object}\n")),
                    };
                }
            }
        }
        match stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(()),
            written => written?,
        }
    }
}
