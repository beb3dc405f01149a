# shellcheck shell=bash
# What every workflow starts with. Each takes a folder (default: the present one), makes its data there, prints its
# result beside the truth, and leaves a figure of its own name. NOISE adds so many per cent to the talk's clean snapshots.
set -euo pipefail
PATH=${BACKSOLVE_BIN:+$BACKSOLVE_BIN:}$PATH
export LC_ALL=C
# shellcheck disable=SC2034 # for the workflows
problems=$(dirname "$(realpath "$0")")/../problems
mkdir -p "${1:-.}"
cd "${1:-.}"

# tabulate HEADER COUNT PLACE FORMULA...: a table with a row for each i below COUNT. PLACE gives x, from `even`, which
# runs from 0 to 1, or `scattered`, which jumps about between them. Each FORMULA gives a further cell, in awk.
tabulate() {
  local header=$1 count=$2 place=$3 cells=x formula
  shift 3
  for formula in "$@"; do cells+=", ($formula)"; done
  echo "$header"
  awk -v OFS=, -v OFMT=%.17g -v count="$count" "BEGIN {
    pi = atan2(0, -1)
    for (i = 0; i < count; i++) { even = i / (count - 1); scattered = (0.3 + i * 0.6180339887498949) % 1; x = $place; print $cells }
  }"
}

# The root mean square difference of one variable, between a file and a reference.
rms_error() { field-compare -q "$1:$3" "$2:$3" --format csv | awk -F , 'NR == 2 { printf "%.3g", $3 }'; }

# against LABEL FILE TRUTH...: a line for each coefficient in a file, beside its true value.
against() {
  field-convert -q "$2" --format csv | awk -F , -v label="$1" -v truth="${*:3}" '
    NR == 1 { for (c = 1; c <= NF; c++) column[$c] = c; split(truth, values, " "); next }
    { printf "%s: %s = %.7g +- %.2g, truth %s\n", label, $column["parameter"], $column["estimate"], $column["std"], values[NR - 1] }'
}
