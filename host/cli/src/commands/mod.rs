//! One module for each subcommand.

mod build;
mod crds;
mod deploy;
mod dev;
mod diff;
mod explain;
mod init;
mod inspect;
mod new;
mod operator;
mod promote;
mod push;
mod rbac;
mod release;
mod render;
mod replay;
mod rollback;
mod run;
mod status;
mod test;
mod ui;
mod webhooks;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::{advice, input, output};

const COMPLETIONS_EXAMPLES: &str = "Examples:
  source <(tenon completions bash)
  tenon completions fish > ~/.config/fish/completions/tenon.fish";

/// Runs Kubernetes controllers as sandboxed WebAssembly policies.
#[derive(Parser)]
#[command(name = "tenon", version)]
pub(crate) enum Command {
    /// Run modules against a cluster, and swap each when its file changes
    #[command(after_help = run::EXAMPLES)]
    Run(Box<run::Args>),
    /// Run ReconcilePolicy objects. This is what the Helm chart starts
    #[command(after_help = operator::EXAMPLES)]
    Operator(Box<operator::Args>),
    /// Print what a module would do with the objects in some files, with no cluster
    #[command(after_help = render::EXAMPLES)]
    Render(render::Args),
    /// Run declarative test cases against a module, with no cluster
    #[command(after_help = test::EXAMPLES)]
    Test(test::Args),
    /// Show what a module would change in a live cluster, with only the right to read
    #[command(after_help = diff::EXAMPLES)]
    Diff(Box<diff::Args>),
    /// Start a project with a small working policy, its CRD, an example and tests
    #[command(after_help = new::EXAMPLES)]
    New(new::Args),
    /// Make a project of a controller-runtime operator or of Metacontroller's hooks, changing none of its source
    #[command(after_help = init::EXAMPLES)]
    Init(init::Args),
    /// Compile a project to a component, check that it loads, and print its path
    #[command(after_help = build::EXAMPLES)]
    Build(build::Args),
    /// Run a project on a local control plane, and rebuild and swap it on save
    #[command(after_help = dev::EXAMPLES)]
    Dev(Box<dev::Args>),
    /// Print the CustomResourceDefinitions that a module ships, or Tenon's own
    #[command(after_help = crds::EXAMPLES)]
    Crds(crds::Args),
    /// Print a module's manifest: what it reconciles and everything it may touch
    #[command(after_help = inspect::EXAMPLES)]
    Inspect(inspect::Args),
    /// Check a module, store it in an OCI registry, and print its reference by digest
    #[command(after_help = push::EXAMPLES)]
    Push(push::Args),
    /// Print a ServiceAccount with the least roles and bindings that a module needs
    #[command(after_help = rbac::EXAMPLES)]
    Rbac(rbac::Args),
    /// Print the Service, configurations and rights that lead the API server to a module's webhooks
    #[command(after_help = webhooks::EXAMPLES)]
    Webhooks(webhooks::Args),
    /// Create or change a ReconcilePolicy for a module, and wait until it runs
    #[command(after_help = deploy::EXAMPLES)]
    Deploy(Box<deploy::Args>),
    /// Show how all policies are doing, or one in detail
    #[command(after_help = status::EXAMPLES)]
    Status(status::Args),
    /// Serve a console on this machine, to see the policies, review an upgrade and approve it
    #[command(after_help = ui::EXAMPLES)]
    Ui(Box<ui::Args>),
    /// Strip a policy's finalizers from objects, with no host
    #[command(after_help = release::EXAMPLES)]
    Release(release::Args),
    /// Approve a policy's candidate, so that it replaces the active revision
    #[command(after_help = promote::EXAMPLES)]
    Promote(promote::Args),
    /// Give a policy an earlier revision again
    #[command(after_help = rollback::EXAMPLES)]
    Rollback(rollback::Args),
    /// Show an object's last passes: what woke them, and what they read, called and wrote
    #[command(after_help = explain::EXAMPLES)]
    Explain(explain::Args),
    /// Run a recorded pass again offline, with the same module or another, and compare the plans
    #[command(after_help = replay::EXAMPLES)]
    Replay(replay::Args),
    /// Print a shell's completion script
    #[command(after_help = COMPLETIONS_EXAMPLES)]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the command that the process's arguments name.
pub(crate) fn run() -> ExitCode {
    // The sandbox starts this in a child process, and quotes its error. Help and completions leave it out.
    if std::env::args_os().nth(1).is_some_and(|argument| argument == input::COMPILE) {
        let compiled = tenon_sandbox::compile_stdio().map_err(output::say);
        return compiled.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    match Command::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<output::Differs>() => ExitCode::from(1),
        Err(error) => {
            output::say(format!("error: {}", advice::describe(&error)));
            ExitCode::from(2)
        }
    }
}

impl Command {
    fn run(self) -> Result<()> {
        match self {
            Self::Run(args) => block_on(run::run(*args)),
            Self::Operator(args) => block_on(operator::run(*args)),
            Self::Render(args) => block_on(render::run(args)),
            Self::Test(args) => block_on(test::run(args)),
            Self::Diff(args) => block_on(diff::run(*args)),
            Self::New(args) => new::run(&args),
            Self::Init(args) => block_on(init::run(args)),
            Self::Build(args) => block_on(build::run(args)),
            Self::Dev(args) => block_on(dev::run(*args)),
            Self::Crds(args) => block_on(crds::run(args)),
            Self::Inspect(args) => block_on(inspect::run(args)),
            Self::Push(args) => block_on(push::run(args)),
            Self::Rbac(args) => block_on(rbac::run(args)),
            Self::Webhooks(args) => block_on(webhooks::run(args)),
            Self::Deploy(args) => block_on(deploy::run(*args)),
            Self::Status(args) => block_on(status::run(args)),
            Self::Ui(args) => block_on(ui::run(*args)),
            Self::Release(args) => block_on(release::run(args)),
            Self::Promote(args) => block_on(promote::run(args)),
            Self::Rollback(args) => block_on(rollback::run(args)),
            Self::Explain(args) => block_on(explain::run(args)),
            Self::Replay(args) => block_on(replay::run(args)),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "tenon", &mut script);
                output::print(&String::from_utf8_lossy(&script))
            }
        }
    }
}

fn block_on(command: impl Future<Output = Result<()>>) -> Result<()> {
    // Passes that write nothing never wait. With Tokio's default, dozens of them would run before a socket is read.
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().event_interval(4).build()?;
    let result = runtime.block_on(command);
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    result
}
