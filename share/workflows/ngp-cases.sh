#!/usr/bin/env bash
# The talk's four numerical Gaussian processes: the error at the end from clean data, by its scheme and by the default,
# and a figure from noisy data.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

# step NAME SCHEME STEP END NOISE PROBLEM INITIAL_CONDITIONS, on NAME.csv
step() {
  local scheme
  pde-solve -q -e "$6; $7" --grid "t=$4" --tolerance 1e-5 -o truth.h5
  for scheme in "$2" flow; do
    ngp-step -q "$1.csv" -e "$6" --scheme "$scheme" --dt "$3" --grid "t=$4" -o last.h5
    echo "$1, $scheme: error $(field-compare -q last.h5:u truth.h5:u --format csv | awk -F , 'NR == 2 { printf "%.2g", $5 }')"
  done
  awk -F , -v OFS=, -v noise="$5" 'NR == 1 { for (c = 1; c <= NF; c++) if ($c == "u") u = c } NR > 1 { $u += 1.4 * noise * sin(1000 * NR * NR) } { print }' "$1.csv" |
    ngp-step -q -e "$6" --grid "t=0:$4:$(awk "BEGIN { print $4 / 2 }")" | field-plot --title "$1, from noisy data" -o "ngp-cases-$1.png"
}

tabulate x,u 24 '2 * scattered - 1' '-sin(pi * x)' >burgers.csv
step burgers backward-euler 0.01 1 0.15 'u_t + u*u_x = 0.01/pi*u_xx; x in [-1, 1]; u = 0 at boundary' 'u = -sin(pi*x) at t = 0'

tabulate x,u,u_t 25 scattered 'sin(pi * x) / 2' 'pi * sin(3 * pi * x)' >wave.csv
step wave trapezoid 0.01 1.5 0.1 'u_tt = u_xx; x in [0, 1]; u = 0 at boundary' 'u = sin(pi*x)/2 at t = 0; u_t = pi*sin(3*pi*x) at t = 0'

tabulate x,u 20 scattered 'sin(2 * pi * x)' >advection.csv
step advection gauss-legendre 0.1 99 0.2 'u_t + u_x = 0; x in [0, 1] periodic' 'u = sin(2*pi*x) at t = 0'

tabulate x,y,u 40 scattered even 'sin(pi * x) * sin(pi * even / 2)' >heat.csv
step heat trapezoid-rk 0.01 0.2 0.2 'u_t = u_xx + u_yy; x in [0, 1]; y in [0, 1]; u = 0 at x = 0; u = 0 at x = 1; u = 0 at y = 0; u_y = 0 at y = 1' \
  'u = sin(pi*x)*sin(pi*y/2) at t = 0'
