//! The order of High, Normal and Low Gs, and their shares of a busy P.

use crate::MS;
use crate::host::{Backend, HIGH, LOW, task};
use crate::rig::{Rig, on_backends};

on_backends! {
    all: [
        high_goes_first_and_low_last, a_p_steals_before_it_runs_a_low_g,
        each_priority_has_a_share_of_the_time_however_short_its_gs, shutdown_finds_every_priority,
    ]
    queued: []
}

fn high_goes_first_and_low_last<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    let mut worker = rig.holder();
    [LOW, 1, HIGH, LOW + 1, HIGH + 1].into_iter().for_each(|number| rig.ready_global(task(number)));
    assert_eq!([(); 5].map(|()| rig.pick(&mut worker)), [HIGH, HIGH + 1, 1, LOW, LOW + 1]);
}

fn a_p_steals_before_it_runs_a_low_g<Q: Backend>() {
    let rig = Rig::<Q>::new(2);
    let (busy, mut thief) = (rig.holder(), rig.holder());
    rig.queue(&busy, 1);
    [LOW, HIGH].into_iter().for_each(|number| rig.ready_global(task(number)));
    assert_eq!([(); 3].map(|()| rig.pick(&mut thief)), [HIGH, 1, LOW]);
}

fn each_priority_has_a_share_of_the_time_however_short_its_gs<Q: Backend>() {
    let cases: [(&[u32], [u64; 2]); 4] = [
        (&[HIGH, 1], [8, 13]),
        (&[HIGH, LOW], [8, 13]),
        (&[1, LOW], [3, 7]),
        (&[HIGH, 1, LOW], [1, 7]),
    ];
    for (tasks, [least, most]) in cases {
        let (rig, lowest) = (Rig::<Q>::new(1), *tasks.last().unwrap());
        let (mut worker, began, mut time) = (rig.holder(), rig.now(), 0);
        tasks.iter().for_each(|&number| rig.ready_global(task(number)));
        while rig.now() - began < 1000 * MS {
            let number = rig.pick(&mut worker);
            let run = if number == lowest { MS / 100 } else { MS / 5 };
            rig.advance(run);
            time += if number == lowest { run } else { 0 };
            rig.ready_global(task(number));
        }
        let percent = time / (10 * MS);
        assert!((least..=most).contains(&percent), "{percent}% for the last of {tasks:?}");
    }
}

fn shutdown_finds_every_priority<Q: Backend>() {
    let rig = Rig::<Q>::new(1);
    [HIGH, 1, LOW].into_iter().for_each(|number| rig.ready_global(task(number)));
    rig.stop();
    assert_eq!(std::iter::from_fn(|| rig.drain_one()).count(), 3);
}
