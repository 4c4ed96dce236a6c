//! A leader's background work on the store: making the copies that are missing, and deleting those that nothing needs.

use std::{sync::Arc, time::Duration};

use tenon_api::{Problem, Status, policy_type};
use tenon_engine::Cluster;
use tenon_model::Key;
use tokio_util::task::AbortOnDropHandle;
use tracing::{debug, warn};

use super::{
    context::LoadContext, loader::retry, modules::CHECK_INTERVAL, revision::LONGEST_RETRY, store::Store,
};
use crate::{
    fence::Fence,
    host::Host,
    rules::modules::{KeptModule, kept},
};

/// Each try may pull.
const LONGEST_REPAIR_RETRY: Duration = Duration::from_secs(60);

/// Looks after one policy's copies. Dropping it cancels that.
#[derive(Default)]
pub(crate) struct Upkeep(Option<(Needs, AbortOnDropHandle<()>)>);

#[derive(Clone, PartialEq)]
struct Needs {
    kept: Vec<KeptModule>,
    incoming: Option<String>,
    /// Until the spec's module is known, any copy may be the one that an earlier leader made of it.
    is_spec_loading: bool,
    /// The active module's digest, if it is loaded. While it is not, its loader is already asking the source.
    running: Option<String>,
}

/// How far an upgrade to the spec's revision has come.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum UpgradePhase {
    Idle,
    /// The revision is being loaded or rehearsed for the first time.
    Loading,
    /// It is on trial, or its load has failed and is being retried.
    Pending,
}

impl Upkeep {
    /// Starts over if what the policy needs has changed.
    pub(crate) fn poll(
        &mut self,
        context: &LoadContext,
        status: &Status,
        is_loaded: bool,
        upgrade: UpgradePhase,
    ) {
        context.modules.incoming.lock().take_if(|_| upgrade == UpgradePhase::Idle);
        let needs = Needs {
            kept: kept(status),
            incoming: context.modules.incoming.lock().clone(),
            is_spec_loading: upgrade == UpgradePhase::Loading,
            running: status.active.as_ref().filter(|_| is_loaded).map(|active| active.digest.clone()),
        };
        self.0.take_if(|(before, _)| *before != needs);
        self.0.get_or_insert_with(|| {
            (needs.clone(), AbortOnDropHandle::new(tokio::spawn(look_after(context.clone(), needs))))
        });
    }
}

async fn look_after(context: LoadContext, needs: Needs) {
    let LoadContext { modules, policy, edits, .. } = &context;
    let on_failure = |Problem { message, .. }| {
        warn!(policy, detail = message, "cannot look after the copies of its modules");
        LONGEST_REPAIR_RETRY
    };
    let (running, others): (Vec<_>, Vec<_>) =
        needs.kept.iter().partition(|it| Some(&it.digest) == needs.running.as_ref());
    loop {
        if let Some(running) = running.first() {
            retry(edits, || modules.repair(running), on_failure).await;
        }
        if !needs.is_spec_loading {
            retry(edits, || modules.prune(), on_failure).await;
        }
        for other in others.iter().filter(|_| needs.running.is_some()) {
            // An earlier release kept no copy of the previous revision, whose source may be gone for good.
            if let Err(Problem { message, .. }) = modules.repair(other).await {
                debug!(policy, digest = other.digest, detail = message, "no copy of a module");
            }
        }
        tokio::time::sleep(CHECK_INTERVAL).await;
    }
}

/// Deletes the copies of policies that are gone, whenever this replica leads. That includes those that went while
/// no host ran.
pub(crate) async fn sweep(host: Arc<Host>) {
    let (mut terms, mut changes, fence) = (host.term.subscribe(), host.policies.changes(), Fence::default());
    let names = || host.policies.list().iter().map(|it| it.key().name.to_string()).collect::<Vec<_>>();
    loop {
        fence.set(terms.borrow_and_update().clone());
        let (mut known, mut wait) = (names(), CHECK_INTERVAL);
        if fence.term().is_some()
            && let Err(Problem { message, .. }) = sweep_once(&host, &fence, &known).await
        {
            warn!(detail = message, "cannot delete the modules of deleted policies");
            wait = LONGEST_RETRY;
        }
        let one_is_gone = async {
            while changes.changed().await.is_ok()
                && known.iter().all(|name| host.policies.get(&Key::new(None, name)).is_some())
            {
                known = names();
            }
        };
        tokio::select! {
            _ = terms.changed() => {}
            _ = tokio::time::timeout(wait, one_is_gone) => {}
        }
    }
}

async fn sweep_once(host: &Arc<Host>, fence: &Fence, known: &[String]) -> Result<(), Problem> {
    let store = Store(host.clone());
    for part in store.parts_except(known).await? {
        // The policy may be newer than the cache.
        let policy = host.connection.get(&policy_type(), &Key::new(None, &part.policy)).await;
        if policy.map_err(Problem::api(format!("get the policy {}", part.policy)))?.is_none() {
            store.delete(fence, part).await?;
        }
    }
    Ok(())
}
