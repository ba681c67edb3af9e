//! Where a hog is suspended.

use crate::common::{eventually, in_g, on_every_backend};
use crate::hogs::{Hogs, with_short_slices};
use gmp_runtime::{Preemption, time};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// It spends all of its time in the C library.
fn format_number() {
    let mut text = [0; 512];
    // SAFETY: the buffer has the length that is given, and the argument fits the format.
    unsafe { libc::snprintf(text.as_mut_ptr(), text.len(), c"%.400f".as_ptr(), 1e-300) };
}

#[test]
fn a_hog_that_is_in_the_c_library_half_of_the_time_is_suspended_outside_it() {
    const HOGS: usize = 4;
    const LOOKS: usize = 20;
    on_every_backend(|builder| {
        let rt = with_short_slices(&builder, 1, Preemption::Suspend);
        let inside = Arc::new([const { AtomicBool::new(false) }; HOGS]);
        let flags = Arc::clone(&inside);
        let hogs = Hogs::spawn(&rt, HOGS, move |n| {
            let began = Instant::now();
            flags[n].store(true, SeqCst);
            (0..4).for_each(|_| format_number());
            flags[n].store(false, SeqCst);
            let until = began + 2 * began.elapsed().min(Duration::from_millis(1));
            while Instant::now() < until {
                (0..20).for_each(|turn| _ = std::hint::black_box(turn));
            }
        });
        hogs.wait_until_all_started();
        let (handle, mut found) = (rt.handle().clone(), 0);
        for _ in 0..LOOKS {
            let (inside, handle) = (Arc::clone(&inside), handle.clone());
            found += in_g(&rt, async move {
                // One that has run on past its signals is not suspended yet.
                while handle.stats().suspended_threads < HOGS {
                    time::sleep(Duration::from_millis(1)).await;
                }
                inside.iter().filter(|flag| flag.load(SeqCst)).count()
            });
            hogs.wait_for_progress();
        }
        // Stopped anywhere, half would be inside. A signal can still fall between a flag and a call.
        assert!(found < HOGS * LOOKS / 5, "{found} were inside");
        hogs.finish(&rt);
    });
}

#[test]
fn a_hog_that_never_leaves_the_c_library_is_suspended_all_the_same() {
    on_every_backend(|builder| {
        let rt = with_short_slices(&builder, 1, Preemption::Suspend);
        let mut lock = 0;
        // SAFETY: the lock is initialised and then taken, and outlives the hog that spins on it.
        unsafe {
            libc::pthread_spin_init(&raw mut lock, 0);
            libc::pthread_spin_lock(&raw mut lock);
        }
        let address = (&raw mut lock).expose_provenance();
        let spinner = rt.spawn(async move {
            // SAFETY: as above.
            unsafe { libc::pthread_spin_lock(std::ptr::with_exposed_provenance_mut(address)) }
        });
        let hogs = Hogs::spawn(&rt, 1, |_| {});
        let handle = rt.handle().clone();
        eventually(|| {
            let handle = handle.clone();
            in_g(&rt, async move { handle.stats().suspended_threads == 2 })
        });
        // SAFETY: as above.
        unsafe { libc::pthread_spin_unlock(std::ptr::with_exposed_provenance_mut(address)) };
        assert_eq!(spinner.wait().unwrap(), 0);
        hogs.finish(&rt);
    });
}
