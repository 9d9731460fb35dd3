#!/bin/sh
# A CI job that gates on a score: shipped data, no network. It ends with status 3 if a mean misses its bound, and with
# another status than 0 if anything else fails. Keep FOLDER/run/jobs and NUMBA_CACHE_DIR between jobs, and a later job
# fits and compiles only what has changed.
# Usage: ci.sh [FOLDER]
set -eu
out=${1:-ci-output}
mkdir -p "$out"

status=0
sgpnn compare iris wine --repeats 1 --fail-fast --out "$out/run" --json \
    --fail-under sgpnn-plus:tau=0.9 --fail-under tau=0.8 >"$out/scores.json" || status=$?
sgpnn report "$out/run" --format html --out "$out/report.html"  # also after a miss, to show what happened
exit "$status"
