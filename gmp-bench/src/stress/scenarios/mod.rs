//! Small programs that check their own results.
//!
//! Shutdown or a fault can drop any G of a scenario, and the others must still end. So whatever a G
//! owes to the others, it pays in a destructor.

mod channels;
mod lifecycle;
mod locks;
mod sockets;
mod stalls;
mod timers;

use crate::plan::pick;
use crate::world::{Script, World};
use fastrand::Rng;

/// A random scenario. Its output means nothing.
pub fn any(world: World, mut rng: Rng) -> Script<usize> {
    macro_rules! scenarios {
        ($($scenario:path),*) => {
            [$(|world, rng| Box::pin(async { $scenario(world, rng).await; 0 })),*]
        };
    }
    let scenarios: &[fn(World, Rng) -> Script<usize>] = &scenarios![
        channels::many_to_many,
        channels::many_to_many,
        channels::ping_pong,
        lifecycle::aborts,
        lifecycle::burst,
        lifecycle::fork_join,
        lifecycle::panics,
        lifecycle::scopes,
        locks::exclusion,
        locks::wait_group,
        sockets::close_under_readers,
        sockets::datagrams,
        sockets::echo,
        stalls::blocked_until_released,
        stalls::hogs,
        stalls::observer,
        stalls::resizer,
        timers::contexts,
        timers::sleepers
    ];
    pick(&mut rng, scenarios)(world, rng)
}
