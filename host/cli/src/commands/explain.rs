//! `tenon explain`: an object's last passes, from the host that made them.

use std::{
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;
use tenon_client::explain::{Record, Request};
use tenon_model::{Key, is_dns_label, units};
use tenon_preview::recording::{MAX_BYTES, Recording, RecordingError};
use tenon_views::PlanView;

use crate::{
    flags::{HostFlags, names::label},
    output::{self, Format},
    signals::Signals,
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon explain greeter default/greeting --kubeconfig .tenon/kubeconfig
  tenon explain widget shop/web -n tenon-system
  tenon explain widget shop/web -n tenon-system --record web.json && tenon replay web.json";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The ReconcilePolicy, or a module that your `tenon run` or `tenon dev` runs against the same cluster
    #[arg(value_parser = label)]
    name: String,
    /// The object, as NAMESPACE/NAME, or NAME if it is cluster-scoped
    #[arg(value_parser = key)]
    key: String,
    /// Only this controller of the policy
    #[arg(long, value_name = "NAME", value_parser = label)]
    controller: Option<String>,
    /// Have the policy make a real pass now, and save it for `tenon replay`. The file holds any Secrets that it read
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Record the object's next pass, instead of causing one
    #[arg(long, requires = "record")]
    wait: bool,
    /// How long to wait for the answer, at most 1h [default: 30s, or 10m with --wait]
    #[arg(long, value_name = "DURATION", value_parser = timeout)]
    timeout: Option<Duration>,
    /// The policy's shard, for users who may not get the policy [default: the one that it names]
    #[arg(long, value_name = "NAME", value_parser = label)]
    shard: Option<String>,
    /// Which `tenon run` to ask, if several on this machine could answer
    #[arg(long, conflicts_with = "shard")]
    pid: Option<u32>,
    /// Print data instead of text
    #[arg(short, long, value_enum, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    host: HostFlags,
}

fn key(text: &str) -> Result<String, &'static str> {
    let Key { namespace, name } = text.into();
    let is_valid = namespace.is_none_or(|it| is_dns_label(&it))
        && (1..=253).contains(&name.len())
        && !name.contains('/');
    is_valid.then(|| text.into()).ok_or("expected NAMESPACE/NAME or NAME")
}

fn timeout(text: &str) -> Result<Duration, &'static str> {
    units::duration(text)
        .filter(|it| (1..=3600).contains(&it.as_secs()))
        .ok_or("expected a duration from 1s to 1h")
}

pub(crate) async fn run(args: Args) -> Result<()> {
    // A bad path should not cost a pass.
    let file = args.record.as_deref().map(private_file_beside).transpose()?;
    let client = args.host.client_without_crd().await?;
    let request = Request {
        policy: args.name,
        object: args.key,
        controller: args.controller,
        shard: args.shard,
        pid: args.pid,
        record: file.is_some().then_some(if args.wait { Record::Next } else { Record::Now }),
        timeout: args.timeout,
    };
    let accepted = || {
        if args.wait {
            output::say(format!("Waiting for the next pass of {}", request.object));
        }
    };
    let answer = request.send(&client, accepted, Signals::new()?.next()).await?;

    if let Some(pid) = answer.pid {
        output::say(format!("Asked the process {pid} on this machine."));
    }
    let mut saved = None;
    if let (Some(file), Some(path), Some(recording)) = (file, &args.record, &answer.recording) {
        save(file, path, recording)?;
        let mut note = "It holds whole objects, with any Secrets that the pass read.".to_owned();
        if !answer.has_module {
            note += &format!(" The host could not include the module, {}.", recording.module.digest);
        }
        saved = Some(format!("Saved the pass in {}. {note}", path.display()));
    }
    match args.output {
        Some(format) => output::value(format, &answer.history)?,
        None => {
            let mut view = PlanView::default();
            view.history(&answer.history);
            output::print(&view.take_for_stdout())?;
        }
    }
    saved.iter().for_each(output::say);
    Ok(())
}

/// A new file with mode 0600, which replaces `path` only once it is whole.
fn private_file_beside(path: &Path) -> Result<NamedTempFile> {
    let is_replaceable = path.symlink_metadata().ok().is_none_or(|file| file.is_file());
    ensure!(is_replaceable, "cannot write {}: it is not a regular file", path.display());
    let dir = path.parent().filter(|dir| !dir.as_os_str().is_empty()).unwrap_or(Path::new("."));
    NamedTempFile::new_in(dir).with_context(|| format!("cannot write {}", path.display()))
}

fn save(mut file: NamedTempFile, path: &Path, recording: &Recording) -> Result<()> {
    let text = serde_json::to_string_pretty(recording)? + "\n";
    ensure!(text.len() <= MAX_BYTES, RecordingError::TooLarge);
    let written = file.write_all(text.as_bytes()).and_then(|()| Ok(file.persist(path)?));
    written.map(drop).with_context(|| format!("cannot write {}", path.display()))
}
