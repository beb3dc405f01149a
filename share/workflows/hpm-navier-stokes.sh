#!/usr/bin/env bash
# Navier-Stokes from 250 + 250 scattered velocities, with the pressure, which is never observed. The talk has the wake of
# a cylinder; this is a patch of a decaying periodic flow of many modes.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

patch=x=1:3:0.0625,y=2:4:0.0625
pde-solve -q -f "$problems/navier-stokes.pde" --grid "t=0.2:0.22:0.02,$patch" -o truth.h5 \
  -e 'let a = 1; let nu = 0.01; x in [0, 2*pi] periodic; y in [0, 2*pi] periodic' \
  -e 'let s = cos(x + 1)*sin(2*y) + sin(2*x + y)/2 + cos(3*x - y + 2)/3 + sin(x - 3*y)/4; u = s_y at t = 0; v = -s_x at t = 0'
field-convert -q truth.h5 --sample 250 --sample-by t --format csv | cut -d , -f 1-5 |
  awk -F , -v OFS=, -v CONVFMT=%.17g -v size="${NOISE:-0}" '
    NR > 1 { $4 += 0.014 * size * sin(1000 * NR * NR); $5 += 0.014 * size * sin(999 * NR * NR) } { print }' >velocities.csv
hpm-identify -q velocities.csv -f "$problems/navier-stokes.pde" --grid $patch -o fit.h5
against Navier-Stokes fit.h5 1 0.01
field-convert -q fit.h5:p --slice t=0 | field-plot --title "The pressure, from velocities" -o hpm-navier-stokes.png
