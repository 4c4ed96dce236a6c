//! From sources to a module that is known to load.

use std::{
    fs::{self, Permissions},
    io::{self, Write},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use anyhow::{Context, Result, anyhow};
use tenon_sandbox::{Module, Sandbox};

use crate::Project;

/// The result of a build.
pub struct Built {
    /// The component, as it is in [`Project::module_path`].
    pub bytes: Vec<u8>,
    /// The same, loaded.
    pub module: Module,
}

impl Project {
    /// Compiles the policy, loads it, and only then replaces [`module_path`](Self::module_path).
    ///
    /// The toolchain writes to standard error. Dropping the future stops it.
    pub async fn build(&self, sandbox: &Sandbox) -> Result<Built> {
        self.unpack_sdk()?;
        let bytes = match &self.hooks {
            Some(hooks) => hooks.compile(self).await?,
            None => self.language().compile(self).await?,
        };
        let loaded = sandbox.load(bytes.clone()).await;
        let module =
            loaded.map_err(|error| anyhow!("{} compiles, but does not load: {error}", self.name()))?;
        if let Some(hooks) = &self.hooks {
            module.configure(&serde_json::json!({})).await.with_context(|| hooks.manifest.clone())?;
        }
        replace_file(&self.module_path(), &bytes)?;
        Ok(Built { bytes, module })
    }
}

/// Replaces a file in one step, so that no reader sees a part of it. One that would not change is left alone.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    let replace = || -> io::Result<()> {
        let dir = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(dir)?;
        let mut file =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(dir)?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    };
    replace().with_context(|| format!("cannot write {}", path.display()))
}
