#!/usr/bin/env bash
# u_t = a*u + b from noisy values of the first half of a curve, beside a network that knows no equation.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

curve='2 - 1.5 * exp(-0.8 * x)'
tabulate t,u 121 '6 * even' "$curve" >truth.csv
tabulate t,u 40 '3 * scattered' "$curve + 0.015 * sin(1000 * i * i)" >measured.csv

pinn-train -q measured.csv -e 'u_t = a*u + b; t in [0, 6]' -o model.h5
against "u_t = a*u + b" model.h5 -0.8 1.6
net-apply -q --model model.h5 truth.csv -o informed.csv
pinn-train -q measured.csv -o plain.h5
# Beyond its data the plain network only guesses, and says so with status 3. That is what this compares.
net-apply -q --model plain.h5 truth.csv -o plain.csv 2>/dev/null || [[ $? == 3 ]]
for fit in informed plain; do echo "$fit network: error $(rms_error $fit.csv truth.csv u)"; done
field-plot informed.csv --overlay plain.csv --overlay measured.csv --title "u_t = a u + b" -o pinn-coefficients.png
