#!/usr/bin/env bash
# Four good runs and eleven cheap ones of Forrester's function, beside the good ones alone.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

high='(6 * x - 2)^2 * sin(12 * x - 4)'
tabulate x,y 201 even "$high" >truth.csv
tabulate x,level,y 11 even 1 "0.5 * $high + 10 * (x - 0.5) - 5" >low.csv
tabulate x,level,y 4 'i == 0 ? 0 : i == 3 ? 1 : 0.2 + 0.2 * i' 2 "$high" >high.csv

gp-fit -q high.csv --x x | gp-predict -q --model - --grid x=0:1:0.005 -o alone.h5
field-convert -q low.csv high.csv | gp-fit --x x --y y --fidelity level | gp-predict -q --model - --grid x=0:1:0.005 -o fit.h5
echo "error $(rms_error fit.h5 truth.csv y), and $(rms_error alone.h5 truth.csv y) from the good runs alone"
field-plot fit.h5 --overlay truth.csv --overlay high.csv --overlay low.csv --title "Two fidelities" -o gp-multi-fidelity.png
