# The checks of this machine's own platform. Each runs in a shell of its own.

check_xtask() {
    cargo xtask ci
}

# The tests that drive a server with other people's programs.
check_clients() {
    need_debian curl curl
    need_debian wrk wrk
    need_promtool
    # These are the settings of `cargo xtask ci`, so that its build is used again.
    CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false \
        cargo test --locked --workspace --all-features --test integrations --test http -- --ignored
}

# The drop-in, with a PostgreSQL server of its own on loopback.
check_tokio() {
    compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || need_debian initdb postgresql
    local programs=(/usr/lib/postgresql/*/bin) as=() data port
    data=$(mktemp --directory)
    # It refuses to run as root.
    ((EUID != 0)) || { chown postgres "$data" && as=(setpriv --reuid postgres --regid postgres --clear-groups); }
    local pg_ctl=(env --chdir "$data" "${as[@]}" "${programs[-1]}/pg_ctl" --pgdata "$data/db" --silent)
    # shellcheck disable=SC2064 # The variables are gone by the time that it runs.
    trap "$(printf '%q ' "${pg_ctl[@]}") stop --mode immediate; rm -rf '$data'" EXIT
    "${pg_ctl[@]}" init --options '--auth trust --username test --no-sync'
    # It is below the ports that the kernel hands out.
    port=$((20000 + RANDOM % 10000))
    "${pg_ctl[@]}" start --log "$data/log" --options "-h 127.0.0.1 -p $port -k $data"
    GMP_TEST_POSTGRES="host=127.0.0.1 port=$port user=test dbname=postgres" cargo xtask tokio
}

# Needs 5 GB of memory, and guard markers in the kernel.
check_million() {
    printf '6.13\n%s\n' "$(uname -r)" | sort --version-sort --check=quiet ||
        cannot_run "Linux $(uname -r) is older than 6.13"
    timeout 600 cargo run --locked --release --package gmp-runtime --example million
}

check_oldest_rust() {
    local version
    version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
    from_rustup "$version" || need_conda "rust-$version" "rust=$version"
    rustc --version | grep -F "rustc $version"
    cargo check --locked --all-features --target-dir target/oldest-rust \
        --package gmp-core --package gmp-loom-report --package gmp-queues --package gmp-runtime
}

# The libraries are copied without their tests' dependencies, which would raise the versions.
check_oldest_crates() {
    from_rustup nightly || cannot_run "rustup could not supply the nightly toolchain"
    local musl=x86_64-unknown-linux-musl copy=target/oldest-crates/source
    locked rustup timeout 300 rustup target add --toolchain nightly $musl ||
        cannot_run "rustup could not supply the target $musl"
    rm -rf $copy && mkdir -p $copy
    cp --archive Cargo.toml gmp-core gmp-macros gmp-queues gmp-runtime $copy
    cd $copy
    sed --in-place 's/^members = .*/members = ["gmp-*"]/' Cargo.toml
    sed --in-place '/dev-dependencies\]$/,/^$/d' gmp-*/Cargo.toml
    # Only a build for loom has the report's crate.
    sed --in-place -e '/^gmp-loom-report/d' -e 's/"dep:gmp-loom-report", //' gmp-queues/Cargo.toml
    cargo generate-lockfile -Z direct-minimal-versions
    local check=(cargo check --locked --workspace --all-features --target-dir ../build)
    "${check[@]}" --target $musl
    RUSTFLAGS="--cfg gmp_portable" "${check[@]}"
}

check_go() {
    local version unformatted
    version=$(sed -n 's/^go //p' gmp-bench/go/go.mod)
    # This fails if Go is missing, or older than go.mod allows.
    GOTOOLCHAIN=local go list -C gmp-bench/go -m >/dev/null 2>&1 ||
        need_conda go "go-nocgo>=$version"
    unformatted=$(gofmt -l gmp-bench/go)
    if [[ -n $unformatted ]]; then
        echo "gofmt would change: $unformatted" >&2
        return 1
    fi
    CGO_ENABLED=0 go vet -C gmp-bench/go .
    CGO_ENABLED=0 go test -C gmp-bench/go -count 1 -timeout 2m .
}

check_workflows() {
    need_actionlint
    actionlint .github/workflows/*.yml
}
