#!/usr/bin/env bash
# Runs the benchmarks in BUILD_FOLDER/bench, with the peers that share/setup.sh installed there. BENCH=gp picks one.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p "$1/bench"
cd "$1/bench"

grep -m 1 'model name' /proc/cpuinfo | cut -d : -f 2
"$BACKSOLVE_BIN/deconv-ista" --version
"$1/peers/bin/pip" list --format freeze 2>/dev/null | grep -iE '^(acoular|deepinv|deepxde|gpytorch|torch|scikit-.*|pyproximal|pysindy|pywavelets|scipy|smt)=' | xargs
for benchmark in "$here"/bench_"${BENCH:-}"*.py; do
  echo
  PYTHONPATH=$here/../cli "$1/peers/bin/python" -B -W ignore "$benchmark"
done
