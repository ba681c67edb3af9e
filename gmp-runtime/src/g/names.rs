//! The names of a runtime's Gs. They are kept aside, so that a G without one pays nothing.

use super::GAddress;
use crate::util::lock::Lock;
use gmp_core::tuning::SHARDS;
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Default)]
pub(super) struct Names([Lock<BTreeMap<GAddress, Arc<str>>>; SHARDS]);

impl Names {
    pub fn insert(&self, g: GAddress, name: Arc<str>) {
        self.0[g.spread(SHARDS)].lock().insert(g, name);
    }

    pub fn get(&self, g: GAddress) -> Option<Arc<str>> {
        self.0[g.spread(SHARDS)].lock().get(&g).cloned()
    }

    #[cold]
    pub fn remove(&self, g: GAddress) {
        let _name = self.0[g.spread(SHARDS)].lock().remove(&g);
    }
}
