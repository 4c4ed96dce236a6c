use std::{
    env,
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::PermissionsExt,
    path::{self, Path, PathBuf},
    process::Command,
};

use etcetera::BaseStrategy;

use crate::{
    Error, Tool, debian,
    progress::{Progress, say},
    tool::Origin,
};

const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// Written last. A conda prefix cannot be moved, so it cannot be put in place by a rename.
const COMPLETE: &str = ".tenon-complete";

/// What the last installer printed. It is a file, because an installer that outlived a pipe would be killed.
const LOG: &str = "install.log";

/// The path of `tool`: from `KUBEBUILDER_ASSETS`, `PATH` or the cache, where it is installed if need be.
///
/// Any number of threads and processes may call this at once. An interrupted installation is done again.
pub fn find(tool: Tool) -> Result<PathBuf, Error> {
    Finder::from_env().find(tool)
}

/// [`find`], but always the pinned release in the cache.
pub fn pinned(tool: Tool) -> Result<PathBuf, Error> {
    let finder = Finder::from_env();
    finder.cached(tool).map_or_else(|| finder.install(tool), Ok)
}

/// The places where tools are looked for.
pub(crate) struct Finder {
    pub(crate) assets: Option<PathBuf>,
    pub(crate) path: Vec<PathBuf>,
    pub(crate) cache: Option<PathBuf>,
}

impl Finder {
    pub(crate) fn from_env() -> Self {
        Self {
            assets: env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from),
            path: env::var_os("PATH").map(|path| env::split_paths(&path).collect()).unwrap_or_default(),
            cache: etcetera::choose_base_strategy().ok().map(|base| base.cache_dir().join("tenon/tools")),
        }
    }

    pub(crate) fn find(&self, tool: Tool) -> Result<PathBuf, Error> {
        self.assets
            .iter()
            .chain(&self.path)
            .filter_map(|dir| executable(dir, tool.program))
            .find(|program| is_new_enough(program, tool))
            .or_else(|| self.cached(tool))
            .map_or_else(|| self.install(tool), Ok)
    }

    pub(crate) fn on_path(&self, program: &str) -> Option<PathBuf> {
        self.path.iter().find_map(|dir| executable(dir, program))
    }

    pub(crate) fn cached(&self, tool: Tool) -> Option<PathBuf> {
        let prefix = prefix(self.cache.as_ref()?, tool);
        executable(&prefix.join("bin"), tool.program).filter(|_| prefix.join(COMPLETE).exists())
    }

    pub(crate) fn install(&self, tool: Tool) -> Result<PathBuf, Error> {
        let any_of =
            |names: &[&str]| names.iter().find_map(|name| self.on_path(name)).ok_or(Error::NoInstaller(tool));
        let (installer, dpkg) = match tool.origin {
            Origin::CondaForge => (any_of(&INSTALLERS)?, None),
            Origin::Debian => (any_of(&["apt-get"])?, Some(any_of(&["dpkg-deb"])?)),
        };
        let cache = self.cache.as_ref().ok_or(Error::NoCache(tool))?;
        let lock = lock(cache).map_err(Error::io(cache))?;
        if let Some(installed_meanwhile) = self.cached(tool) {
            return Ok(installed_meanwhile);
        }

        let prefix = prefix(cache, tool);
        if prefix.exists() {
            fs::remove_dir_all(&prefix).map_err(Error::io(&prefix))?;
        }
        let (packages, origin) = (tool.packages.join(" "), tool.origin.name());
        let progress = Progress::start(&format!("installing {packages} from {origin}"));
        let log = cache.join(LOG);
        let run = |command: &mut Command| {
            let installer = PathBuf::from(command.get_program());
            // The installer shares the lock, so the prefix stays guarded if it outlives this process.
            command.stdin(lock.try_clone().map_err(Error::io(cache))?);
            let file = File::create(&log).map_err(Error::io(&log))?;
            command.stdout(file.try_clone().map_err(Error::io(&log))?).stderr(file);
            let status =
                command.spawn().and_then(|child| progress.wait_for(child)).map_err(Error::io(&installer))?;
            if status.success() {
                return Ok(());
            }
            let output = String::from_utf8_lossy(&fs::read(&log).map_err(Error::io(&log))?).trim().into();
            Err(Error::Install { tool, installer, status, output })
        };
        match dpkg {
            Some(dpkg) => debian::unpack(tool, [&installer, &dpkg], &prefix, run)?,
            None => run(Command::new(installer)
                .args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"])
                .arg(&prefix)
                .args(tool.packages))?,
        }
        let program = executable(&prefix.join("bin"), tool.program).ok_or(Error::NotInPackage(tool))?;
        fs::write(prefix.join(COMPLETE), "").map_err(Error::io(&prefix))?;
        Ok(program)
    }
}

/// Says why, if it is not.
fn is_new_enough(program: &Path, tool: Tool) -> bool {
    let Some(oldest @ [major, minor, patch]) = tool.oldest else { return true };
    let is_new_enough = version(program).is_some_and(|version| version >= oldest);
    if !is_new_enough {
        say(&format!("not using {}: it is not {major}.{minor}.{patch} or newer", program.display()));
    }
    is_new_enough
}

/// Reads the first number in the likes of `2.6.2`, `v2.11.2 h1:…` and `GitVersion: v3.0.4`.
fn version(program: &Path) -> Option<[u32; 3]> {
    let output = String::from_utf8(Command::new(program).arg("version").output().ok()?.stdout).ok()?;
    let mut numbers =
        output.trim_start_matches(|c: char| !c.is_ascii_digit()).split(|c: char| !c.is_ascii_digit());
    let mut next = || numbers.next()?.parse().ok();
    Some([next()?, next()?, next()?])
}

fn prefix(cache: &Path, tool: Tool) -> PathBuf {
    cache.join(tool.packages.join("_").replace('=', "-"))
}

fn executable(dir: &Path, program: &str) -> Option<PathBuf> {
    let file = path::absolute(dir).ok()?.join(program);
    let metadata = file.metadata().ok()?;
    (metadata.is_file() && metadata.permissions().mode() & 0o111 != 0).then_some(file)
}

/// One lock covers every prefix, because installations share the installer's package cache.
fn lock(cache: &Path) -> io::Result<File> {
    fs::create_dir_all(cache)?;
    let file = File::options().read(true).append(true).create(true).open(cache.join(".lock"))?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => {
            say(&format!("waiting for another installation in {}", cache.display()));
            file.lock()?;
        }
        Err(TryLockError::Error(error)) => return Err(error),
    }
    Ok(file)
}
