#!/bin/sh
# A sample program for the harness's tests. Its last argument, the backend, says how to behave.
for backend; do :; done
case $backend in
    crashes) printf 'out of\n\033luck\n' >&2; exit 3 ;;
    lacks) echo unsupported ;;
    starves) echo starved ;;
    babbles) echo 'time NaN' ;;
    forgets) echo 'other 1' ;;
    snoops) cp "${0%/*}/run.json" "${0%/*}/midway.json"; echo 'time 40' ;;
    *) printf 'time 10\nshare 1\nsize %s\nprocs %s\n' "$3" "$5" ;;
esac
