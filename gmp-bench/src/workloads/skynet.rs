//! Fork and join: a tree of Gs adds up the numbers of its leaves.

use anyhow::{Result, ensure};

use crate::contender::Runtime;
use crate::measure::{Metrics, Stopwatch};

const CHILDREN: u64 = 10;

pub(super) async fn run<R: Runtime>(leaves: u64) -> Result<Metrics> {
    ensure!(CHILDREN.pow(leaves.ilog(CHILDREN)) == leaves, "skynet's size must be a power of ten");
    let watch = Stopwatch::start();
    let sum = R::join(spawn_node::<R>(0, leaves)).await;
    let metrics = watch.per_op(leaves);
    assert_eq!(sum, leaves * (leaves - 1) / 2);
    Ok(metrics)
}

/// The handles are in a `Vec` so that the leaves, nine Gs in ten, have no room set aside for them.
fn spawn_node<R: Runtime>(first_leaf: u64, leaves: u64) -> R::Handle<u64> {
    R::spawn(async move {
        if leaves == 1 {
            return first_leaf;
        }
        let each = leaves / CHILDREN;
        let children: Vec<_> =
            (0..CHILDREN).map(|child| spawn_node::<R>(first_leaf + child * each, each)).collect();
        // Not `sum_joined`, whose own state would make every G larger.
        let mut sum = 0;
        for child in children {
            sum += R::join(child).await;
        }
        sum
    })
}
