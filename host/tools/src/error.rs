use std::{
    fmt, io,
    path::{Path, PathBuf},
    process::ExitStatus,
};

use crate::{Tool, WASM_TARGET, tool::Origin};

/// Why a tool could not be provided. An installation that failed can be tried again.
#[derive(Debug)]
pub enum Error {
    /// The tool is missing, and so is everything that could install it.
    NoInstaller(Tool),
    /// No Rust toolchain has the Wasm target, and nothing could install one.
    NoWasmTarget,
    /// The user has no home directory to hold the cache.
    NoCache(Tool),
    /// The installer reported a failure.
    Install {
        /// What was being installed.
        tool: Tool,
        /// The program that failed.
        installer: PathBuf,
        /// How it ended.
        status: ExitStatus,
        /// All that it printed.
        output: String,
    },
    /// The packages were installed, and the program is not among their files.
    NotInPackage(Tool),
    /// A file could not be written, or the installer could not be run.
    Io {
        /// The file or program.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoInstaller(Tool { program, packages, origin: Origin::Debian, .. }) => write!(
                f,
                "{program} is not on PATH, and there are no apt-get and dpkg-deb to fetch it with: install \
                 Debian's {} package, or put your system's build on PATH as {program}",
                packages.join(" ")
            ),
            Self::NoInstaller(Tool { program, packages, .. }) => write!(
                f,
                "{program} is not in KUBEBUILDER_ASSETS or on PATH: put it in one of them, or install \
                 micromamba, mamba or conda so that {} can be installed from conda-forge",
                packages.join(" ")
            ),
            Self::NoWasmTarget => write!(
                f,
                "rustc has no {WASM_TARGET} target: run `rustup target add {WASM_TARGET}`, set RUSTC to a \
                 compiler that has it, or install micromamba, mamba or conda so that one can be installed \
                 from conda-forge"
            ),
            Self::NoCache(tool) => {
                write!(f, "cannot install {}: there is no home directory; set HOME", tool.program)
            }
            Self::Install { tool, installer, status, output } => write!(
                f,
                "{} could not install {} from {} ({status}); it printed:\n{output}",
                installer.display(),
                tool.packages.join(" "),
                tool.origin.name()
            ),
            Self::NotInPackage(Tool { program, packages, .. }) => {
                write!(f, "{} was installed but has no bin/{program}", packages.join(" "))
            }
            Self::Io { path, .. } => write!(f, "cannot use {} to install a tool", path.display()),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self {
            Self::Io { source, .. } => Some(source),
            _ => None,
        }
    }
}
