# The commands that take `--own`, on the example backend and on faulty copies of it.

# copy_example FOLDER NAME [SED-SCRIPT]: the example as a repository of its own.
copy_example() {
    rm -rf "$1" && mkdir -p "$1/src"
    sed -e "s/\"st3-queue\"/\"$2\"/" -e "${3:-}" examples/st3-queue/src/lib.rs >"$1/src/lib.rs"
    cat >"$1/Cargo.toml" <<END
package = { name = "st3-queue", version = "0.1.0", edition = "2024" }
dependencies = { gmp-queues = "0.1", st3 = "0.4" }
workspace = {}
END
    git -C "$1" init --quiet
    git -C "$1" add --all
    git -C "$1" -c user.name=ci -c user.email= -c commit.gpgsign=false commit --quiet --message "$2"
}

# refuses MESSAGE COMMAND...
refuses() {
    local output
    if output=$("${@:2}" 2>&1) || [[ $output != *"$1"* ]]; then
        printf '%s\n`%s` should have failed with: %s\n' "$output" "${*:2}" "$1" >&2
        return 1
    fi
}

check_own() {
    # These are the settings of `cargo xtask ci`, so that its builds are used again.
    export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false CARGO_PROFILE_RELEASE_DEBUG=false
    # No figure matters here, and optimising would take most of the time.
    local unoptimised=(env CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_STRESS_OPT_LEVEL=0 cargo xtask)
    local copy=target/own-example run=target/own-example.json
    local own=(--own "$copy=st3_queue::St3Queue") verify=(cargo xtask loom --verify)

    copy_example $copy st3-queue
    cargo xtask loom "${own[@]}"
    "${verify[@]}" target/loom-report/st3-queue.json --commit "$(git -C $copy rev-parse HEAD)"
    "${unoptimised[@]}" stress "${own[@]}" --seconds 5
    "${unoptimised[@]}" sim "${own[@]}" --workload fanout --backend st3-queue --procs 8 |
        grep 'Prices of st3-queue'
    "${unoptimised[@]}" bench-matrix "${own[@]}" --quick --samples 3 --peer none --procs 1 \
        --workload skynet,queue:no_thief --out $run
    grep '^| kind of work .* st3-queue |' ${run%json}md

    refuses 'does not build as a backend' cargo xtask sim --own "$copy=st3_queue::Absent"
    copy_example $copy loses 's/^\( *\)self.at_most.fetch_sub(overflow.*/&\n\1std::mem::forget(overflow.pop());/'
    refuses 'fails the conformance suite' cargo xtask stress "${own[@]}"
    copy_example $copy drifts 's/fetch_sub(most_moved - moved/fetch_sub(if stolen.is_ok() { most_moved - moved } else { 0 }/'
    refuses 'looks as if it held items' cargo xtask loom "${own[@]}" pop_oldest_races
    copy_example $copy races 's/fetch_add(1, AcqRel)/fetch_add(1, gmp_queues::sync::Relaxed)/'
    refuses 'did not pass: queue::steal::a_push' cargo xtask loom "${own[@]}" a_push_publishes
    copy_example $copy unseen 's/^use gmp_queues::sync.*/use {gmp_queues::sync::RING_SLOTS, std::sync::atomic::{AtomicUsize, Ordering::*}};/'
    refuses 'nothing was checked' cargo xtask loom "${own[@]}"
    refuses 'nothing was checked' "${verify[@]}" target/loom-report/unseen.json
}
