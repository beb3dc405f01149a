#!/usr/bin/env bash
# Regression from twelve noisy points.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

curve='x * sin(4 * pi * x)'
tabulate x,y 201 even "$curve" >truth.csv
tabulate x,y,y_std 12 scattered "$curve + 0.03 * sin(1000 * i * i)" 0.02 >measured.csv

gp-fit measured.csv | gp-predict -q --model - --grid x=0:1:0.005 -o fit.h5
echo "error $(rms_error fit.h5 truth.csv y)"
field-plot fit.h5 --overlay truth.csv --overlay measured.csv --title "Regression" -o gp-regression.png
