#!/usr/bin/env bash
# The infrared chain: trained on small synthetic scenes of machinery for SECONDS_EACH (60), and tried on a larger one.
# shellcheck source=share/workflows/common.sh
. "$(dirname "$(realpath "$0")")/common.sh"

camera() { irforward -q --psf gaussian:1.2 --noise 0.05 "$@"; }
field-synth -q --kind machinery --size 64x64 --count 2000 -o scenes.h5
camera scenes.h5 | net-train --truth scenes.h5 --structure infrared --max-seconds "${SECONDS_EACH:-60}" -o chain.h5

field-synth -q --kind machinery --seed 1 -o scene.h5
camera scene.h5 --seed 1 -o camera.h5
net-apply -q --model chain.h5 camera.h5 -o found.h5
deconv-bayes -q camera.h5 | irinvert -q --emissivity 0.7 -o single.h5
echo "the chain: error $(rms_error found.h5 scene.h5 temperature) K"
echo "one emissivity: error $(rms_error single.h5 scene.h5 temperature) K"
field-plot -q found.h5:labels --title "Classes" -o learned-labels.png
field-plot -q found.h5 --title "Temperatures with each class's emissivity" -o learned-infrared.png
