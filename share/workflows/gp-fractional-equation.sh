#!/usr/bin/env bash
# The order of a fractional equation, which is the square root of 2, from ten values of u and ten of f.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

# f = Re[(2 pi + i) exp(2 pi i x)], and u is the same over (2 pi i)^alpha - 1 = a + i b.
a='((2 * pi)^sqrt(2) * cos(pi / sqrt(2)) - 1)'
b='((2 * pi)^sqrt(2) * sin(pi / sqrt(2)))'
f='(2 * pi * cos(2 * pi * x) - sin(2 * pi * x))'
u="($a * $f + $b * (2 * pi * sin(2 * pi * x) + cos(2 * pi * x))) / ($a^2 + $b^2)"
tabulate x,u,f 201 even "$u" "$f" >truth.csv
tabulate x,u,f 20 scattered "i < 10 ? $u : \"\"" "i < 10 ? \"\" : $f" >observed.csv

gp-fit observed.csv -e 'D(u, x, alpha) - u = f' -o model.h5
echo "$(field-convert -q model.h5 --format csv | grep alpha | cut -d , -f 2-4 | tr , ' ') is the order, and 1.41421356 the truth"
gp-predict -q --model model.h5 --grid x=0:1:0.005 |
  field-plot --y u,f --overlay observed.csv --title "A fractional equation" -o gp-fractional-equation.png
