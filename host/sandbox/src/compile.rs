//! Compiling in a child process, which gives its memory back and can be killed.

use std::{
    borrow::Cow,
    ffi::OsString,
    io::{Read, Write},
    os::unix::process::ExitStatusExt,
    process::Stdio,
};

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::{io::AsyncWriteExt, process::Command};
use wasmparser::{CanonicalFunction, Parser, Payload, Validator, WasmFeatures};
use wit_component::ComponentEncoder;

use crate::{Error, MAX_MODULE_BYTES, engine::Layout, fault::one_line};

/// The largest real modules take a minute or two. CPU time is counted, so that a throttled host still loads them.
const CPU_SECONDS: u64 = 600;

/// Set for the child when its parent runs without a pool.
const ON_DEMAND: &str = "TENON_COMPILE_ON_DEMAND";

/// The compiler's side of [`Config::compiler`](crate::Config::compiler): reads a module from standard
/// input and writes native code to standard output.
///
/// On an error the process must print it to standard error and exit with a failure.
pub fn compile_stdio() -> Result<(), Error> {
    let layout = if std::env::var_os(ON_DEMAND).is_some() { Layout::OnDemand } else { Layout::Pooled };
    let Rlimit { current, maximum } = getrlimit(Resource::Cpu);
    let current = Some(current.map_or(CPU_SECONDS, |seconds| seconds.min(CPU_SECONDS)));
    let limited = setrlimit(Resource::Cpu, Rlimit { current, maximum });
    limited.map_err(|error| Error::Compiler(format!("limiting its CPU time: {error}")))?;
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(MAX_MODULE_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|error| Error::Compiler(format!("reading standard input: {error}")))?;
    check_header(&bytes)?;
    let component = componentize(&bytes)?;
    let engine = layout.compiler().map_err(|error| Error::Runtime(one_line(error)))?;
    let code = engine.precompile_component(&component).map_err(|error| Error::Invalid(one_line(error)))?;
    let mut stdout = std::io::stdout().lock();
    let written = stdout.write_all(&code).and_then(|()| stdout.flush());
    written.map_err(|error| Error::Compiler(format!("writing standard output: {error}")))
}

/// Refuses what is not worth starting a process for.
pub(crate) fn check_header(bytes: &[u8]) -> Result<(), Error> {
    if bytes.len() > MAX_MODULE_BYTES {
        return Err(Error::TooLarge);
    }
    if bytes.starts_with(b"\0asm") { Ok(()) } else { Err(Error::NotWasm) }
}

fn componentize(bytes: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
    let invalid = |error| Error::Invalid(one_line(error));
    // Validating first tells a damaged module from a sound one of another world.
    Validator::new_with_features(WasmFeatures::all()).validate_all(bytes).map_err(invalid)?;
    let makes_handles = |function| matches!(function, Ok(CanonicalFunction::ResourceNew { .. }));
    let mut has_wit = false;
    for payload in Parser::new(0).parse_all(bytes) {
        match payload.map_err(invalid)? {
            Payload::CustomSection(section) => has_wit |= section.name().starts_with("component-type"),
            // Handles to a guest's own resources live in host memory, where no limit counts them.
            Payload::ComponentCanonicalSection(section) if section.clone().into_iter().any(makes_handles) => {
                return Err(Error::WrongWorld("it defines resources of its own".into()));
            }
            _ => {}
        }
    }
    if Parser::is_component(bytes) {
        return Ok(bytes.into());
    }
    if !has_wit {
        let problem = "it is a core module with no embedded WIT, so it has no export tenon:policy/reconciler";
        return Err(Error::WrongWorld(problem.into()));
    }
    let encoded = ComponentEncoder::default().module(bytes).and_then(|mut encoder| encoder.encode());
    let component = encoded.map_err(|error| Error::WrongWorld(one_line(error)))?;
    componentize(&component)?;
    Ok(component.into())
}

/// Runs `compiler` on a module. Dropping the future kills the process.
pub(crate) async fn in_child(compiler: &[OsString], layout: Layout, bytes: &[u8]) -> Result<Vec<u8>, Error> {
    let (program, arguments) =
        compiler.split_first().ok_or_else(|| Error::Compiler("no compiler is configured".into()))?;
    let failed = |error| Error::Compiler(format!("running {}: {error}", program.display()));
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    match layout {
        Layout::Pooled => command.env_remove(ON_DEMAND),
        Layout::OnDemand => command.env(ON_DEMAND, "1"),
    };
    let mut child = command.kill_on_drop(true).spawn().map_err(failed)?;
    let stdin = child.stdin.take();
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A child that stops reading has failed, and its own words say more than a broken pipe.
            let _ = stdin.write_all(bytes).await;
        }
    };
    let output = tokio::join!(feed, child.wait_with_output()).1.map_err(failed)?;
    if output.status.signal() == Some(Signal::XCPU.as_raw()) {
        return Err(Error::Compiler(format!("it took more than {CPU_SECONDS} seconds of CPU time")));
    }
    if output.status.success() {
        return Ok(output.stdout);
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    Err(Error::printed(&stderr).unwrap_or_else(|| {
        Error::Compiler(one_line(format_args!("the compiler ended with {} {stderr}", output.status)))
    }))
}
