"""Files as earlier releases wrote them must open, and give the answer that they gave then.

The files in tests/stored never change. For a new kind or format version add a row, and run this module once with
BACKSOLVE_ADD_FIXTURES=1, which makes the files that are missing.
"""

import json
import os
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT

STORED = ROOT / "tests/stored"
HEAT = "u_t = 0.1*u_xx; x in [0, 1] periodic"
GRID = "--grid x=-0.2:0.2:0.1,y=-0.2:0.2:0.1,z=1"
CAMERA = "irforward --emissivity 0.9 --psf gaussian:0.8 --noise 0.05"
SCENES = f"field-synth --kind machinery --size 32x32 --count 40 -o f.h5; {CAMERA} f.h5 -o g.h5; "
ON_PICTURES = SCENES + "net-train g.h5 --truth f.h5 --iterations 3 --structure "
ON_MATRIX = "pairs.h5:g --truth pairs.h5:f --matrix pairs.h5:H --iterations 5"
PREDICT = "gp-predict points.csv --model {}"
AT_POINTS = "net-apply points.csv --model {}"
TO_PICTURE = "net-apply picture.h5 --model {}"
TO_SAMPLES = "net-apply pairs.h5:g --model {}"

# The file: (what made it, what uses it).
FILES = {
    "points.csv": (
        f"pde-solve -e '{HEAT}; u = sin(2*pi*x) at t = 0' --grid t=0:0.2:0.1 | field-convert --sample 12 --sample-by t",
        f"hpm-identify {{}} -e '{HEAT.replace('0.1', 'k')}'",
    ),
    "picture.h5": (f"field-synth --kind machinery --size 32x32 | {CAMERA}", "irinvert {}"),
    "picture.tif": ("field-convert picture.h5", "irinvert {}"),
    "picture.json": ("field-convert picture.h5 --slice x=:3,y=:2", "irinvert {}"),
    "coarse.h5": (f"field-synth --size 16x16 | {CAMERA} --decimate 2", "deconv-bayes {} --noise-std 5 --prior-std 50"),
    "posterior.h5": ("deconv-bayes picture.h5", "irinvert {}"),
    "temperature.h5": ("irinvert posterior.h5", "field-peaks {}"),
    "pairs.h5": ("field-synth --kind pairs --size 6x4 --count 40", "field-convert {}:H"),
    "recording.h5": (
        "arrayforward --source x=0.1,z=1 --mics spiral:8:0.5 --rate 8000 --duration 0.05",
        f"beamform {{}} {GRID} --block 64 --freq 2000",
    ),
    "recording.wav": ("field-convert recording.h5", "vib-spectrum {} --block 64 --channel 2"),
    "cross-spectra.h5": ("beamform recording.h5 --block 64 --freq 2000:2200 --cross-spectra", f"beamform {{}} {GRID}"),
    "map.h5": (f"beamform cross-spectra.h5 {GRID} --sum", "deconv-ista {}"),
    "sources.h5": ("deconv-ista map.h5", "field-peaks {}"),
    "spectrum.h5": ("vib-spectrum recording.h5 --block 64 --channel 1", "field-peaks {}"),
    "coefficients.h5": (f"hpm-identify points.csv -e '{HEAT.replace('0.1', 'k')}'", "field-convert {}"),
    "state.h5": (f"ngp-step points.csv -e '{HEAT}' --to 0.2 --dt 0.1 --grid x=0:1:0.25", "ngp-step {} --to 0.3"),
    "gp-exact.h5": ("gp-fit points.csv --kernel 'se + matern52(t)*periodic(x)'", PREDICT),
    "gp-parametric.h5": ("gp-fit points.csv --inducing 8", PREDICT),
    "gp-levels.h5": ("gp-fit points.csv --fidelity t", PREDICT),
    "gp-deep.h5": ("gp-fit points.csv --hidden 2", PREDICT),
    "gp-equation.h5": ("gp-fit points.csv -e 'u_t = k*u_xx' --points 30", PREDICT),
    "pinn-plain.h5": ("pinn-train points.csv --layers 6 --iterations 30", AT_POINTS),
    "pinn-windows.h5": (
        f"pinn-train -e '{HEAT}; t in [0, 0.2]; u = sin(2*pi*x) at t = 0' --layers 8 --windows 2 --tolerance 0.01",
        AT_POINTS,
    ),
    "pinn-unknowns.h5": (
        "pinn-train points.csv -e 'unknown g(u); u_t = k*u_xx + g(u)*u_x' --layers 8 --function-layers 3 --iterations 40",
        AT_POINTS,
    ),
    **{
        f"lista-{structure}.h5": (f"lista-train {ON_MATRIX} --layers 3 --structure {structure}", TO_SAMPLES)
        for structure in ("shared", "steps", "free", "momentum", "analytic", "vamp")
    },
    **{
        f"dense-{structure}.h5": (f"net-train {ON_MATRIX} --width 4 --structure {structure}", TO_SAMPLES)
        for structure in ("a", "residual", "encoder-decoder")
    },
    **{
        f"net-{structure}.h5": (ON_PICTURES + structure, TO_PICTURE)
        for structure in ("bht", "htc", "fourier", "wavelet")
    },
    **{
        f"net-{structure}.h5": (f"{ON_PICTURES}{structure} --layers 1 --width 16", TO_PICTURE)
        for structure in ("feed-forward", "encoder-decoder")
    },
    "net-infrared.h5": (
        ON_PICTURES + "infrared --labels f.h5:labels --layers 1 --width 16 --emissivity 0=0.9,1=0.9,2=0.3,3=0.6",
        TO_PICTURE,
    ),
    "prior.h5": (
        "net-train pairs.h5:g --matrix pairs.h5:H --iterations 5",
        "deconv-bayes pairs.h5:g --matrix pairs.h5:H --learned-prior {}",
    ),
}
# Models this small and this briefly trained may be marked as not to be trusted.
TRUSTED_OR_NOT = " || test $? = 3"


