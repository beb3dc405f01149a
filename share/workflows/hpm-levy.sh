#!/usr/bin/env bash
# The order of a Lévy flight, the square root of 2, from histograms of a million displacements at two times.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

# Stable jumps by the formula of Chambers, Mallows and Stuck, on Lehmer's random numbers, which every awk has alike.
awk 'function uniform() { state = state * 48271 % 2147483647; return state / 2147483647 }
BEGIN {
  state = 2024; order = sqrt(2); print "t,x,u"
  for (hundredths = 4; hundredths <= 5; hundredths++) {
    for (i = 0; i < 1e6; i++) {
      angle = atan2(0, -1) * (uniform() - 0.5)
      x = sin(order * angle) * (hundredths / 100 / cos(angle))^(1 / order) * (cos((1 - order) * angle) / -log(uniform()))^(1 / order - 1)
      if (x * x < 1) count[hundredths, int(50 * (x + 1))]++
    }
    for (bin = 0; bin < 100; bin++) print hundredths / 100 "," (bin - 49.5) / 50 "," count[hundredths, bin] / 2e4
  }
}' >histograms.csv
hpm-identify -q histograms.csv -e 'u_t + fraclap(u, alpha) = 0' --smooth -o fit.h5
against "Levy flight" fit.h5 1.41421
field-plot fit.h5 --y u --overlay histograms.csv --title "A Lévy flight" -o hpm-levy.png
