#!/usr/bin/env bash
# 6,000 noisy points, distilled into 8 hypothetical ones.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

curve='x * sin(4 * pi * x)'
tabulate x,y 201 even "$curve" >truth.csv
tabulate x,y 6000 scattered "$curve" >clean.csv
paste -d , <(cut -d , -f 1 clean.csv) <(field-convert -q clean.csv:y --noise 0.1 --format csv) >measured.csv

gp-fit measured.csv --inducing 8 -o model.h5
gp-predict -q --model model.h5 --grid x=0:1:0.005 -o fit.h5
field-convert -q model.h5:Z --slice column=0 --rename Z=x | gp-predict -q --model model.h5 -o hypothetical.h5
echo "error $(rms_error fit.h5 truth.csv y)"
field-plot fit.h5 --overlay measured.csv --overlay hypothetical.h5 --title "6,000 points in 8" -o gp-big-data.png
