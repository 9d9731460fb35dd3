#!/bin/sh
# A smoke test for a CI job: shipped data, no network. Any failure ends it with a status other than 0.
# Usage: ci.sh [FOLDER]
set -eu
out=${1:-ci-output}
# Set NUMBA_CACHE_DIR to a folder that your CI keeps between jobs, and only the first job compiles.

sgpnn prepare iris wine --out "$out/prepared"
sgpnn cv quickstart --quick --only iris --only wine --fail-fast --out "$out/run"
sgpnn report "$out/run" --format html --out "$out/report.html"
