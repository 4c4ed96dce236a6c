//! What all pages draw on.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use futures::{FutureExt, future::join_all};
use tenon_api::{Candidate, Difference};
use tenon_client::{
    Client, Policy,
    explain::{self, Record},
    hosts::Shard,
    objects::{Census, Selected},
};
use tenon_explain::PassHistory;
use tenon_model::Key;
use tokio::{sync::Mutex, time::sleep};

use crate::{
    actions::{Action, Proposal},
    examples::Example,
    feed::Feed,
    memo::{Memo, UNUSED},
    previews::Previews,
};

/// How long an answer is shown before it is asked for again: one that changes, and one that rarely does.
const BRIEFLY: Duration = Duration::from_secs(3);
const A_WHILE: Duration = Duration::from_secs(60);
/// How long a leader gets to explain an object.
const EXPLAINING: Duration = Duration::from_secs(10);

/// By policy, its objects or why they are not known.
pub(crate) type Objects = HashMap<String, Result<Vec<Selected>, String>>;

pub(crate) struct App {
    /// What every path starts with.
    pub(crate) base: String,
    pub(crate) client: Client,
    pub(crate) feed: Feed,
    pub(crate) previews: Previews,
    census: Arc<Mutex<Census>>,
    objects: Memo<Objects>,
    unreachable: Memo<Option<String>>,
    shards: Memo<Vec<Shard>>,
    histories: Memo<Result<PassHistory, explain::Error>>,
    examples: Memo<Result<Option<Example>, explain::Error>>,
    /// A host answers only a few requests at once, and others need it too.
    seeking_example: Arc<Mutex<()>>,
    allowed: Memo<bool>,
}

pub(crate) fn question(
    policy: &str,
    key: &Key,
    controller: Option<&str>,
    record: Option<Record>,
) -> explain::Request {
    explain::Request {
        policy: policy.into(),
        object: key.to_string(),
        controller: controller.map(Into::into),
        shard: None,
        pid: None,
        record,
        timeout: record.is_none().then_some(EXPLAINING),
    }
}

pub(crate) async fn history(client: &Client, policy: &str, key: &Key) -> Result<PassHistory, explain::Error> {
    Ok(question(policy, key, None, None).send(client, || {}, std::future::pending()).await?.history)
}

/// `None` for an error that an outage explains.
fn lasting<T>(answer: Result<T, explain::Error>) -> Option<Result<T, explain::Error>> {
    (!matches!(&answer, Err(explain::Error::Client(error)) if error.is_transient())).then_some(answer)
}

/// Ends the census's watches once no page wants them.
async fn rest_when_unused(census: Weak<Mutex<Census>>) {
    while let Some(census) = sleep(UNUSED).map(|()| census.upgrade()).await {
        census.lock().await.close_if_idle_for(UNUSED);
    }
}

impl App {
    pub(crate) fn new(base: String, client: Client, feed: Feed, previews: Previews) -> Arc<Self> {
        let census = Arc::new(Mutex::new(Census::new(&client)));
        tokio::spawn(rest_when_unused(Arc::downgrade(&census)));
        Arc::new(Self {
            census,
            objects: Memo::new(|_| BRIEFLY / 3),
            unreachable: Memo::new(|_| BRIEFLY),
            shards: Memo::new(|_| BRIEFLY),
            histories: Memo::new(|answer| match answer {
                Err(explain::Error::Client(_)) => A_WHILE,
                _ => BRIEFLY,
            }),
            examples: Memo::new(|answer| if matches!(answer, Ok(None)) { A_WHILE / 4 } else { A_WHILE }),
            seeking_example: Arc::default(),
            allowed: Memo::new(|_| A_WHILE),
            base,
            client,
            feed,
            previews,
        })
    }

    /// Why what is shown may be out of date. A watch alone would take a minute to notice a silent network.
    pub(crate) async fn outage(&self) -> Option<String> {
        let client = self.client.clone();
        let check = async move { client.check().await.err().map(|error| error.to_string()) };
        let unreachable = self.unreachable.get(String::new(), check.map(Some)).await;
        unreachable.and_then(Arc::unwrap_or_clone).or_else(|| self.feed.snapshot().outage.clone())
    }

    pub(crate) async fn objects(&self) -> Arc<Objects> {
        let (census, snapshot) = (self.census.clone(), self.feed.snapshot());
        let count = async move {
            let policies: Vec<_> = snapshot.policies.values().map(|it| it.policy.clone()).collect();
            let objects = census.lock().await.take(&policies).await;
            snapshot.policies.keys().cloned().zip(objects).collect()
        };
        self.objects.get(String::new(), count.map(Some)).await.unwrap_or_default()
    }

    pub(crate) async fn shards(&self) -> Option<Arc<Vec<Shard>>> {
        let (client, snapshot) = (self.client.clone(), self.feed.snapshot());
        let names = snapshot.policies.values().map(|it| it.policy.shard().to_owned()).collect();
        self.shards.get(String::new(), async move { Some(client.shards(names).await) }).await
    }

    pub(crate) async fn history(
        &self,
        policy: &Policy,
        key: &Key,
    ) -> Option<Arc<Result<PassHistory, explain::Error>>> {
        let (client, name, key) = (self.client.clone(), policy.name().to_owned(), key.clone());
        let question = format!("{name} {key}");
        let ask = async move { lasting(history(&client, &name, &key).await) };
        self.histories.get(question, ask).await
    }

    pub(crate) async fn example(
        &self,
        policy: &Policy,
        candidate: &Candidate,
        kind: &Difference,
    ) -> Option<Arc<Result<Option<Example>, explain::Error>>> {
        let (client, name) = (self.client.clone(), policy.name().to_owned());
        let (revision, kind) = (candidate.record.revision.clone(), kind.clone());
        let question = format!("{name} {revision} {}", kind.what);
        let turn = self.seeking_example.clone();
        let ask = async move {
            let _turn = turn.lock().await;
            lasting(Example::find(&client, &name, &revision, &kind).await)
        };
        self.examples.get(question, ask).await
    }

    /// Those of these actions that make sense, and that the user may take.
    pub(crate) async fn offers(&self, policy: &Policy, actions: Vec<Action>) -> Vec<Action> {
        let answers = actions.iter().filter(|it| !(self.feed.is_local && it.edits_spec())).map(|action| {
            let (client, policy, asked) = (self.client.clone(), policy.clone(), action.clone());
            let revisions: Vec<_> = policy.status.revisions().map(|it| &it.revision).collect();
            let question =
                format!("{} {} {revisions:?} {action:?}", policy.name(), policy.object.generation());
            let ask = async move {
                let allowed =
                    async { Proposal::new(&client, &policy, &asked).await?.is_allowed(&client).await };
                allowed.await.map_or_else(|error| error.is_final().then_some(false), Some)
            };
            async move { self.allowed.get(question, ask).await?.then(|| action.clone()) }
        });
        join_all(answers.collect::<Vec<_>>()).await.into_iter().flatten().collect()
    }

    /// After an action, so that the next page shows its effect.
    pub(crate) fn forget_histories(&self) {
        self.histories.forget();
    }
}
