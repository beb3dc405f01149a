#!/usr/bin/env bash
# Runs the three main pipelines on data that the tools make, prints what came back beside the truth, and leaves
# pictures in the folder given.
set -euo pipefail

problems=$(dirname "$(realpath "$0")")/problems
PATH=${BACKSOLVE_BIN:+$BACKSOLVE_BIN:}$PATH
mkdir -p "$1"
cd "$1"

echo "== Thermal picture: a grey scene 10 m away, through a lens that blurs, with 0.05 K of noise"
field-synth --size 320x240 -o scene.h5
irforward -q scene.h5 --emissivity 0.8 --reflected 20C --air 25C --distance 10 --psf gaussian:1.5 --noise 0.05 -o camera.h5
irinvert -q camera.h5 --emissivity 1 --distance 0 -o uncorrected.h5
deconv-ista -q camera.h5 | irinvert -q -o restored.h5
for picture in scene uncorrected restored; do
  printf '%-12s' "$picture:"
  field-info $picture.h5 | grep -o 'min .*'
  field-plot $picture.h5 --range 15:65 --title "$picture" -o thermal-$picture.png
done
echo "Uncorrected, and then restored, against the scene:"
field-compare uncorrected.h5 scene.h5
field-compare restored.h5 scene.h5

echo
echo "== Sound map: three tones at about 3 kHz, 1 m before a spiral of 64 microphones"
printf '%s\n' x,y,z,level,tone 0.2,0.1,1,80,2950 0.08,0.1,1,77,3000 -0.24,-0.16,1,72,3050 >sources.csv
arrayforward -q --sources sources.csv --noise 60 |
  beamform -q --grid x=-0.5:0.5:0.02,y=-0.5:0.5:0.02,z=1 --freq 2850:3150 --sum -o map.h5
deconv-ista -q map.h5 -o sources.h5
echo "The truth:"
tr , '\t' <sources.csv
echo "Recovered:"
field-peaks -q sources.h5 --format txt
field-plot map.h5 --title "delay-and-sum" -o sound-map.png
field-plot sources.h5 --title "deconvolved" -o sound-sources.png

echo
echo "== Equation: u_t + a*u*u_x = b*u_xx from three snapshots of 70 points, with 1 % of noise"
pde-solve -q -f "$problems/burgers.pde" -o burgers.h5
field-convert -q burgers.h5 --slice t=10:31:10 --noise 1% --sample 70 --sample-by t -o snapshots.csv
echo "The truth: a = 1, b = 0.1. Recovered:"
hpm-identify -q snapshots.csv -e 'u_t + a*u*u_x = b*u_xx' --format txt
field-plot burgers.h5 -o equation-solution.png
field-plot snapshots.csv -o equation-snapshots.png

echo
echo "The pictures are in $PWD:" ./*.png
