//! Refuses an unsupported target. A `compile_error!` would be lost among a hundred other errors.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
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
