//! The names of a runtime's Gs. They are kept aside, so that a G without one pays nothing.

use super::GId;
use crate::util::lock::Lock;
use gmp_core::tuning::SHARDS;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Names([Lock<BTreeMap<GId, Arc<str>>>; SHARDS]);

impl Names {
    pub fn insert(&self, g: GId, name: Arc<str>) {
        self.0[g.spread(SHARDS)].lock().insert(g, name);
    }

    pub fn get(&self, g: GId) -> Option<Arc<str>> {
        self.0[g.spread(SHARDS)].lock().get(&g).cloned()
    }

    #[cold]
    pub fn remove(&self, g: GId) {
        let _name = self.0[g.spread(SHARDS)].lock().remove(&g);
    }
}
