//! `tenon diff`: one rehearsed pass over every live object.

mod egress;
mod report;
mod sweep;
mod terms;

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, anyhow, ensure};
use tenon_cluster::Connection;
use tenon_engine::{Cache, Cluster, Revision, Spec};

use self::{egress::Guarded, sweep::Sweep, terms::Terms};
use super::{connect::Kubeconfig, names::label, outside::Outside, registry::RegistryFlags};
use crate::{
    input::{self, Source},
    output::{self, Differs, Format},
};

pub(crate) const EXAMPLES: &str = "Examples:
  tenon diff widget.wasm -n shop
  tenon diff oci://example.com/policies/nifi:1.3 --name nifi -n tenon-system --in data -o json

Exit status: 0 for no change, 1 for changes or an inconclusive pass, 2 for an error or a failed pass.";

/// Passes at once, unless the policy allows fewer.
const WIDTH: usize = 16;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A .wasm file or an oci:// reference
    #[arg(value_name = "MODULE")]
    module: Source,
    /// Act as this ReconcilePolicy, with its namespaces, controllers, settings and limits
    #[arg(long, value_name = "POLICY", value_parser = label)]
    name: Option<String>,
    /// A YAML or JSON file of settings, in place of the policy's
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// Look only at the objects in this namespace; repeatable [default: the policy's, or all]
    #[arg(long = "in", value_name = "NAMESPACE", value_parser = label)]
    works_in: Vec<String>,
    /// Without --name, the same as --in. With it, the host's namespace as for `tenon deploy`, which narrows nothing
    #[arg(short, long = "namespace", value_name = "NAMESPACE")]
    namespaces: Vec<String>,
    /// Print data instead of a plan
    #[arg(short, long, value_enum, value_name = "FORMAT")]
    output: Option<Format>,
    #[command(flatten)]
    kubeconfig: Kubeconfig,
    #[command(flatten)]
    registries: RegistryFlags,
    #[command(flatten)]
    outside: Outside,
    /// Also send the reads that the policy's egress rules allow: from this machine, with Secrets read as you
    #[arg(long, requires = "name", help_heading = "Beyond the cluster")]
    allow_policy_egress: bool,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let settings = args.settings.as_deref().map(input::settings).transpose()?;
    let module = args.module.load(&input::sandbox()?, &args.registries.registry()?).await?;
    let (own, members) = (args.kubeconfig.connection().await?, args.outside.members().await?);
    own.check().await?;

    let terms = Terms::find(&own, args.name.as_deref(), &module).await?;
    let origin =
        args.settings.as_ref().map_or_else(|| args.module.to_string(), |it| it.display().to_string());
    let mut works_in = args.works_in;
    if args.name.is_none() {
        works_in.extend(args.namespaces);
    }
    let grant = terms.grant(&module, settings, &works_in, &members, &origin)?;
    let cluster: Arc<dyn Cluster> = Arc::new(own.clone());
    let egress = Arc::new(Guarded::new(
        args.outside.egress(cluster.clone()),
        args.outside.egress_by(terms.egress_rules()?, cluster.clone()),
        args.allow_policy_egress,
    ));
    let spec = Spec {
        dry_run: true,
        limits: terms.limits()?,
        members: members.iter().map(|(name, it)| (name.clone(), Arc::new(it.clone()) as _)).collect(),
        egress: Some(egress.clone()),
        ..Spec::new(module, grant, cluster)
    };

    let cache = Arc::new(Cache::default());
    let progress = sweep::progress();
    let revision = Arc::new(prepare(&cache, spec, &own).await?);
    let sweep = Arc::new(Sweep { revision: revision.clone(), own: own.clone(), members });
    let findings = sweep.run(terms.concurrency().unwrap_or(WIDTH).clamp(1, WIDTH), progress).await?;

    report::print(args.output, revision.spec(), &findings)?;
    if egress.has_held_back() {
        output::hint(&format!(
            "no call was sent under the egress rules of {}, which allow {}. To send its reads from this machine, \
             with Secrets read as you, add --allow-policy-egress",
            terms.name,
            terms.egress_hosts()
        ));
    } else if egress.has_denied() {
        output::hint("no rule allows some of the policy's calls. To send its reads, add --allow URL");
    }
    if args.name.is_none()
        && let Some(name) = terms.likely_policy(&own, &findings.other_appliers).await
    {
        output::hint(&format!(
            "these objects seem to belong to the ReconcilePolicy {name}: add --name {name}"
        ));
    }
    findings.summary.ensure_none_failed()?;
    let passes = &findings.summary.passes;
    ensure!(passes.changed + passes.inconclusive == 0, Differs);
    Ok(())
}

/// A host would wait for a missing kind or right. This gives up at the first.
async fn prepare(cache: &Arc<Cache>, spec: Spec, own: &Connection) -> Result<Revision> {
    let is_everywhere = spec.grant.namespaces.is_empty();
    Revision::try_prepare(cache, spec).await.map_err(|reason| {
        if is_everywhere && own.take_refusal() {
            anyhow!("{reason} (to look at one namespace only, add --in)")
        } else {
            anyhow!(reason)
        }
    })
}
