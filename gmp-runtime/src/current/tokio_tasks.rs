//! Which runtime a task of tokio's belongs to: the one that was built with that tokio runtime.

use crate::sched::Shared;
use crate::util::lock::Lock;
use std::sync::Arc;
use tokio::runtime;

/// Several may share a tokio runtime, and then the newest has its tasks.
static OWNERS: Lock<Vec<(runtime::Id, Arc<Shared>)>> = Lock::new(Vec::new());

/// Gives a tokio runtime's tasks to a runtime of ours, until it is dropped.
#[derive(Debug)]
pub(crate) struct Ownership(Arc<Shared>);

impl Ownership {
    pub fn new(tokio: &runtime::Handle, owner: &Arc<Shared>) -> Self {
        OWNERS.lock().push((tokio.id(), owner.clone()));
        Self(owner.clone())
    }
}

impl Drop for Ownership {
    fn drop(&mut self) {
        let mut owners = OWNERS.lock();
        owners.retain(|(_, owner)| !Arc::ptr_eq(owner, &self.0));
        // A stale pointer in the spare room would hide the runtime's leaks from a leak checker.
        owners.shrink_to_fit();
    }
}

/// The owner of the tokio runtime whose context the calling thread is in.
pub(super) fn owner_of_task() -> Option<Arc<Shared>> {
    let id = runtime::Handle::try_current().ok()?.id();
    OWNERS.lock().iter().rfind(|(tokio, _)| *tokio == id).map(|(_, owner)| owner.clone())
}
