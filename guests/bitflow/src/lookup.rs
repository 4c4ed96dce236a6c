//! Finding any number of pods by name.

use std::{
    cell::{Cell, OnceCell},
    collections::BTreeMap,
};

use tenon_sdk::prelude::*;

use crate::{
    pods::{POD, Pod},
    scope::Scope,
};

/// Each read by name is a query, and a pass has only so many. After these, one list answers the rest.
const MAX_GETS: usize = 100;

/// One fact about each pod of the namespace, managed or not.
pub(crate) struct Lookup<'a, T> {
    scope: &'a Scope<'a>,
    fields: &'static [&'static str],
    gets: Cell<usize>,
    all: OnceCell<BTreeMap<String, T>>,
}

impl<'a, T: Clone> Lookup<'a, T> {
    pub(crate) fn new(scope: &'a Scope<'a>, fields: &'static [&'static str]) -> Self {
        Self { scope, fields, gets: Cell::new(0), all: OnceCell::new() }
    }

    /// `None` if there is no such pod. Every call must give the same `fact`.
    pub(crate) fn get(&self, name: &str, fact: impl Fn(&Pod) -> T) -> Result<Option<T>> {
        let query = || self.scope.query(POD).fields(self.fields);
        if self.gets.get() < MAX_GETS {
            self.gets.update(|count| count + 1);
            return Ok(query().get(name)?.as_ref().map(fact));
        }
        let all = match self.all.get() {
            Some(all) => all,
            None => {
                let facts = query().each()?.map(|pod| pod.map(|pod| (pod.metadata.name.clone(), fact(&pod))));
                let facts = facts.collect::<Result<_, _>>()?;
                self.all.get_or_init(|| facts)
            }
        };
        Ok(all.get(name).cloned())
    }
}
