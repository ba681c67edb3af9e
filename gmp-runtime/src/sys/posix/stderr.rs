//! Writing to standard error.

use rustix::io::{retry_on_intr, write};
use rustix::stdio::stderr;
use std::io::{Cursor, Write};

/// Prints a warning without `std`'s lock on standard error, which a suspended thread may hold. It
/// does not allocate, so a signal handler can call it, and it cuts a line at a kilobyte.
pub(crate) fn warn(message: std::fmt::Arguments<'_>) {
    let mut buffer = Cursor::new([b'\n'; 1024]);
    let _ = write!(buffer, "gmp: {message}");
    write_all(&buffer.get_ref()[..1024.min(buffer.position() as usize + 1)]);
}

/// Prints text of any length, likewise without `std`'s lock.
pub(crate) fn print_to_stderr(text: &str) {
    write_all(text.as_bytes());
}

/// What cannot be written is dropped.
fn write_all(mut left: &[u8]) {
    while let Ok(written @ 1..) = retry_on_intr(|| write(stderr(), left))
        && written < left.len()
    {
        left = &left[written..];
    }
}
