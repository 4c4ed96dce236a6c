//! Acting on keep marks, as the host does between passes.

use tenon_model::{Source, pass::View, plan::Target, write::Keeping};

use super::Simulation;
use crate::api::Id;

impl Simulation {
    /// Brings each child's owner reference in line with its mark. These are not the policy's writes.
    pub(super) fn tend_kept_children(&self) {
        let (access, grant) = (&*self.access, self.grant());
        let mut world = access.world.lock();
        let marked = world.cache.iter().filter(|(_, object)| object.is_kept() || object.is_detached());
        let marked: Vec<_> = marked.map(|(id, object)| (id.clone(), object.clone())).collect();
        let (writes, faults) = (std::mem::take(&mut world.writes), std::mem::take(&mut world.faults));
        drop(world);
        for (kind, declared) in grant.manifest.kinds.iter().enumerate() {
            let source = Source { cluster: None, kind };
            let is_seen = declared.is_keepable();
            for (id, child) in marked.iter().filter(|(id, it)| is_seen && access.watches(&source, id, it)) {
                let target = Target { source: source.clone(), key: id.key.clone() };
                let Some(keeping) = Keeping::of(grant, &target, child, |it| access.is_namespaced(it)) else {
                    continue;
                };
                let Target { source, key } = keeping.parent();
                let parent = Id { cluster: None, of: grant.kind(source).of(), key: key.clone() };
                let parent = access.world.lock().cache.get(&parent).cloned();
                let _nothing_refuses = futures::executor::block_on(keeping.tend(grant, access, parent));
            }
        }
        let mut world = access.world.lock();
        (world.writes, world.faults) = (writes, faults);
    }
}
