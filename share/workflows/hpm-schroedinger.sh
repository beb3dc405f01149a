#!/usr/bin/env bash
# A complex field: the nonlinear Schrödinger equation from 50 + 50 points.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

equation='complex h; i*h_t + a*h_xx + b*abs(h)^2*h = 0; x in [-5, 5] periodic'
pde-solve -q -e "$equation; let a = 0.5; let b = 1; h = 2*sech(x) at t = 0" --grid t=0.3:0.306:0.006 --tolerance 1e-5 |
  field-convert -q --noise "${NOISE:-0}%" --sample 50 --sample-by t -o snapshots.csv
hpm-identify -q snapshots.csv -e "$equation" --smooth -o fit.h5
against Schroedinger fit.h5 0.5 1
field-plot fit.h5:h --title "Schrödinger" -o hpm-schroedinger.png
