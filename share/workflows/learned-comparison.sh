#!/usr/bin/env bash
# Every structure on one problem: points behind a blur. Each trains for SECONDS_EACH (10) at most, and is tested on
# pictures of another size. The infrared chain needs labelled scenes, and has a workflow of its own.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

# A camera that is linear in temperature, so that it only blurs the points and adds noise.
pairs() {
  field-synth -q --kind spikes --density 0.01 --size "$2" --count "$3" --seed "$4" -o "$1-f.h5"
  irforward -q "$1-f.h5" --units C --power-law 1 --psf gaussian:1.2 --noise 0.002 --seed "$4" |
    irinvert -q -o "$1-g.h5"
}
seconds() { date +%s.%N; }

pairs train 48x48 1000 0
pairs test 160x120 20 1
printf '%-16s %10s %9s %11s %12s\n' structure "error (dB)" weights "training (s)" "a frame (ms)"
for choice in lista:{shared,steps,free,momentum,analytic,vamp} \
  net:{a,bht,htc,feed-forward,residual,fourier,wavelet,encoder-decoder}; do
  structure=${choice#*:}
  begun=$(seconds)
  "${choice%:*}-train" -q train-g.h5 --truth train-f.h5 --structure "$structure" --max-seconds "${SECONDS_EACH:-10}" \
    -o "$structure.h5"
  trained=$(seconds)
  net-apply -q --model "$structure.h5" test-g.h5 -o "$structure-f.h5"
  applied=$(seconds)
  field-compare -q "$structure-f.h5" test-f.h5 --format csv | awk -F , -v name="$structure" \
    -v weights="$(field-info "$structure.h5" | awk '$1 == "weight_count:" { print $2 }')" \
    -v begun="$begun" -v trained="$trained" -v applied="$applied" '
    NR == 1 { for (c = 1; c <= NF; c++) column[$c] = c; next }
    { printf "%-16s %10.2f %9d %12.1f %12.1f\n", name, 20 * log($column["relative"]) / log(10), weights,
        trained - begun, 1000 * (applied - trained) / 20 }'
done
field-convert -q analytic-f.h5 --slice frame=0 | field-plot -q --title "Points found by the analytic network" -o learned-comparison.png
