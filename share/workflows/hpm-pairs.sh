#!/usr/bin/env bash
# Burgers, Korteweg-de Vries and Kuramoto-Sivashinsky from two neighbouring snapshots of scattered points, by each scheme.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

# pair NAME TIMES POINTS EQUATION TRUTH...
pair() {
  local name=$1 times=$2 points=$3 equation=$4 scheme
  shift 4
  pde-solve -q -f "$problems/$name.pde" --grid "t=$times" | field-convert -q --noise "${NOISE:-0}%" --sample "$points" --sample-by t -o "$name.csv"
  for scheme in backward-euler midpoint flow; do
    hpm-identify -q "$name.csv" -e "$equation" --scheme $scheme --smooth -o "$name.h5"
    against "$name, $scheme" "$name.h5" "$@"
  done
  field-plot "$name.h5" --y u --overlay "$name.csv" --title "$equation" -o "hpm-pairs-$name.png"
}

pair burgers 4:4.1:0.1 70 'u_t + a*u*u_x = b*u_xx' 1 0.1
pair kdv 1:1.1:0.1 110 'u_t + a*u*u_x + b*u_xxx = 0' 6 1
pair kuramoto-sivashinsky 30:30.4:0.4 200 'u_t + a*u*u_x + b*u_xx + c*u_xxxx = 0' 1 1 1
