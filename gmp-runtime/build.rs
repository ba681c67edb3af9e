//! Refuses an unsupported target. A `compile_error!` would be lost among a hundred other errors.
//!
//! It also notices when `tokio` is gmp's drop-in, which holds the runtime itself.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var_os("DEP_GMP_TOKIO_HAS_RUNTIME").is_some() {
        println!("cargo::rustc-cfg=gmp_drop_in");
    }
    let is = |key: &str, supported: &[&str]| {
        env::var(format!("CARGO_CFG_TARGET_{key}")).is_ok_and(|it| supported.contains(&&*it))
    };
    if !(is("OS", &["linux", "macos"])
        && is("ARCH", &["x86_64", "aarch64"])
        && is("POINTER_WIDTH", &["64"]))
    {
        let target = env::var("TARGET").unwrap_or_default();
        println!(
            "cargo::error=gmp-runtime supports only Linux and macOS on x86-64 and AArch64, not {target}"
        );
    }
}
