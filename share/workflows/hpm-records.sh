#!/usr/bin/env bash
# Whole records of Burgers and Korteweg-de Vries, from a few scattered points of each snapshot with 1 % of noise.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

# record NAME POINTS EQUATION TRUTH...
record() {
  pde-solve -q -f "$problems/$1.pde" | field-convert -q --noise 1% --sample "$2" --sample-by t |
    hpm-identify -q -e "$3" --smooth -o "$1.h5"
  against "$1" "$1.h5" "${@:4}"
  field-plot "$1.h5:u" --title "$3" -o "hpm-records-$1.png"
}

record burgers 70 'u_t + a*u*u_x = b*u_xx' 1 0.1
record kdv 110 'u_t + a*u*u_x + b*u_xxx = 0' 6 1
