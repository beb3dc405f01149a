#!/usr/bin/env bash
# u_t + u_x = u from its initial and boundary conditions alone. The solution is exp(t) sin(pi (x - t)).
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

pinn-train -q -e 'u_t + u_x = u; x in [0, 2]; t in [0, 1]' \
  -e 'u = sin(pi*x) at t = 0; u = -exp(t)*sin(pi*t) at x = 0' -o model.h5
tabulate x,t,u 500 '2 * scattered' even 'exp(even) * sin(pi * (x - even))' >truth.csv
net-apply -q --model model.h5 truth.csv -o values.csv
echo "u_t + u_x = u: error $(rms_error values.csv truth.csv u)"
net-apply -q --model model.h5 --grid x=0:2:0.01,t=0:1:0.01 | field-plot --title "u_t + u_x = u" -o pinn-transport.png
