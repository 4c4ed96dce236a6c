//! `tenon render`: the plan for each primary object in some files.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::json;
use tenon_client::module::Source;
use tenon_offline::{DEFAULT_NOW, Objects, Rendered};
use tenon_preview::Report;
use tenon_views::PlanView;

use crate::{
    flags::{OfflineCallFlags, RegistryFlags},
    input,
    output::{self, Format},
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon render widget.wasm -f example.yaml
  kubectl get widgets,configmaps -o yaml | tenon render widget.wasm -f - -o json

Exit status: 0, or 2 for an error or a failed pass.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A .wasm file or an oci:// reference
    #[arg(value_name = "MODULE")]
    module: Source,
    /// The objects that exist, as YAML or JSON: a file, a folder, or - for standard input; repeatable
    #[arg(short, long = "filename", value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// A YAML or JSON file of settings, or - for standard input
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// The time that passes see, in RFC 3339
    #[arg(long, value_name = "TIME", default_value = DEFAULT_NOW, value_parser = tenon_offline::parse_time)]
    now: Timestamp,
    /// The namespace of objects that name none
    #[arg(short, long, default_value = "default")]
    namespace: String,
    /// Print data instead of a plan
    #[arg(short, long, value_enum, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    registries: RegistryFlags,
    #[command(flatten)]
    calls: OfflineCallFlags,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let piped = args.files.iter().chain(&args.settings).filter(|path| path.as_os_str() == "-");
    ensure!(piped.count() <= 1, "standard input can be read only once");
    let settings = args.settings.as_deref().map_or(Ok(json!({})), input::settings)?;
    let mut objects = Objects::default();
    args.files.iter().try_for_each(|path| objects.read(path))?;
    let module = args.registries.load(&args.module).await?;
    let manifest = module.manifest();
    let origin = || args.settings.as_ref().map_or("without --settings".into(), |it| it.display().to_string());
    let grant = objects.grant(&module, &settings).await.with_context(origin)?;

    let mut report = Report::new(&manifest.name, &manifest.version, module.digest());
    let gateway = args.calls.gateway(&objects, &args.namespace);
    for Rendered { preview, log } in
        tenon_offline::render(&module, grant, &objects, &args.namespace, args.now, |pass| {
            gateway.attach(pass)
        })?
    {
        log.iter().for_each(|line| output::say(format!("log of {}: {line}", preview.object)));
        report.summary.add(&preview);
        report.passes.push(preview);
    }
    if let Some(format) = args.output {
        output::value(format, &report)?;
    } else {
        let mut view = PlanView::default();
        report.passes.iter().for_each(|preview| view.preview(preview));
        view.summary(&report.summary, ["pass", "passes"]);
        if report.summary.passes.inconclusive > 0 {
            view.note("A pass whose calls were withheld may plan otherwise. `tenon test` can answer them, and --allow-read-only sends those that change nothing.");
        }
        output::print(&view.take_for_stdout())?;
    }
    ensure!(report.summary.passes.failed == 0, "{} of the passes failed", report.summary.passes.failed);
    Ok(())
}
