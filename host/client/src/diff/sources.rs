//! What every policy's diff draws on, and getting from there the module that a spec names and the one that runs now.

use tenon_api::{
    HostNamespace, IMAGE_ANNOTATION, ModuleConfigMaps, ModulePartSpec, ModuleSource, Problem, Reason,
    Revision, packed,
};
use tenon_model::Object;
use tenon_registry::Reference;
use tenon_sandbox::Module;

use super::{error::Error, files::Files, request::Request, roles::RoleChange, subject::Subject};
use crate::{
    client::Client,
    module::{self, Loader, Source},
};

pub(super) struct Sources<'a> {
    pub(super) client: &'a Client,
    pub(super) loader: &'a Loader,
    pub(super) request: &'a Request,
    pub(super) files: &'a Files,
    pub(super) roles: &'a RoleChange,
}

fn registry(source: &ModuleSource) -> Option<String> {
    Some(source.oci.as_ref()?.reference.parse::<Reference>().ok()?.registry().into())
}

impl Sources<'_> {
    /// The module that the policy would run.
    pub(super) async fn next(&self, subject: &Subject<'_>) -> Result<Module, Error> {
        if let Some(module) = &self.request.module {
            return Ok(module.clone());
        }
        let source = subject.spec.as_ref().map(|spec| spec.definition.module.clone()).unwrap_or_default();
        let live = subject.live.as_ref().and_then(|live| Some((live, live.spec().ok()?.definition.module)));
        // The host resolves a source only when it changes. Its own files change with its image.
        let image = |policy: &Object| {
            policy.field::<String>(&format!("/metadata/annotations/{}", IMAGE_ANNOTATION.replace('/', "~1")))
        };
        if let Some((live, _)) = live.as_ref().filter(|(_, now)| *now == source)
            && (source.file.is_none()
                || (self.request.module_dir.is_none()
                    && subject.document.is_none_or(|it| image(&it.object) == image(&live.object))))
            && let Some(revision) =
                live.status.revisions().find(|it| it.generation == live.object.generation())
        {
            return self.recorded(subject, revision).await;
        }
        let is_chosen = |registry: &String| {
            self.loader.registry.is_restricted()
                || live.as_ref().and_then(|(_, now)| self::registry(now)).as_ref() == Some(registry)
        };
        if let Some(registry) = registry(&source).filter(|registry| !is_chosen(registry)) {
            return Err(Error::OtherRegistry { policy: subject.name.clone(), registry });
        }
        self.fetch(subject, &source).await
    }

    /// A revision's module: the host's copy, or else what its source holds if that is still the same.
    pub(super) async fn recorded(&self, subject: &Subject<'_>, revision: &Revision) -> Result<Module, Error> {
        let home = HostNamespace { connection: &self.client.connection, namespace: self.home(subject) };
        let copy = ModulePartSpec::read(home, &subject.name, &revision.digest).await;
        let module = match copy.as_ref().ok().and_then(|parts| ModulePartSpec::join(parts.as_ref()?).ok()) {
            Some(bytes) => self.compile(format!("the host's copy of {}", revision.revision), bytes).await?,
            None => match (self.fetch(subject, &revision.definition.module).await, copy) {
                (Err(_), Err(problem)) => {
                    return Err(Error::InvalidPolicy { policy: subject.name.clone(), problem });
                }
                (module, _) => module?,
            },
        };
        if module.digest() == revision.digest {
            return Ok(module);
        }
        let message = format!("the module of the revision {} is no longer where it was", revision.revision);
        Err(Error::InvalidPolicy {
            policy: subject.name.clone(),
            problem: Problem::new(Reason::ModuleNotFound, message),
        })
    }

    fn home<'a>(&'a self, subject: &'a Subject<'_>) -> &'a str {
        subject.home.as_deref().unwrap_or(&self.client.namespace)
    }

    async fn fetch(&self, subject: &Subject<'_>, source: &ModuleSource) -> Result<Module, Error> {
        let invalid = |reason, message: String| subject.invalid(Problem::new(reason, message));
        match source {
            ModuleSource { oci: Some(oci), config_map: None, file: None } => {
                let reference = oci
                    .reference
                    .parse()
                    .map_err(|it| invalid(Reason::InvalidSpec, format!("spec.module.oci.ref: {it}")))?;
                Ok(self.loader.load(&Source::Oci(reference)).await?)
            }
            ModuleSource { config_map: Some(source), oci: None, file: None } => {
                let place = format!("the ConfigMap {}", source.name);
                if self.loader.registry.requires_signatures() {
                    return Err(invalid(
                        Reason::ModuleUnsigned,
                        format!("{place} has no signature for --cosign-key to check"),
                    ));
                }
                let home =
                    HostNamespace { connection: &self.client.connection, namespace: self.home(subject) };
                let planned = self.files.of_kind("", "ConfigMap").map(|(_, it)| it.object.clone());
                let planned: Vec<_> = planned
                    .filter(|it| {
                        subject.home.is_none() || it.key().namespace.as_deref() == Some(home.namespace)
                    })
                    .collect();
                let joined =
                    ModuleConfigMaps::read(home, source, &planned).await.map_err(|it| subject.invalid(it))?;
                let bytes = packed::unpack(joined)
                    .map_err(|it| invalid(Reason::ModuleInvalid, format!("cannot unzip {place}: {it}")))?;
                self.compile(place, bytes).await
            }
            ModuleSource { file: Some(file), oci: None, config_map: None } => {
                let Some(dir) = &self.request.module_dir else {
                    return Err(Error::HostFile { policy: subject.name.clone(), path: file.path.clone() });
                };
                let path = file.within(dir).map_err(|problem| subject.invalid(problem))?;
                Ok(self.loader.load(&Source::File(path)).await?)
            }
            _ => Err(invalid(
                Reason::InvalidSpec,
                "spec.module must have exactly one of oci, configMap and file".into(),
            )),
        }
    }

    async fn compile(&self, module: String, bytes: Vec<u8>) -> Result<Module, Error> {
        let compiled = self.loader.sandbox.load(bytes).await;
        Ok(compiled.map_err(|error| module::Error::Compile { module, error: error.into() })?)
    }
}
