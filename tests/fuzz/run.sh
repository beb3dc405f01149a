#!/usr/bin/env bash
# Runs each fuzzer of BUILD_FOLDER for FUZZ_SECONDS, a core each. FUZZ=tables picks one. The corpus, the logs and any
# input that fails stay in BUILD_FOLDER/fuzz.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p "$1/fuzz"
cd "$1/fuzz"
PYTHONPATH=$here/../cli "$PYTHON" -B "$here/seeds.py"

fuzz() {
  local longest=4096 status=0
  [[ $1 != models ]] || longest=48
  "../tests/fuzz-$1" "corpus/$1" -max_total_time="${FUZZ_SECONDS:-600}" -max_len=$longest -timeout=60 \
    -artifact_prefix="$1-" >"$1.log" 2>&1 || status=1
  echo "$1: $(tail -n 1 "$1.log")"
  return $status
}
export -f fuzz
# shellcheck disable=SC2016 # the inner shell expands it
basename -s .cpp "$here/${FUZZ:-}"*.cpp | xargs -n 1 -P "$(nproc)" bash -c 'fuzz "$0"'
