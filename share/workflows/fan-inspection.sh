#!/usr/bin/env bash
# A simulated fan of five blades at 1200 rpm, with a damaged blade and a hot, worn bearing. An array, an infrared camera
# and an accelerometer find them.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

# The value of a column in the first row of a table that a further column may have to match.
cell() {
  awk -F , -v name="$1" -v key="${2:-}" -v wanted="${3:-}" '
    NR == 1 { for (c = 1; c <= NF; c++) column[$c] = c; next }
    key == "" || $column[key] == wanted { print $column[name]; exit }'
}

# Temperatures over a square metre: a wall, the casing, five blades, the hub, and the bearing beside it.
awk 'BEGIN {
  pi = atan2(0, -1)
  for (row = 0; row < 200; row++) for (c = 0; c < 200; c++) {
    x = (c - 99.5) / 200; y = (99.5 - row) / 200; r = sqrt(x * x + y * y); t = 21 + 2 * y
    if (r > 0.41 && r < 0.45) t = 29
    if (r < 0.38 && cos(5 * atan2(y, x)) > 0.3) t = 26
    if (r < 0.09) t = 38 + 40 * exp(-((x - 0.03) ^ 2 + (y + 0.04) ^ 2) / 0.0006)
    printf "%.3f%s", t, c < 199 ? "," : "\n"
  }
}' >scene.csv
irforward -q scene.csv --units C --emissivity 0.92 --distance 1 --psf gaussian:1.2 --noise 0.05 | deconv-ista -q | irinvert -q -o thermal.h5
field-peaks -q thermal.h5 --count 1 --format csv >spots.csv
awk -v x="$(cell x <spots.csv)" -v y="$(cell y <spots.csv)" -v t="$(cell temperature <spots.csv)" 'BEGIN {
  printf "hottest spot: %s, at %.1f C (truth 78)\n", (x - 105.5) ^ 2 + (y - 107.5) ^ 2 < 9 ? "the bearing" : "elsewhere", t }'
field-plot -q thermal.h5 --title "Temperatures" -o fan-thermal.png

# Each blade hisses at its tip, and the second by 10 dB more.
awk 'BEGIN {
  print "x,y,z,level,rpm"
  for (b = 0; b < 5; b++) printf "%.4f,%.4f,1,%d,1200\n", 0.35 * cos(b * 1.25664), 0.35 * sin(b * 1.25664), b == 1 ? 78 : 68
}' >blades.csv
arrayforward -q --sources blades.csv --noise 50 --duration 0.5 |
  beamform -q --grid x=-0.5:0.5:0.02,y=-0.5:0.5:0.02,z=1 --rpm 1200 --freq 5000 --bands third -o sound.h5
field-peaks -q sound.h5 --count 1 --format csv >sources.csv
awk -v x="$(cell x <sources.csv)" -v y="$(cell y <sources.csv)" -v level="$(cell level <sources.csv)" 'BEGIN {
  printf "noisy blade: %d of 5, at %.1f dB in the 5 kHz third\n", int(atan2(y, x) / 1.25664 + 5.5) % 5 + 1, level }'
field-plot -q sound.h5 --backdrop thermal.h5 --photo-extent x=-0.5:0.5,y=-0.5:0.5 --dynamic-range 12 --title "Sound, turning with the fan" -o fan-sound.png

# Imbalance, the blades passing, noise, and a ring at 3.4 kHz each time that a ball meets the flaw in the outer race.
awk 'BEGIN {
  pi = atan2(0, -1); srand(1); print "time (s),acceleration (g)"
  for (i = 0; i < 48000; i++) {
    t = i / 12000; since = t % (1 / 71.2)
    printf "%.8f,%.5f\n", t, 0.1 * sin(40 * pi * t) + 0.2 * sin(200 * pi * t) + 0.3 * (rand() - 0.5) + 0.5 * exp(-900 * since) * sin(6800 * pi * since)
  }
}' >vibration.csv
vib-spectrum -q vibration.csv --rpm 1200 --bearing elements=9,ball=7.94,pitch=39.04 --blades 5 -o faults.csv
echo "damaged: $(cell fault verdict fault <faults.csv)"
vib-spectrum -q vibration.csv --kind statistics --format csv | cell velocity | awk '{ printf "severity: %.2f mm/s\n", $1 }'
vib-spectrum -q vibration.csv --kind envelope --freq 0:400 | field-plot -q --title "The bearing's envelope" -o fan-bearing.png
