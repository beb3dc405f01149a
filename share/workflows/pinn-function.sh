#!/usr/bin/env bash
# u_t = f(t, u), with f a second network, from noisy values of logistic growth.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

curve='1 / (1 + 19 * exp(-x))'
tabulate t,f 81 '8 * even' "$curve * (1 - $curve)" >truth.csv
tabulate t,u 100 '8 * even' "$curve + 0.005 * sin(1000 * i * i)" >measured.csv

# One curve tells of f only along itself.
pinn-train -q measured.csv -e 'unknown f(t, u); u_t = f(t, u)' -o model.h5
net-apply -q --model model.h5 truth.csv -o learned.csv
echo "f along the solution: error $(rms_error learned.csv truth.csv f)"
field-plot learned.csv --x t --y f --overlay truth.csv --title "u_t = f(t, u)" -o pinn-function.png
net-apply -q --model model.h5 --grid t=0:8:0.05,u=0:1:0.01 -o plane.h5
field-plot plane.h5:f_supported --title "Where the data supports f" -o pinn-function-support.png
