//! Deleting the children that a pass has left out.

use std::collections::HashSet;

use serde::Deserialize;

use super::HelperError;
use crate::{
    Key, Overrun,
    pass::{Intent, Pass},
    plan::Target,
};

/// Just enough of an object to name it.
#[derive(Deserialize)]
struct Named {
    metadata: Key,
}

fn key_of(object: &str) -> Option<Key> {
    serde_json::from_str::<Named>(object).ok().map(|named| named.metadata)
}

impl Pass {
    /// Keeps [`Self::prune`] from deleting a child that the plan does not write.
    pub fn spare(&mut self, kind: &str, key: Key) -> Result<(), Overrun> {
        let namespace = key.namespace.as_deref().map_or(0, str::len);
        self.accept(size_of::<Target>() + namespace + key.name.len())?;
        self.draft.spared.extend(self.grant.source(kind, None).map(|source| Target { source, key }));
        Ok(())
    }

    /// Deletes the children of a kind that the pass has not applied, created or spared so far.
    pub fn prune(&mut self, kind: &str) -> Result<Vec<usize>, HelperError> {
        let wanted = self.wanted(kind)?;
        let children = self.list(&self.children(kind, &[]))??;
        let stale = children.iter().filter_map(|child| key_of(child)).filter(|key| !wanted.contains(key));
        Ok(stale.map(|key| self.step(Intent::Delete(kind.into(), key))).collect::<Result<_, _>>()?)
    }

    /// What the pass wants of a kind, under any of its aliases and versions.
    fn wanted(&self, alias: &str) -> Result<HashSet<Key>, HelperError> {
        let source = self.readable(alias, None)?;
        let of = self.grant.kind(&source).of();
        let is_alike = |other: &crate::Source| {
            let other = self.grant.kind(other).of();
            other.group() == of.group() && other.kind == of.kind
        };
        let planned = self.draft.steps.iter().filter_map(|planned| {
            let (Intent::Apply(alias, body) | Intent::Create(alias, body)) = &planned.intent else {
                return None;
            };
            self.grant.source(alias, None).ok().filter(is_alike)?;
            planned.shed.as_ref().map_or_else(|| key_of(body), |step| Some(step.target.key.clone()))
        });
        let spared = self.draft.spared.iter().filter(|it| is_alike(&it.source)).map(|it| it.key.clone());
        let located = planned.chain(spared).filter_map(|mut key| {
            key.namespace.take_if(|namespace| namespace.is_empty());
            self.locate(Target { source: source.clone(), key }).ok()
        });
        Ok(located.map(|target| target.key).collect())
    }
}
