//! Reading the time-stamp counter, where it can be trusted.

use crate::sys::Ticks;
use std::sync::Once;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static USE_TSC: AtomicBool = AtomicBool::new(false);

/// Call this before the first [`ticks`]. The time-stamp counter is used only where the kernel keeps
/// time by it, and so has found it steady and the same on every core.
pub(crate) fn choose_ticks() {
    const SOURCE: &str = "/sys/devices/system/clocksource/clocksource0/current_clocksource";
    static CHOSEN: Once = Once::new();
    CHOSEN.call_once(|| {
        let is_tsc = !cfg!(miri) && std::fs::read(SOURCE).is_ok_and(|source| source == b"tsc\n");
        USE_TSC.store(is_tsc, Relaxed);
    });
}

/// The CPU may read it a few instructions early. A fence would more than double the cost, and the
/// worst that it would prevent is a misplaced arrow.
#[inline]
pub(crate) fn ticks() -> Ticks {
    #[cfg(target_arch = "x86_64")]
    if USE_TSC.load(Relaxed) {
        // SAFETY: every x86-64 has the instruction, and it touches no memory.
        return unsafe { std::arch::x86_64::_rdtsc() };
    }
    crate::sys::now()
}
