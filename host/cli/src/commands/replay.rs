//! `tenon replay`: a recorded pass again, with no cluster.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use futures::future::OptionFuture;
use serde_json::json;
use tenon_client::module::{self, Loader, Source};
use tenon_model::Decision;
use tenon_offline::Objects;
use tenon_preview::Preview;
use tenon_preview::recording::{self, Likeness, Playback, Recording};
use tenon_sandbox::Module;
use tenon_views::PlanView;

use crate::{
    flags::{OfflineCallFlags, RegistryFlags},
    input,
    output::{self, Differs, Format},
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon replay web.json
  tenon replay web.json widget-next.wasm
  tenon replay web.json --settings next.yaml
  tenon replay web.json --allow-read-only http://127.0.0.1:8000/

Exit status: 0 for the same plan, 1 for another or an inconclusive one, 2 for an error.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What `tenon explain --record` saved
    file: PathBuf,
    /// A .wasm file or an oci:// reference [default: the module in the recording]
    module: Option<Source>,
    /// A YAML or JSON file of settings, in place of the recorded ones
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Print data instead of text
    #[arg(short, long, value_enum, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    registries: RegistryFlags,
    #[command(flatten)]
    calls: OfflineCallFlags,
    /// The Secrets and ConfigMaps that those calls may use: a file or a folder; repeatable
    #[arg(short, long = "filename", value_name = "FILE", requires = "urls")]
    files: Vec<PathBuf>,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let recording = Recording::parse(&module::read(&args.file, recording::MAX_BYTES)?);
    let recording = Arc::new(recording.with_context(|| args.file.display().to_string())?);
    let loader = args.registries.loader()?;
    let module = match &args.module {
        Some(source) => loader.load(source).await?,
        None => embedded(&loader, &args.file, &recording).await?,
    };
    let settings = args.settings.as_deref().map_or_else(|| Ok(recording.settings()), input::settings)?;
    let with = args.settings.as_ref().map(|file| format!(" with {}", file.display())).unwrap_or_default();
    let unfit = || format!("this module cannot make the recorded pass{with}");
    let grant = module.grant(&recording.policy, &settings, &[&*recording]).await.with_context(unfit)?;
    let playback = Playback::with_settings(recording.clone(), grant.manifest, module.digest(), &settings)
        .with_context(unfit)?;
    let mut objects = Objects::default();
    args.files.iter().try_for_each(|path| objects.read(path))?;
    let gateway = args.calls.gateway(&objects, recording.key.namespace.as_deref().unwrap_or("default"));
    let pass = playback.pass().map(|pass| gateway.attach(pass));
    let decision = OptionFuture::from(pass.map(|pass| Decision::make(&module, pass))).await;
    let (comparison, preview) =
        (playback.compare(decision.as_ref()), decision.as_ref().map(|it| Preview::of(it, &it.predict())));

    let (recorded, manifest) = (&recording.module, module.manifest());
    match args.output {
        Some(format) => {
            let mut all = json!(comparison);
            all["recorded"] = json!(recorded);
            all["replayed"] =
                json!({"name": manifest.name, "version": manifest.version, "digest": module.digest()});
            all["pass"] = json!(preview);
            output::value(format, &all)?;
        }
        None => {
            let mut view = PlanView::default();
            view.note(&format!("Recorded with {} {} ({})", recorded.name, recorded.version, recorded.digest));
            if module.digest() != recorded.digest {
                view.note(&format!(
                    "Replayed with {} {} ({})",
                    manifest.name,
                    manifest.version,
                    module.digest()
                ));
            }
            args.settings
                .iter()
                .for_each(|file| view.note(&format!("Replayed with the settings in {}", file.display())));
            view.replay(preview.as_ref(), &comparison);
            output::print(&view.take_for_stdout())?;
        }
    }
    ensure!(comparison.result == Likeness::Same, Differs);
    Ok(())
}

async fn embedded(loader: &Loader, file: &Path, recording: &Recording) -> Result<Module> {
    let (file, module) = (file.display(), &recording.module);
    ensure!(
        !loader.registry.requires_signatures(),
        "{file}: a recording has no signature for --cosign-key to check"
    );
    let Some(bytes) = recording.wasm() else {
        let source = module.source.as_ref().map(|source| format!(", from {source}")).unwrap_or_default();
        bail!(
            "{file} does not include its module; give MODULE: {} {} with the digest {}{source}",
            module.name,
            module.version,
            module.digest
        );
    };
    let loaded = loader.sandbox.load(bytes.into()).await.with_context(|| format!("{file}: its module"))?;
    ensure!(
        loaded.digest() == module.digest,
        "{file}: the recording is corrupt: its module is not {}",
        module.digest
    );
    Ok(loaded)
}
