#!/usr/bin/env bash
# Two fidelities that jump at x = 0.5: 45 cheap runs and 5 good ones, with and without a network.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

low='(0.5 * (6 * x - 2)^2 * sin(12 * x - 4) + 10 * (x - 0.5) - 5 + 3 * (x > 0.5))'
high="2 * $low - 20 * x + 20 + 4 * (x > 0.5)"
tabulate x,y 201 even "$high" >truth.csv
tabulate x,level,y 45 scattered 1 "$low" >low.csv
tabulate x,level,y 5 scattered 2 "$high" >high.csv
field-convert -q low.csv high.csv -o runs.h5

gp-fit -q runs.h5 --x x --y y --fidelity level | gp-predict -q --model - --grid x=0:1:0.005 -o plain.h5
gp-fit runs.h5 --x x --y y --fidelity level --deep | gp-predict -q --model - --grid x=0:1:0.005 -o fit.h5
echo "error $(rms_error fit.h5 truth.csv y), and $(rms_error plain.h5 truth.csv y) without the network"
field-plot fit.h5 --overlay truth.csv --overlay high.csv --overlay low.csv --title "Two fidelities with a jump" -o gp-deep-multi-fidelity.png
