#!/usr/bin/env bash
# u_t = a*u + b + f(t, u): the coefficients explain all that they can, and a second network the rest.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

# A decay with a ripple. Its true a and b are the least-squares line of u_t against u.
curve='2 - 1.5 * exp(-x) + 0.04 * sin(6 * x)'
tabulate t,u 150 '3 * even' "$curve + 0.002 * sin(1000 * i * i)" >measured.csv
tabulate t,u,rate 150 '3 * even' "$curve" '1.5 * exp(-x) + 0.24 * cos(6 * x)' >exact.csv
read -r a b < <(awk -F , 'NR > 1 { n++; u += $2; r += $3; uu += $2 * $2; ur += $2 * $3 }
  END { a = (n * ur - u * r) / (n * uu - u * u); print a, (r - a * u) / n }' exact.csv)
awk -F , -v a="$a" -v b="$b" '{ print $1 "," (NR == 1 ? "f" : $3 - a * $2 - b) }' exact.csv >truth.csv

pinn-train -q measured.csv -e 'unknown f(t, u); u_t = a*u + b + f(t, u)' -o model.h5
against "u_t = a*u + b + f" model.h5 "$a" "$b"
net-apply -q --model model.h5 truth.csv -o learned.csv
echo "f: error $(rms_error learned.csv truth.csv f)"
field-plot learned.csv --x t --y f --overlay truth.csv --title "u_t = a u + b + f(t, u)" -o pinn-both.png
