#!/usr/bin/env bash
# Lotka-Volterra from yearly counts. A second argument names the Hudson's Bay Company's table, with the columns Year,
# Lynx and Hare; without it the counts are simulated from the coefficients that were published for that table.
table=${2:+$(realpath "$2")}
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

equations='Hare_t = a*Hare - b*Hare*Lynx; Lynx_t = d*Hare*Lynx - c*Lynx'
if [[ -n $table ]]; then
  field-convert -q "$table" --rename Year=t -o counts.csv
else
  pde-solve -q -e "$equations; let a = 0.55; let b = 0.028; let c = 0.8; let d = 0.024; Hare = 34 at t = 1900; Lynx = 5.9 at t = 1900" \
    --grid t=1900:1920:1 | field-convert -q --noise 3 --format csv |
    awk -F , -v OFS=, 'NR > 1 { $3 += 3 * sin(1000 * NR * NR) } { print }' >counts.csv
fi
hpm-identify -q counts.csv -e "$equations" --grid t=1900:1920:0.1 -o fit.h5
against "lynx and hare" fit.h5 0.55 0.028 0.024 0.8
field-plot fit.h5 --y Hare,Lynx --overlay counts.csv --title "Lynx and hare" -o hpm-lynx-hare.png
