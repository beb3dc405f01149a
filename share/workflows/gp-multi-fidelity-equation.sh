#!/usr/bin/env bash
# Solves u_xx = f from two boundary values and noisy forcing of two fidelities: 15 cheap values and 4 good ones.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

u='sin(pi * x) + 0.25 * sin(3 * pi * x)'
f='(-pi^2 * (sin(pi * x) + 2.25 * sin(3 * pi * x)))'
tabulate x,u,f 201 even "$u" "$f" >truth.csv
tabulate x,level,f 15 even 1 "0.8 * $f - 5 * x + 0.3 * sin(1000 * i * i)" >low.csv
tabulate x,level,f 4 scattered 2 "$f + 0.05 * sin(1000 * i * i)" >high.csv
problem='u_xx = f; x in [0, 1]; u = 0 at boundary; field u'

gp-fit -q high.csv --fidelity level -e "$problem" | gp-predict -q --model - --grid x=0:1:0.005 -o alone.h5
field-convert -q low.csv high.csv | gp-fit --fidelity level -e "$problem" | gp-predict -q --model - --grid x=0:1:0.005 -o fit.h5
echo "error $(rms_error fit.h5 truth.csv u), and $(rms_error alone.h5 truth.csv u) from the good values alone"
field-plot fit.h5 --y u --overlay truth.csv --title "The solution of u_xx = f" -o gp-multi-fidelity-equation.png
field-plot fit.h5 --y f --overlay truth.csv --overlay high.csv --overlay low.csv --title "Its forcing" -o gp-multi-fidelity-forcing.png