def answer(run, name):
    """Some of the values of each variable that using the file gives."""
    run(FILES[name][1].format(name) + " -o answer.h5" + TRUSTED_OR_NOT)
    with h5py.File("answer.h5") as file:
        arrays = {key: np.ravel(item[()]) for key, item in file.items() if getattr(item, "dtype", "O") != "O"}
    return {
        key: values[:: 1 + len(values) // 8].astype(float).tolist() for key, values in arrays.items() if values.any()
    }


@pytest.fixture
def stored(run):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)


@pytest.mark.parametrize("name", FILES)
def test_stored_file_gives_its_answer(run, stored, name):
    expected = STORED / "answers" / f"{name}.json"
    if "BACKSOLVE_ADD_FIXTURES" in os.environ and not expected.exists():
        run(f"{FILES[name][0]} -o {name}{TRUSTED_OR_NOT}")
        shutil.copy(name, STORED)
        expected.write_text(json.dumps(answer(run, name)) + "\n")
    found = answer(run, name)
    for key, values in json.loads(expected.read_text()).items():
        # Error bars that come from rounding or from random probes differ more between processors.
        share = 0.1 if key.endswith("std") or key == "misfit" else 1e-3
        np.testing.assert_allclose(found[key], values, atol=share * np.nanmax(np.abs(values)) + 1e-12, err_msg=key)


@pytest.mark.parametrize("name", ["gp-exact.h5", "picture.tif", "picture.json"])
def test_newer_format_is_refused(stored, refuses, name):
    if name.endswith(".h5"):
        with h5py.File(name, "r+") as file:
            file.attrs["backsolve_format"] = 2
    else:
        Path(name).write_bytes(re.sub(rb'(backsolve_format":)1', rb"\g<1>2", Path(name).read_bytes()))
    refuses(FILES[name][1].format(name), "format 2, and this release reads up to 1; upgrade")
