//! Getting a module's bytes from where a spec says.

use std::path::PathBuf;

use tenon_api::{
    ConfigMapSource, FileSource, ModuleConfigMaps, ModuleSource, OciSource, Problem, Reason, packed,
};
use tenon_registry::{Credentials, ErrorKind, Memory, Reference, digest_of};

use crate::host::Host;

/// A module's bytes.
pub(super) struct Fetched {
    pub(super) bytes: Vec<u8>,
    /// What shows that they were signed, if that was checked.
    pub(super) proof: Option<String>,
}

impl Fetched {
    /// Fails unless it has this digest.
    pub(super) fn only(self, digest: &str) -> Result<Self, Problem> {
        if digest_of(&self.bytes) == digest {
            return Ok(self);
        }
        let message = format!("the source no longer holds {digest}, and the host has no copy of it");
        Err(Problem::new(Reason::ModuleNotFound, message))
    }
}

/// Whether the host's flags admit modules from this source, and so copies of them. `has_run` says that the module is
/// the active or the previous revision's.
pub(super) fn check_allowed(host: &Host, source: &ModuleSource, has_run: bool) -> Result<(), Problem> {
    let registry = &host.config.registry;
    match source {
        ModuleSource { oci: Some(oci), .. } => registry.check_allowed(&reference(oci)?).map_err(pull_problem),
        ModuleSource { config_map: Some(ConfigMapSource { name, .. }), .. } => {
            let place = format!("the ConfigMap {}/{name}", host.namespace);
            if registry.requires_signatures() {
                let message =
                    format!("this host runs only signed modules, and {place} can carry no signature");
                Err(Problem::new(Reason::ModuleUnsigned, message))
            } else if registry.is_restricted() && !has_run {
                let message = format!(
                    "this host has --allow-registry, so it takes no new module from {place}; push it to an allowed registry"
                );
                Err(Problem::new(Reason::ModuleNotAllowed, message))
            } else {
                Ok(())
            }
        }
        ModuleSource { file: Some(file), .. } => locate(host, file).map(drop),
        _ => Ok(()),
    }
}

/// The module, and its source with any tag resolved. The source must have passed [`check_allowed`].
pub(super) async fn fetch(
    host: &Host,
    source: &ModuleSource,
    memory: &Memory,
) -> Result<(Fetched, ModuleSource), Problem> {
    let mut pinned = source.clone();
    let fetched = match &mut pinned {
        ModuleSource { oci: Some(oci), .. } => pull(host, oci, memory).await?,
        ModuleSource { config_map: Some(source), .. } => config_map(host, source).await?,
        ModuleSource { file: Some(source), .. } => file(host, source).await?,
        _ => {
            return Err(Problem::new(
                Reason::InvalidSpec,
                "spec.module names no source that this host knows",
            ));
        }
    };
    Ok((fetched, pinned))
}

fn reference(source: &OciSource) -> Result<Reference, Problem> {
    let parsed = source.reference.parse::<Reference>();
    parsed.map_err(|error| Problem::new(Reason::InvalidSpec, format!("spec.module.oci.ref: {error}")))
}

fn pull_problem(error: tenon_registry::Error) -> Problem {
    let reason = match error.kind() {
        ErrorKind::NotFound => Reason::ModuleNotFound,
        ErrorKind::Unreachable => Reason::ModuleUnreachable,
        ErrorKind::Invalid => Reason::ModuleInvalid,
        ErrorKind::NotAllowed => Reason::ModuleNotAllowed,
        ErrorKind::Unsigned => Reason::ModuleUnsigned,
    };
    Problem::new(reason, error)
}

async fn pull(host: &Host, source: &mut OciSource, memory: &Memory) -> Result<Fetched, Problem> {
    let (reference, mut credentials) = (reference(source)?, Credentials::default());
    if let Some(name) = &source.pull_secret {
        let [config] = host.namespace().secret(name, [".dockerconfigjson"]).await?;
        credentials = Credentials::from_docker_config(&config)
            .map_err(|error| Problem::new(Reason::SecretUnusable, format!("the Secret {name}: {error}")))?;
    }
    let pulled =
        host.config.registry.pull_with(memory, &reference, &credentials).await.map_err(pull_problem)?;
    source.reference = pulled.pinned.to_string();
    Ok(Fetched { bytes: pulled.bytes, proof: pulled.proof })
}

async fn config_map(host: &Host, source: &ConfigMapSource) -> Result<Fetched, Problem> {
    let joined = ModuleConfigMaps::read(host.namespace(), source, &[]).await?;
    let what = format!("the ConfigMap {}/{}: cannot unzip {}", host.namespace, source.name, source.key);
    let invalid = move |error| Problem::new(Reason::ModuleInvalid, format!("{what}: {error}"));
    blocking(move || Ok(Fetched { bytes: packed::unpack(joined).map_err(invalid)?, proof: None })).await
}

async fn file(host: &Host, source: &FileSource) -> Result<Fetched, Problem> {
    let path = locate(host, source)?;
    blocking(move || match std::fs::File::open(&path).and_then(packed::read_bounded) {
        Ok(bytes) => Ok(Fetched { bytes, proof: None }),
        Err(error) => {
            Err(Problem::new(Reason::ModuleNotFound, format!("cannot read {}: {error}", path.display())))
        }
    })
    .await
}

pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Problem::new(Reason::ModuleUnreachable, error))?
}

fn locate(host: &Host, source: &FileSource) -> Result<PathBuf, Problem> {
    let dir = host.config.module_dir.as_deref();
    source.within(dir.ok_or_else(|| Problem::new(Reason::ModuleNotAllowed, "this host has no --module-dir"))?)
}
