#!/usr/bin/env bash
# What laboratories have, with 1 % of noise: a rod with five thermocouples, and an oscillator with a measured force.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

pde-solve -q -e 'T_t = 1.1e-4*T_xx; x in [0, 0.3]; T = 20 at t = 0; T = 100 at x = 0; T_x = 0 at x = 0.3' \
  --grid t=5:600:5,x=0.03:0.27:0.06 | field-convert -q --noise 1% -o rod.csv
hpm-identify -q rod.csv -e 'T_t = k*T_xx' --grid x=0.03:0.27:0.06 -o rod.h5
against "rod, ends unknown" rod.h5 1.1e-4
field-plot rod.h5 --x t --y T --by x --overlay rod.csv --title "A heated rod" -o hpm-laboratory-rod.png

force='sin(1.3*t) + 0.7*cos(2.9*t + 1)'
pde-solve -q -e "let F = $force; 2*q_tt + 0.6*q_t + 8*q = F; q = 0.3 at t = 0; q_t = 0 at t = 0" --grid t=0:40:0.1 |
  field-convert -q --noise 1% --format csv | awk -F , "NR == 1 { print \$0 \",F\"; next } { t = \$1; print \$0 \",\" $force }" >oscillator.csv
hpm-identify -q oscillator.csv -e 'input F; m*q_tt + c*q_t + k*q = F' --smooth -o oscillator.h5
against oscillator oscillator.h5 2 0.6 8
field-plot oscillator.h5 --y q --overlay oscillator.csv --title "A driven oscillator" -o hpm-laboratory-oscillator.png
