//! Passes that change nothing.

use tenon_model::{
    pass::{Pass, Subject},
    plan::Plan,
    write::{Outcomes, rehearse},
};

use super::{Memory, Simulation};

/// One pass whose plan was not carried out.
pub struct Rehearsal {
    /// Its input, reads, calls and log.
    pub pass: Pass,
    /// The checked plan, or the cause and text of the failure.
    pub plan: Result<Plan, (&'static str, String)>,
    /// What would come of the plan.
    pub outcomes: Outcomes,
}

impl Simulation {
    /// Rehearses one pass over each object that a controller claims, in the order of controllers and then keys.
    #[doc(hidden)]
    pub fn rehearse(&mut self) -> Vec<Rehearsal> {
        self.deliver();
        let (grant, now) = (self.grant(), self.now().to_string());
        let cache = self.cluster.world.lock().cache.clone();
        let mut rehearsals = Vec::new();
        for &index in &self.controllers {
            let (controller, source) =
                (&grant.manifest.controllers[index], grant.manifest.primary_source(index));
            for (id, object) in &cache {
                if !self.access.watches(&source, id, object)
                    || !controller.claims(object)
                    || object.is_paused()
                {
                    continue;
                }
                let memory = self.jobs.get(&(index, id.key.clone()));
                let subject =
                    Subject { controller: index, key: id.key.clone(), object: Some(object.clone()) };
                let pass = self.pass(Some(subject), memory.unwrap_or(&Memory::default()));
                let (mut pass, result) = self.guest.decide(pass, &controller.name, &id.key);
                let plan = result.and_then(|()| pass.finish().map_err(|why| ("refused", why.to_string())));
                let outcomes = plan.as_ref().map(|plan| rehearse(grant, plan, &now)).unwrap_or_default();
                rehearsals.push(Rehearsal { pass, plan, outcomes });
            }
        }
        rehearsals
    }
}
