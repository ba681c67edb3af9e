//! The global queue.

#![cfg(not(gmp_loom))]

use std::panic::catch_unwind;
use std::sync::Arc;
use std::thread;

use gmp_queues::{Global, GlobalQueue};

#[test]
fn keeps_order_across_single_and_batch_pushes() {
    let global = Global::default();
    let mut items = vec![2, 3, 4];
    global.push(1);
    global.push_all(&mut items);
    global.push(5);
    assert!(items.is_empty());
    assert_eq!(format!("{global:?}"), "Global { len: 5 }");

    let mut batch = vec![0];
    global.pop_batch(|len| len / 2, &mut batch);
    assert_eq!((batch.as_slice(), global.len()), (&[0, 1, 2][..], 3));
    global.pop_batch(|_| 0, &mut batch);
    assert_eq!(global.len(), 3);
    global.pop_batch(|_| usize::MAX, &mut batch);
    assert_eq!(batch, [0, 1, 2, 3, 4, 5]);
    global.pop_batch(|_| unreachable!("an empty queue asks for no count"), &mut batch);
}

#[test]
fn loses_nothing_when_the_count_panics() {
    let global = Global::default();
    global.push(1);
    assert!(catch_unwind(|| global.pop_batch(|_| panic!("no count"), &mut Vec::new())).is_err());
    let mut batch = Vec::new();
    global.pop_batch(|len| len, &mut batch);
    assert_eq!(batch, [1]);
}

#[test]
fn drops_what_is_left() {
    let (global, item) = (Global::default(), Arc::new(()));
    global.push(Arc::clone(&item));
    drop(global);
    assert_eq!(Arc::strong_count(&item), 1);
}

#[test]
fn threads_take_each_item_once() {
    const EACH: usize = 30_000;

    let global = Global::default();
    let push_and_take = |first: usize| {
        let mut taken = Vec::new();
        for n in (first..first + EACH).step_by(3) {
            global.push(n);
            global.push_all(&mut vec![n + 1, n + 2]);
            global.pop_batch(|len| len / 4 + 1, &mut taken);
        }
        taken
    };
    let mut taken = thread::scope(|scope| {
        let threads = [0, 1, 2].map(|n| scope.spawn(move || push_and_take(n * EACH)));
        threads.map(|thread| thread.join().unwrap()).concat()
    });
    global.pop_batch(|len| len, &mut taken);
    taken.sort_unstable();
    assert!(taken.into_iter().eq(0..3 * EACH));
}
