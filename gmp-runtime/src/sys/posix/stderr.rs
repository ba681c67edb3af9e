//! Writing to standard error.

use std::io::{Cursor, Write};

/// Prints a warning without `std`'s lock on standard error, which a suspended thread may hold. It
/// does not allocate, so a signal handler can call it, and it cuts a line at a kilobyte.
pub(crate) fn warn(message: std::fmt::Arguments<'_>) {
    let mut buffer = Cursor::new([b'\n'; 1024]);
    let _ = write!(buffer, "gmp: {message}");
    let line = &buffer.get_ref()[..1024.min(buffer.position() as usize + 1)];
    // SAFETY: the pointer and length are those of `line`.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}

/// Prints text of any length, likewise without `std`'s lock. What cannot be written is dropped.
pub(crate) fn print_to_stderr(text: &str) {
    let mut left = text.as_bytes();
    while !left.is_empty() {
        // SAFETY: the pointer and length are those of `left`.
        match unsafe { libc::write(libc::STDERR_FILENO, left.as_ptr().cast(), left.len()) } {
            written @ 1.. => left = &left[written as usize..],
            -1 if std::io::Error::last_os_error().raw_os_error() == Some(libc::EINTR) => {}
            _ => return,
        }
    }
}
