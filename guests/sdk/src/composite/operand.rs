//! One part of a parent.

use anyhow::{Context, Result};
use serde::Serialize;

use super::Work;
use crate::{Access, Can, Kind, Pass, query::Named};

type Hook<P> = Box<dyn Fn(&mut Work<'_>, &P) -> Result<()>>;
type Check<P> = Box<dyn Fn(&Pass, &P) -> Result<bool>>;

/// One part of a parent `P`: how to bring it about, tell that it is ready, and remove it.
#[must_use]
pub struct Operand<P> {
    pub(super) name: &'static str,
    pub(super) requires: Vec<&'static str>,
    pub(super) ensure: Hook<P>,
    pub(super) delete: Hook<P>,
    pub(super) is_ready: Option<Check<P>>,
    pub(super) post_ready: Option<Hook<P>>,
    pub(super) requeue_on_change: bool,
    pub(super) access: Option<Access>,
}

impl<P: 'static> Operand<P> {
    /// One applied child, with the Events `<Kind>Applied` and `<Kind>Deleted`.
    ///
    /// Cleanup calls `desired` for the child's name, on a parent that may be invalid.
    pub fn child<T, D: Serialize + 'static>(name: &'static str, kind: Kind<T>, desired: fn(&P) -> D) -> Self {
        let kind: Kind = kind.cast();
        let render = move |parent: &P| -> Result<_> {
            let object = crate::json::to_value(&desired(parent))?;
            let named = <Named as serde::Deserialize>::deserialize(&object).ok();
            Ok((named.with_context(|| format!("a {} needs metadata.name", kind.name()))?.metadata, object))
        };
        let announce = move |pass: &Pass, what: &str, child: &str| {
            let kind = kind.name();
            pass.emit(&format!("{kind}{what}"), &format!("{what} {kind} {child}"))
        };
        let ensure = move |work: &mut Work<'_>, parent: &P| {
            let (pass, (key, object)) = (work.pass(), render(parent)?);
            let step = work.apply(kind, &object)?;
            announce(pass, "Applied", &key.name).if_changed(step);
            Ok(())
        };
        let delete = move |work: &mut Work<'_>, parent: &P| {
            let (pass, (key, _)) = (work.pass(), render(parent)?);
            if let Some(step) = work.delete(kind, &key)? {
                announce(pass, "Deleted", &key.name).if_changed(step);
            }
            Ok(())
        };
        Self { access: Some(kind.can([Can::Apply, Can::Delete])), ..Self::new(name, ensure, delete) }
    }

    /// Anything else: several children, an optional one, or something outside the cluster. Both hooks run on
    /// every pass that reaches them. Declare the kinds that they use with [`crate::Policy::uses`].
    pub fn new(
        name: &'static str,
        ensure: impl Fn(&mut Work<'_>, &P) -> Result<()> + 'static,
        delete: impl Fn(&mut Work<'_>, &P) -> Result<()> + 'static,
    ) -> Self {
        Self {
            name,
            requires: Vec::new(),
            ensure: Box::new(ensure),
            delete: Box::new(delete),
            is_ready: None,
            post_ready: None,
            requeue_on_change: false,
            access: None,
        }
    }

    /// Ensures it only once the operand of this name is ready, and deletes it before that one. Calls add up.
    pub fn requires(mut self, name: &'static str) -> Self {
        self.requires.push(name);
        self
    }

    /// Holds back later levels until `check` passes. On a pass that changes the operand, the cache still shows
    /// its old state, so it is not ready and `check` is not called. With no check it is always ready.
    pub fn ready_when(self, check: impl Fn(&Pass, &P) -> Result<bool> + 'static) -> Self {
        Self { is_ready: Some(Box::new(check)), ..self }
    }

    /// Runs on every pass that finds it ready.
    pub fn post_ready(self, hook: impl Fn(&mut Work<'_>, &P) -> Result<()> + 'static) -> Self {
        Self { post_ready: Some(Box::new(hook)), ..self }
    }

    /// When anything on its level changes, leaves later levels to the next pass, which can read the result.
    pub fn requeue_on_change(self) -> Self {
        Self { requeue_on_change: true, ..self }
    }
}
