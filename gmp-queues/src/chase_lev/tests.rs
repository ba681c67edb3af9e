use super::reclaim::{Epoch, waiting};
use super::*;

// One test, since the count of waiting buffers belongs to the whole process.
#[test]
fn memory_comes_back_after_a_burst_but_not_from_under_a_thief() {
    let (mut owner, stealer) = deque::<Box<usize>, Epoch>();
    let (mut thief, _) = deque::<Box<usize>, Epoch>();

    let stalled_thief = Epoch.protect();
    (0..10_000).for_each(|n| owner.push(Box::new(n)).unwrap());
    assert_eq!(owner.buffer().capacity(), 16_384);
    flush_deferred();
    assert_eq!(waiting(), 6, "each buffer from 256 to 8,192 slots");
    drop(stalled_thief);
    flush_deferred();
    assert_eq!(waiting(), 0);

    while owner.len() > 4096 {
        owner.pop().unwrap();
    }
    assert_eq!(owner.buffer().capacity(), 8192);
    let settled = owner.buffer;
    for n in 0..100 {
        owner.push(Box::new(n)).unwrap();
        owner.pop().unwrap();
        assert_eq!(owner.buffer, settled, "a length that hovers must not resize");
    }

    while let Steal::Taken { .. } = stealer.steal_half(&mut thief) {}
    assert_eq!(owner.pop(), None);
    assert_eq!(owner.buffer().capacity(), MIN_BUFFER_SLOTS);

    // Another thread can free what this one retired.
    assert_ne!(waiting(), 0);
    std::thread::spawn(flush_deferred).join().unwrap();
    assert_eq!(waiting(), 0);
}
