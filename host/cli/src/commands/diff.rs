//! `tenon diff`: what a module, or a change in Git, would do to the cluster.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use tenon_client::{
    diff::{self, Blocked, Diff, Progress, Request, Review, RolloutOutcome},
    module::Source,
};
use tenon_offline::Objects;
use tenon_views::PlanView;

use crate::{
    flags::{Kubeconfig, OutsideFlags, RegistryFlags, names::label},
    input,
    output::{self, Differs, Format},
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon diff widget.wasm -n shop
  tenon diff oci://example.com/policies/nifi:1.3 --name nifi -n tenon-system --in data -o json
  tenon diff -f policy.yaml -f webapp.yaml --assume-ready
  kustomize build deploy | tenon diff -f - -n tenon-system -o markdown

Exit status: 0 for no change, 1 for changes or an inconclusive result, 2 for an error, a failure or a policy that would not start.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A .wasm file or an oci:// reference [default: what the policy names]
    #[arg(value_name = "MODULE", required_unless_present_any = ["files", "name"])]
    module: Option<Source>,
    /// Policies and other objects that are to be applied: a file, a folder, or - for standard input; repeatable
    #[arg(short, long = "filename", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Act as this ReconcilePolicy, with its namespaces, controllers, settings and limits
    #[arg(long, value_name = "POLICY", value_parser = label)]
    name: Option<String>,
    /// A YAML or JSON file of settings, in place of the policy's
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Look only at the objects in this namespace; repeatable [default: the policy's, or all]
    #[arg(long = "in", value_name = "NAMESPACE", value_parser = label)]
    works_in: Vec<String>,
    /// For a module alone, the same as --in. Otherwise the namespace of the host, and of objects that name none
    #[arg(short, long = "namespace", value_name = "NAMESPACE", value_parser = label)]
    namespaces: Vec<String>,
    /// Go on as if workloads became ready and Jobs succeeded
    #[arg(long)]
    assume_ready: bool,
    /// A folder with the modules that the host would have in its own --module-dir
    #[arg(long, value_name = "DIR")]
    module_dir: Option<PathBuf>,
    /// Make the dry runs as a ServiceAccount that only the files name, and not as you
    #[arg(long, requires = "files")]
    allow_policy_account: bool,
    /// Print data, or a comment for a pull request
    #[arg(short, long, value_enum, value_name = "FORMAT")]
    output: Option<Output>,
    #[command(flatten)]
    kubeconfig: Kubeconfig,
    #[command(flatten)]
    registries: RegistryFlags,
    #[command(flatten)]
    outside: OutsideFlags,
    /// Also send the reads that the policy's egress rules allow: from this machine, with Secrets read as you
    #[arg(long, help_heading = "Beyond the cluster")]
    allow_policy_egress: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Yaml,
    Json,
    Markdown,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let piped = args.files.iter().chain(&args.settings).filter(|path| path.as_os_str() == "-");
    ensure!(piped.count() <= 1, "standard input can be read only once");
    let mut objects = Objects::default();
    args.files.iter().try_for_each(|path| objects.read(path))?;
    let (files, loader) = (objects.into_vec(), args.registries.loader()?);
    // A command that failed earlier in a pipe must not pass for a change that does nothing.
    ensure!(args.files.is_empty() || !files.is_empty(), "the files hold no objects");
    let has_policy = args.name.is_some()
        || args.module.is_none()
        || files.iter().any(|(_, it)| it["kind"] == "ReconcilePolicy");
    let is_single = args.module.is_some() || args.files.is_empty();
    let request = Request {
        settings: args.settings.as_deref().map(input::named_settings).transpose()?,
        module: match &args.module {
            Some(source) => Some(loader.load(source).await?),
            None => None,
        },
        files,
        policy: args.name,
        namespace: args.namespaces.last().cloned(),
        namespaces: if has_policy { args.works_in } else { [args.works_in, args.namespaces].concat() },
        module_dir: args.module_dir,
        assume_ready: args.assume_ready,
        allow_policy_egress: args.allow_policy_egress,
        allow_policy_account: args.allow_policy_account,
        ..args.outside.diff_request().await?
    };
    let client = args.kubeconfig.client(None).await?;
    let review = diff::run(&client, &loader, &request, progress_bar()?).await?;
    let data = |format| match &review.policies[..] {
        [diff] if is_single => output::value(format, diff),
        _ => output::value(format, &review),
    };
    match args.output {
        Some(Output::Yaml) => data(Format::Yaml)?,
        Some(Output::Json) => data(Format::Json)?,
        Some(Output::Markdown) => output::print(&tenon_views::diff::markdown(&review))?,
        None => output::print(&PlanView::of(|view| view.review(&review)).take_for_stdout())?,
    }
    review.policies.iter().for_each(|diff| hints(diff, args.assume_ready));
    conclude(&review)
}

/// Draws on standard error, if that is a terminal, until it is dropped.
fn progress_bar() -> Result<impl FnMut(Progress)> {
    let bar =
        ProgressBar::new_spinner().with_message("reading the cluster").with_finish(ProgressFinish::AndClear);
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} passes and their dry runs, {eta} left")?;
    bar.enable_steady_tick(Duration::from_millis(100));
    Ok(move |Progress { done, total }| {
        if done == 0 {
            bar.set_style(style.clone());
        }
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    })
}

fn conclude(Review { policies, unchecked, .. }: &Review) -> Result<()> {
    for diff in policies {
        if diff.rollout.as_ref().is_some_and(|rollout| rollout.outcome == RolloutOutcome::Blocked) {
            bail!("the host would not take the new spec of {}", diff.report.policy);
        }
    }
    let passes = || policies.iter().map(|diff| &diff.report.summary.passes);
    let failed: usize = passes().map(|passes| passes.failed).sum();
    ensure!(failed == 0, "{failed} of the objects would fail");
    let is_rejected =
        policies.iter().flat_map(|diff| &diff.rollout).any(|it| it.outcome == RolloutOutcome::Rejected);
    ensure!(
        !is_rejected
            && unchecked.is_empty()
            && passes().all(|passes| passes.changed + passes.inconclusive == 0),
        Differs
    );
    Ok(())
}

fn hints(diff: &Diff, assumes_ready: bool) {
    let (policy, hosts) = (&diff.report.policy, Vec::from_iter(diff.policy_hosts.iter().cloned()).join(", "));
    for blocked in &diff.blocked_calls {
        output::hint(match blocked {
            Blocked::NeedsPermission => format!(
                "no call was sent under the egress rules of {policy}, which allow {hosts}. To send its reads from \
                 this machine, with Secrets read as you, add --allow-policy-egress"
            ),
            Blocked::NotReadOnly => format!(
                "a POST was withheld, here as in shadow, because the egress rules of {policy} do not say readOnly: true"
            ),
            Blocked::Denied if diff.rollout.is_some() => format!(
                "the egress rules of {policy} deny some of its calls, here as in the cluster. --allow does not \
                 add to them; spec.egress does"
            ),
            Blocked::Denied => {
                "no rule allows some of the policy's calls. To send its reads, add --allow URL, or --allow-read-only URL if its POSTs change nothing".into()
            }
        });
    }
    if !assumes_ready && diff.report.passes.iter().any(|pass| !pass.outlook.waits_for.is_empty()) {
        output::hint(format!("to see what {policy} does once its workloads are ready, add --assume-ready"));
    }
    if let Some(name) = &diff.likely_policy {
        output::hint(format!(
            "these objects seem to belong to the ReconcilePolicy {name}: add --name {name}"
        ));
    }
}
