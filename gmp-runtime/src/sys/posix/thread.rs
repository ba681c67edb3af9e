//! A thread that `std` has not started.

use libc::c_void;
use std::mem::MaybeUninit;
use std::{io, ptr};

/// Calls `f` on a thread that `std` has not started, and waits for it. A panic in `f` aborts the process.
///
/// Each thread that `std` starts inherits where its parent's `print!` and panic messages go, which under
/// the test harness is one test's buffer. This thread, and those that it starts, inherit nothing.
pub(crate) fn on_bare_thread<R: Send>(f: impl FnOnce() -> R + Send) -> io::Result<R> {
    type Body<'a> = &'a mut (dyn FnMut() + Send);

    extern "C" fn run(body: *mut c_void) -> *mut c_void {
        // SAFETY: this is the `Body` below, which nothing else uses until the thread has been joined.
        unsafe { (*body.cast::<Body<'_>>())() };
        ptr::null_mut()
    }

    let (mut f, mut result) = (Some(f), None);
    let mut body: Body<'_> = &mut || result = f.take().map(|f| f());
    let mut thread = MaybeUninit::uninit();
    // SAFETY: `body` outlives the thread, since that is joined here. Joining a new thread cannot fail.
    unsafe {
        match libc::pthread_create(thread.as_mut_ptr(), ptr::null(), run, (&raw mut body).cast()) {
            0 => libc::pthread_join(thread.assume_init(), ptr::null_mut()),
            error => return Err(io::Error::from_raw_os_error(error)),
        };
    }
    Ok(result.expect("the thread has run"))
}
