//! Each line must be refused with the message beside it.

#[path = "../../src/select/macros.rs"]
mod macros;

async fn misuse() {
    select! {} // error: needs at least one arm
    select! { default => 1, default => 2 } // error: only one `default`
    select! { v = rx.recv() => v, else => 2 } // error: no `else` arm
    select! { v = rx.recv() => { v } else => 2 } // error: no `else` arm
    select! { v = rx.recv() => v, biased; } // error: before the first arm
    select! { rx.recv() => 1 } // error: `pattern = future => body,`
    select! { v = rx.recv() if on => v } // error: `pattern = future, if guard => body,`
    select! { v = a.recv() => v v = b.recv() => v } // error: `pattern = future => body,`
    select! { default, if on => 1 } // error: `default => body,`
    select_wait! { v = rx.recv() } // error: `pattern = future => body,`
}

fn main() {}
