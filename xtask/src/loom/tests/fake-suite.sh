#!/bin/sh
# Stands in for a suite of models. The test's name says how it behaves.
began() {
    echo "gmp-loom {\"began\":{\"preemption_bound\":$((2 + GMP_LOOM_EXTRA_PREEMPTIONS))}}"
    echo 'gmp-loom {"threads":3}'
}
finished() { echo 'gmp-loom {"finished":{"executions":21}}'; }
returned() { echo 'test result: ok. 1 passed; 0 failed'; }
panic() {
    printf "thread 'model' panicked at model.rs:1:1:\n%s\n" "$1" >&2
    exit 101
}

case $1 in
*passes) began; finished; began; finished; returned ;;
fails) began; panic 'lost <b>an</b> | item' ;;
crashes) began; ulimit -c 0; kill -SEGV $$ ;;
is_killed) began; kill -KILL $$ ;;
is_interrupted) began; kill -TERM $$ ;;
hangs) began; exec sleep 600 ;;
stops_at_a_limit) began; finished; began; returned ;;
exits_between_searches) began; finished ;;
bypasses_the_harness) returned ;;
copies:*) cp "${1#copies:}/report.json" "${1#copies:}/midway.json"; began; finished; returned ;;
reaches_*)
    site=${1#reaches_}
    site=${site%%_*}
    echo "gmp-loom {\"reached\":$site}"
    case $GMP_LOOM_MUTANT:$1 in
    "$site":*_and_catches) panic 'a data race' ;;
    "$site":*_and_dies) kill -KILL $$ ;;
    [0-9]*) [ "${GMP_LOOM_MUTANT%%:*}" = "$site" ] || panic 'run for a site that it misses' ;;
    esac
    began; finished; returned
    ;;
esac
