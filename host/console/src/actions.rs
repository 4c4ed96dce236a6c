//! What a user can do. An action is first a [`Proposal`], which is shown, and made only if it is still the same.

use serde::Deserialize;
use serde_json::{Value, json};
use tenon_api::{Candidate, Counts, Difference, State, Strategy};
use tenon_client::{
    Client, Policy,
    edit::{self, SpecEdit},
    explain::{self, Record},
    objects::ObjectPause,
    rollback::Rollback,
};
use tenon_conventions::names::{is_dns_label, is_path_segment};
use tenon_model::{Key, json::digest};
use tenon_preview::{Field, recording::Recording};

use crate::{app::question, links};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verb {
    Pause,
    Resume,
    Approve,
    Abandon,
    RollBack,
    Record,
}

/// Something to do to a policy, or with `key` and `controller` to one of its objects.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub(crate) struct Action {
    pub(crate) verb: Verb,
    /// The revision to roll back to.
    pub(crate) to: Option<String>,
    pub(crate) key: Option<String>,
    pub(crate) controller: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Pointless(String),
    #[error(transparent)]
    Edit(#[from] edit::Error),
    #[error(transparent)]
    Explain(#[from] explain::Error),
    #[error(transparent)]
    Client(#[from] tenon_client::Error),
}

pub(crate) struct Proposal {
    /// Such as `Pause widget`.
    pub(crate) title: String,
    /// What follows from it, in sentences.
    pub(crate) effect: String,
    /// What speaks against it.
    pub(crate) warnings: Vec<String>,
    /// What a candidate does otherwise than the active revision, if this lets it.
    pub(crate) differences: Vec<Difference>,
    /// The page that it is taken from.
    pub(crate) page: String,
    change: Change,
    /// The version of the policy that it was made for.
    basis: Value,
}

enum Change {
    Spec(Box<SpecEdit>),
    Object(ObjectPause),
    Record(explain::Request),
}

pub(crate) fn parse_key(text: &str) -> Result<Key, String> {
    let key = Key::from(text.trim());
    let is_valid = key.namespace.as_deref().is_none_or(is_dns_label) && is_path_segment(&key.name);
    is_valid.then_some(key).ok_or_else(|| format!("“{text}” is not NAMESPACE/NAME or NAME"))
}

/// What speaks against approving. It has no counts, which would change while the user reads.
fn doubts(candidate: &Candidate) -> Vec<String> {
    let Counts { pending, same, different, failed, inconclusive, .. } = candidate.counts;
    let found = [
        ("It was rejected:", &candidate.rejection),
        ("It needs approval:", &candidate.findings.needs_approval),
        ("It still waits for", &candidate.waiting_for),
    ];
    let gaps = [
        (
            pending > 0,
            "It has not been compared on every object, so it may do more than is shown, and to more of them",
        ),
        (inconclusive > 0, "On some objects, the comparison was inconclusive"),
        (pending + same + different + failed + inconclusive == 0, "No object has shown how it behaves"),
    ];
    let found = found.into_iter().filter_map(|(start, what)| Some(format!("{start} {}", what.as_ref()?)));
    found.chain(gaps.into_iter().filter(|(holds, _)| *holds).map(|(_, gap)| gap.into())).collect()
}

impl From<Verb> for Action {
    fn from(verb: Verb) -> Self {
        Self { verb, to: None, key: None, controller: None }
    }
}

impl Action {
    pub(crate) fn edits_spec(&self) -> bool {
        self.key.is_none()
    }

    pub(crate) fn label(&self) -> &'static str {
        match self.verb {
            Verb::Pause => "Pause",
            Verb::Resume => "Resume",
            Verb::Approve => "Approve",
            Verb::Abandon => "Abandon",
            Verb::RollBack if self.to.is_some() => "Return to it",
            Verb::RollBack => "Roll back",
            Verb::Record => "Record a pass",
        }
    }
}

impl Error {
    /// Whether trying again would end the same.
    pub(crate) fn is_final(&self) -> bool {
        match self {
            Self::Client(error) | Self::Explain(explain::Error::Client(error)) => !error.is_transient(),
            _ => true,
        }
    }
}

impl Proposal {
    /// Only reads.
    pub(crate) async fn new(client: &Client, policy: &Policy, action: &Action) -> Result<Self, Error> {
        match &action.key {
            Some(key) => {
                Self::for_object(client, policy, action, &parse_key(key).map_err(Error::Pointless)?).await
            }
            None => Self::for_policy(policy, action),
        }
    }

    fn of(policy: &Policy, title: String, effect: impl Into<String>, change: Change) -> Self {
        let (basis, page) =
            (json!([policy.object.uid(), policy.object.generation()]), links::policy(policy.name()));
        Self {
            title,
            effect: effect.into(),
            warnings: Vec::new(),
            differences: Vec::new(),
            page,
            change,
            basis,
        }
    }

    fn for_policy(policy: &Policy, action: &Action) -> Result<Self, Error> {
        let (name, active) = (policy.name(), policy.status.active.as_ref());
        let candidate = || policy.candidate().ok_or_else(|| edit::Error::NoCandidate(name.into()));
        let set_state = |state, effect| match policy.spec()?.state == state {
            true => Err(Error::Pointless(format!("the policy {name} is {state:?} already"))),
            false => {
                let title = format!("{} {name}", action.label());
                Ok(Self::of(policy, title, effect, Change::Spec(SpecEdit::set_state(policy, state).into())))
            }
        };
        let back_to = |to: Option<&str>| {
            let Rollback { revision, version, edit } = Rollback::new(policy, to)?;
            let edit =
                edit.ok_or_else(|| Error::Pointless(format!("the spec already names revision {revision}")))?;
            Ok::<_, Error>((format!("version {version} (revision {revision})"), Change::Spec(edit.into())))
        };
        match action.verb {
            Verb::Pause => {
                let effect = "The policy makes no passes until it is resumed. Objects that hold its finalizers cannot go meanwhile.";
                let warning = "It is a dry run now. Resuming it here would make it Active, so that it writes";
                let warnings =
                    Vec::from_iter((policy.spec()?.state == State::DryRun).then(|| warning.into()));
                Ok(Self { warnings, ..set_state(State::Paused, effect)? })
            }
            Verb::Resume => set_state(
                State::Active,
                "The policy becomes Active. It makes a pass over every object, and writes.",
            ),
            Verb::Approve => {
                let (candidate, edit) = (candidate()?, SpecEdit::promote(policy, None, true)?);
                let (version, revision) = (&candidate.record.version, &candidate.record.revision);
                let effect = format!(
                    "Revision {revision} replaces the active one at once, and acts on every object with no further checks."
                );
                Ok(Self {
                    warnings: doubts(candidate),
                    differences: candidate.findings.differences.clone(),
                    page: links::rollout(name),
                    ..Self::of(
                        policy,
                        format!("Approve version {version} of {name}"),
                        effect,
                        Change::Spec(edit.into()),
                    )
                })
            }
            Verb::Abandon => {
                let (candidate, (target, change)) = (candidate()?, back_to(active.map(|it| &*it.revision))?);
                let title = format!("Abandon version {} of {name}", candidate.record.version);
                let effect = format!("The spec names {target} again, which keeps running.");
                let warning = candidate.acting_since.as_ref().map(|_| {
                    "The candidate has acted on some objects. The active revision reconciles those again, but may not undo all that it did.".into()
                });
                Ok(Self {
                    warnings: Vec::from_iter(warning),
                    page: links::rollout(name),
                    ..Self::of(policy, title, effect, change)
                })
            }
            Verb::RollBack => {
                let (target, change) = back_to(action.to.as_deref())?;
                let trial = match policy.spec()?.rollout.strategy {
                    Strategy::Immediate => {
                        "The strategy is Immediate, so it takes over at once, with no checks."
                    }
                    _ => "A return is tried like an upgrade, and may stop for your approval.",
                };
                let effect = format!(
                    "The spec names {target} again. {trial} It restores the old code, and does not undo what the newer code did."
                );
                Ok(Self::of(policy, format!("Roll back {name}"), effect, change))
            }
            Verb::Record => Err(Error::Pointless("a recording needs an object".into())),
        }
    }

    async fn for_object(client: &Client, policy: &Policy, action: &Action, key: &Key) -> Result<Self, Error> {
        let mut controllers = policy.status.reach.iter().flat_map(|it| &it.controllers);
        let controller = controllers.find(|it| Some(&it.name) == action.controller.as_ref());
        let controller = controller
            .ok_or_else(|| Error::Pointless(format!("{} has no such controller", policy.name())))?;
        let (object, pauses) = (format!("{} {key}", controller.kind), action.verb == Verb::Pause);
        let proposal = match action.verb {
            Verb::Record => {
                let effect =
                    "The policy makes a real pass over it now, and you download that for tenon replay.";
                let change =
                    Change::Record(question(policy.name(), key, Some(&controller.name), Some(Record::Now)));
                let warning =
                    "The file holds whole objects, with any Secrets that the pass reads. Keep it private.";
                Self {
                    warnings: vec![warning.into()],
                    ..Self::of(policy, format!("Record a pass of {object}"), effect, change)
                }
            }
            Verb::Pause | Verb::Resume => {
                let edit = ObjectPause::new(client, controller.of(), key, pauses).await?;
                let edit = edit.ok_or_else(|| Error::Pointless(format!("there is no {object}")))?;
                let effect = match pauses {
                    true => {
                        "No policy makes a pass over it until it is resumed. If it holds a policy's finalizer, it cannot go meanwhile."
                    }
                    false => "Every policy that reconciles it makes a pass over it, and writes again.",
                };
                Self::of(policy, format!("{} {object}", action.label()), effect, Change::Object(edit))
            }
            _ => return Err(Error::Pointless("that is not done to one object".into())),
        };
        Ok(Self { page: links::object(policy.name(), &key.to_string()), ..proposal })
    }

    /// The fields that it changes, and the same as a merge patch for Git.
    pub(crate) fn edit(&self) -> Option<(Vec<Field>, Value)> {
        match &self.change {
            Change::Spec(edit) => Some((edit.fields(), edit.merge_patch())),
            Change::Object(edit) => Some((edit.fields(), edit.merge_patch())),
            Change::Record(_) => None,
        }
    }

    /// Names all that the user was shown, but for the counts that grow while they read.
    pub(crate) fn fingerprint(&self) -> String {
        let kinds: Vec<_> = self.differences.iter().map(|kind| &kind.what).collect();
        let uid = if let Change::Object(edit) = &self.change { edit.object().uid() } else { "" };
        digest(json!([self.basis, uid, self.title, self.effect, self.warnings, kinds, self.edit()]))
    }

    pub(crate) async fn is_allowed(&self, client: &Client) -> Result<bool, Error> {
        Ok(match &self.change {
            Change::Spec(edit) => edit.is_allowed(client).await?,
            Change::Object(edit) => edit.is_allowed(client).await?,
            Change::Record(request) => request.is_allowed(client).await?,
        })
    }

    pub(crate) async fn apply(&self, client: &Client) -> Result<Option<Recording>, Error> {
        Ok(match &self.change {
            Change::Spec(edit) => edit.apply(client).await.map(|_| None)?,
            Change::Object(edit) => edit.apply(client).await.map(|()| None)?,
            Change::Record(request) => request.send(client, || {}, std::future::pending()).await?.recording,
        })
    }
}
