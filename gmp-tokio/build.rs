//! Tells the build script of gmp-runtime that this crate holds the runtime.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var_os("CARGO_FEATURE_RT_MULTI_THREAD").is_some() {
        println!("cargo::metadata=has_runtime=1");
    }
}
