# The sanitizer and the other platforms. The checks that test pass their arguments to `cargo test`.

libraries=(--package gmp-core --package gmp-queues --package gmp-runtime)

# lean DIRECTORY SUBCOMMAND ARGUMENT...: cargo, for a build that is used once.
lean() {
    CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0 CARGO_TARGET_DIR=target/$1 \
        timeout --foreground 1200 cargo "$2" --locked "${@:3}"
}

# run_tests DIRECTORY ARGUMENT...
run_tests() {
    # Many tests panic on purpose, and each backtrace is slow to print.
    RUST_BACKTRACE=0 lean "$1" test --no-fail-fast --lib --tests "${@:2}"
}

check_macos() {
    need_cross_rust
    lean cross clippy --target aarch64-apple-darwin "${libraries[@]}" -- -D warnings
}

# The build must fail with our message, and with no error from the compiler.
check_unsupported() {
    need_cross_rust
    local target errors
    for target in x86_64-pc-windows-msvc wasm32-unknown-unknown; do
        errors=$(lean cross check --color never --target $target --package gmp-runtime 2>&1 |
            grep '^error' | grep -v 'build script logged errors') || true
        echo "$errors"
        [[ $errors == *"supports only "*", not $target" && $errors != *$'\n'* ]] || return
    done
}

# The other crates make no call to the system.
check_portable() {
    RUSTFLAGS="--cfg gmp_portable" run_tests portable --package gmp-runtime "$@"
}

check_asan() {
    from_rustup nightly || cannot_run "rustup could not supply the nightly toolchain"
    # Suppressions match by name.
    need_debian llvm-symbolizer llvm
    # Detecting use after return moves frames off the stack, where some tests look for them.
    export ASAN_OPTIONS=detect_leaks=1:detect_stack_use_after_return=0
    export LSAN_OPTIONS="suppressions='$PWD/.ci/leaks.supp':print_suppressions=0"
    # Naming the target keeps the sanitizer out of build scripts.
    RUSTFLAGS="--cfg gmp_asan -Zsanitizer=address" run_tests asan \
        --target "$(rustc --print host-tuple)" --features corosensei/sanitizer "${libraries[@]}" "$@"
}

check_aarch64() {
    # Some tests abort a child on purpose, and qemu would leave a core file of each.
    ulimit -c 0
    need_cross_rust
    need_debian qemu-aarch64 qemu-user
    need_debian aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu
    export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
    need_debian $QEMU_LD_PREFIX/lib/libc.so libc6-dev-arm64-cross
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=qemu-aarch64
    RUSTFLAGS="--cfg gmp_qemu" run_tests aarch64 \
        --target aarch64-unknown-linux-gnu "${libraries[@]}" "$@"
}
