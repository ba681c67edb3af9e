//! How much CPU time hogs get beside one P, on a machine with CPUs to spare.

use gmp_core::{Arrival, Next, ProcWait, Status, Sysmon, WithoutProc};
use gmp_queues::FifoRing;

use crate::MS;
use crate::host::task;
use crate::rig::{Rig, Worker};

fn with_suspended_hogs(cpus: usize) -> (Rig<FifoRing>, Worker, [Worker; 4]) {
    let rig = Rig::configured(1, |config| config.cpus = cpus);
    let (holder, hogs) = (rig.holder(), [(); 4].map(|()| rig.worker()));
    for hog in &hogs {
        rig.run_user_code(hog, Status::default());
        assert_eq!(rig.suspend(hog.id, None), ProcWait::Waiting);
    }
    (rig, holder, hogs)
}

/// The milliseconds for which each hog runs in 2 s, while the P is busy for `busy` in every four.
fn hogs_times(cpus: usize, busy: u64) -> [u64; 4] {
    let (rig, holder, hogs) = with_suspended_hogs(cpus);
    let (mut sysmon, mut times, mut left) = (Sysmon::new(1), [0; 4], [0; 4]);
    for round in 0..2000 {
        match (round % 4 < busy, rig.counts().idle_procs) {
            (true, 1) => _ = rig.try_acquire(holder.id),
            (false, 0) => rig.handoff(0),
            _ => {}
        }
        rig.rounds(&mut sysmon, 1);
        for (at, hog) in hogs.iter().enumerate() {
            let alarm = rig.thread(hog).interrupts.lock().unwrap().drain(..).next_back();
            // The kernel's tick comes a little after the alarm.
            left[at] = alarm.map_or(left[at], |after| after / MS + 2);
            if left[at] > 0 {
                assert_eq!(rig.check_wait(hog.id, false), ProcWait::Released);
                (times[at], left[at]) = (times[at] + 1, left[at] - 1);
                assert!(left[at] > 0 || rig.suspend(hog.id, None) == ProcWait::Waiting);
            }
        }
    }
    times
}

#[test]
fn hogs_share_what_the_p_leaves_of_one_cpu() {
    for busy in [0, 2, 3] {
        let times = hogs_times(8, busy);
        let hogs: u64 = times.iter().sum();
        assert!((1900..=2200).contains(&(hogs + 500 * busy)), "{times:?} beside {busy}");
        assert!(times.iter().all(|&time| time > hogs / 6), "{times:?} beside {busy}");
    }
}

#[test]
fn hogs_are_not_held_back_where_there_is_no_cpu_to_spare() {
    assert!(hogs_times(1, 3).iter().sum::<u64>() > 3600);
}

#[test]
fn a_p_that_is_always_busy_gives_hogs_turns_on_itself() {
    let (rig, mut holder, hogs) = with_suspended_hogs(8);
    let mut sysmon = Sysmon::new(1);
    let handed_to = (0..50).find_map(|_| {
        rig.rounds(&mut sysmon, 1);
        rig.queue(&holder, 1);
        if let Next::HandOver(machine) = rig.step(&mut holder) { Some(machine) } else { None }
    });
    assert_eq!(handed_to, Some(hogs[1].id));
}

#[test]
fn hogs_that_no_signal_stops_do_not_keep_the_backlog_waiting() {
    let rig = Rig::<FifoRing>::configured(1, |config| config.cpus = 8);
    let (mut sysmon, mut worker) = (Sysmon::new(1), rig.holder());
    (1000..1004).for_each(|number| rig.ready_global(task(number)));
    for _ in 0..2 {
        rig.pick(&mut worker);
        rig.run_user_code(&worker, Status::default());
        rig.rounds(&mut sysmon, 11);
        worker = Worker { proc: Some(0), ..rig.worker() };
        assert_eq!(rig.idle(&mut worker, Arrival::Empty), WithoutProc::Resume(0));
    }
    rig.rounds(&mut sysmon, 20);
    let _ = rig.work(&mut worker);
    assert_eq!(rig.ran(), [], "the cap is exceeded");
    rig.rounds(&mut sysmon, 250);
    rig.run_until_idle(&mut [&mut worker]);
    assert_eq!(rig.ran().len(), 2);
}
