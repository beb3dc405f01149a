"""What must hold for any input: round trips, and indifference to units, scale, order of axes and letter case."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray
from conftest import ROOT
from references import gaussian_psf, parameters, read, rms, table, write, write_table

HEAT = "u_t = k*u_xx; x in [0, 1] periodic"


def snapshots(random):
    t, x = np.repeat([0, 0.05, 0.1], 30), random.uniform(size=90)
    return t, x, np.sin(2 * np.pi * x) * np.exp(-0.1 * (2 * np.pi) ** 2 * t) + 1e-3 * random.normal(size=90)


@pytest.mark.parametrize("seed", range(12))
def test_formats_keep_any_array(run, seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(1, 7, size=random.integers(1, 5)))
    kind = random.choice(["f4", "f8", "i2", "u1", "i8", "c8", "c16"])
    values = random.normal(size=shape) * 10.0 ** random.integers(-30, 30, size=shape) * (1 + 2j if "c" in kind else 1)
    values = values.astype(kind) if kind[0] in "fc" else random.integers(0, np.iinfo(kind).max, shape, kind)
    if kind[0] == "f":
        values.flat[0] = np.nan
    write("a.h5", v=values)
    for form in ("h5", "nc", "json"):
        run(f"field-convert a.h5 --format {form} | field-convert -o b.h5")
        assert read("b.h5", "v").dtype == values.dtype
        np.testing.assert_array_equal(read("b.h5", "v"), values)
    run("field-convert a.h5 --transpose -o b.h5")
    np.testing.assert_array_equal(read("b.h5", "v"), values.T)
    if kind[0] != "c":
        run("field-convert a.h5 --format tif | field-convert -o b.h5")
        np.testing.assert_array_equal(read("b.h5", "v"), values.astype("f4"))


@pytest.mark.parametrize("seed", range(6))
def test_text_keeps_any_table(run, seed):
    random = np.random.default_rng(seed)
    letters = list("abc ,;|\"'#%=+-@é°\t")
    words = ["w" + "".join(random.choice(letters, 5)) + "z" for _ in range(10)]
    numbers = random.normal(size=10) * 10.0 ** random.integers(-300, 300, size=10)
    with h5py.File("a.h5", "w", track_order=True) as file:
        file.update({words[0]: numbers, "words": np.array(words, dtype=h5py.string_dtype()), "n": np.arange(10)})
    for form in ("csv", "tsv"):
        run(f"field-convert a.h5 --format {form} | field-convert -o b.h5")
        np.testing.assert_array_equal(read("b.h5", words[0]), numbers)
        assert [word.decode() for word in read("b.h5", "words")] == words


@pytest.mark.parametrize("scale", [1e-9, 3e7])
def test_estimates_follow_the_units(run, scale):
    t, x, u = snapshots(np.random.default_rng(0))
    write_table("a.csv", t=t, x=x, u=u)
    write_table("b.csv", t=t * 60, x=x * scale, u=u / scale)
    for name in "ab":
        run(f"hpm-identify {name}.csv -e 'u_t = k*u_xx' -o k-{name}.h5")
        run(f"gp-fit {name}.csv --kernel se | gp-predict --model - {name}.csv -o u-{name}.h5")
    k, error = parameters("k-a.h5")["k"]
    assert abs(k - 0.1) < 4 * error
    assert np.multiply(parameters("k-b.h5")["k"], 60 / scale**2) == pytest.approx([k, error], abs=0.1 * error)
    np.testing.assert_allclose(read("u-b.h5") * scale, read("u-a.h5"), atol=2e-5)
    np.testing.assert_allclose(read("u-b.h5", "u_std") * scale, read("u-a.h5", "u_std"), rtol=0.02)


@pytest.mark.parametrize("tool", ["deconv-ista", "deconv-bayes"])
def test_restoration_follows_scale_and_offset(run, tool):
    run("field-synth --size 60x50 | irforward --psf gaussian:1 --noise 0.1 -o seen.h5")
    g = read("seen.h5").astype(float)
    results = []
    for scale, offset in ((1, 0), (1e-12, 0), (7e9, -1e14)):
        write("g.h5", g=g * scale + offset)
        run(f"{tool} g.h5 --psf gaussian:1 -o f.h5")
        results.append((read("f.h5") - offset) / scale)
    for result in results[1:]:
        assert rms(result - results[0]) < 0.003 * g.std()  # the solvers stop well within the noise


def test_sound_follows_its_gain_and_either_order_of_axes(run):
    run("arrayforward --source x=0.1,z=1 --mics spiral:8:0.5 --duration 0.1 -o a.h5")
    with h5py.File("b.h5", "w") as file:
        file.create_dataset("time_data", data=1e-6 * read("a.h5").T).attrs["sample_freq"] = 51200
    beamform = "beamform --mics spiral:8:0.5 --grid x=-0.2:0.2:0.1,y=0,z=1 --freq 3000"
    for command in (
        beamform,
        f"{beamform} --method clean-sc",
        "vib-spectrum",
        "field-convert --slice time=::2 | vib-spectrum",
    ):
        run(f"cat a.h5 | {command} -o c.h5; cat b.h5 | {command} -o d.h5")
        np.testing.assert_allclose(read("d.h5") * 1e12, read("c.h5"), atol=1e-4 * read("c.h5").max())
        np.testing.assert_array_equal(read("d.h5", "frequency"), read("c.h5", "frequency"))


@pytest.mark.parametrize("order", [("frame", "x", "y"), ("y", "x", "frame"), ("x", "frame", "y")])
def test_pictures_go_by_the_names_of_their_axes(run, order):
    write("psf.h5", psf=gaussian_psf(1)[3:-3])
    run("field-synth --size 30x30 --count 2 -o scene.h5; irforward scene.h5 --psf psf.h5 --noise 0.1 -o seen.h5")
    stack = xarray.DataArray(read("seen.h5"), dims=("frame", "y", "x"), name="g")
    stack.to_netcdf("a.nc")
    stack.transpose(*order).to_netcdf("b.nc")
    run("for n in a b; do deconv-ista $n.nc --psf psf.h5 -o $n.h5; field-peaks $n.nc -o $n.csv; done; cmp a.csv b.csv")
    with xarray.open_dataset("b.h5", engine="netcdf4") as result:
        assert result.g.dims == order
        np.testing.assert_array_equal(result.g.transpose("frame", "y", "x"), read("a.h5"))
    run("field-compare a.h5 b.h5 --tolerance 0")


def test_columns_in_capitals_or_other_units_give_the_same(run, refuses):
    t, x, u = snapshots(np.random.default_rng(1))
    columns = {"t": t, "x": x, "u": u, "u_std": np.full(90, 1e-3)}
    write_table("a.csv", **columns)
    write_table("b.csv", **{name.upper(): values for name, values in columns.items()})
    for command in (
        f"hpm-identify -e '{HEAT}'",
        "gp-fit -e 'u_t = k*u_xx' --points 40 | field-convert",
        "pinn-train --hidden 6 --iterations 40 - | net-apply --model - --grid t=0,x=0:1:0.5",
        "field-convert --noise 1% --sample 5 --sample-by t",
    ):
        results = [run(f"cat {name} | {command} --format csv || test $? = 3").stdout for name in ("a.csv", "b.csv")]
        assert results[0].lower() == results[1].lower() != "", command
    write_table("c.csv", **{"t (s)": t, "x (m)": x, "u (m)": u, "u_std (mm)": np.ones(90)})
    write_table("d.csv", **{"t (ms)": 1e3 * t, "x (cm)": 100 * x, "u (mm)": 1e3 * u, "u_std": np.ones(90)})
    run(f"hpm-identify a.csv a.csv -e '{HEAT}' -o a.h5; hpm-identify c.csv d.csv -e '{HEAT}' -o b.h5")
    assert parameters("b.h5")["k"] == pytest.approx(parameters("a.h5")["k"], rel=1e-3)
    write_table("e.csv", T=t, X=x, Y=t + x, U=u)
    refuses(f"hpm-identify e.csv -e '{HEAT}'", "varies in y")


def test_measured_input_in_capitals_is_no_coefficient(run):
    t = np.linspace(0, 5, 60)
    write_table("a.csv", t=t, u=(np.sin(t) - np.cos(t)) / 2, F=np.sin(t))
    found = table(run("gp-fit a.csv -e 'u_t + k*u = f' | field-convert --format csv").stdout)
    assert "f" not in found["parameter"]
    assert found["estimate"][found["parameter"] == "k"] == pytest.approx(1, abs=1e-3)


def test_narrow_source_is_not_stepped_over(run):
    width = 0.0005
    walls = "x in [0, 1]; t in [0, 2]; u = 0 at t = 0; u = 0 at x = 0; u = 0 at x = 1"
    run(f"pde-solve -e 'u_t = u_xx + exp(-((x - 0.37)/{width})^2); {walls}' --grid x=0.7,t=2 --tolerance 1e-3 -o u.h5")
    assert read("u.h5").item() == pytest.approx(width * np.sqrt(np.pi) * 0.37 * 0.3, rel=0.01)  # Green's function


def test_model_is_not_trusted_where_it_knows_nothing(run, refuses):
    shutil.copytree(ROOT / "tests/stored", ".", dirs_exist_ok=True)
    x = np.linspace(0, 1, 20)
    write_table("a.csv", x=x, load=np.full(20, 3), y=np.sin(x))
    run("gp-fit a.csv -o gp.h5; gp-predict --model gp.h5 a.csv -o p.h5")
    assert "only load = 3" in run("gp-predict --model gp.h5 --grid x=0:1:1,load=30 -o p.h5", 3).stderr
    assert "only guesses" in run("net-apply --model pinn-plain.h5 --grid t=0,x=0:3:1 -o p.h5", 3).stderr
    refuses("ngp-step state.h5 -e 'u_t = 0.1*u_xx; x in [0, 2] periodic' --to 1", "same region")


def test_comparison_cannot_pass_by_infinity_or_emptiness(run):
    write("a.h5", v=[1, 2, np.inf])
    write("b.h5", v=[1, 5, np.inf])
    write("c.h5", v=[np.nan, np.nan])
    run("field-compare a.h5 a.h5 --metric relative --tolerance 0")
    run("field-compare a.h5 b.h5 --metric relative --tolerance 0.1", 4)
    run("field-compare c.h5 c.h5 --tolerance 1", 4)


def test_crop_keeps_each_frames_emissivities(run):
    run("field-synth --kind machinery --size 64x48 --count 2 | irforward --decimate 2 -o a.h5")
    for cut in ("x=20:30", "y=10:20", "x=::2"):
        run(f"irinvert a.h5 | field-convert --slice {cut} -o b.h5; field-convert a.h5 --slice {cut} | irinvert -o c.h5")
        assert np.median(abs(read("b.h5") - read("c.h5"))) < 1e-3


def test_stated_unit_of_microphones_counts_once(run):
    Path("a.csv").write_text("X (mm);Y (mm)\n0;0\n100;50\n")
    run("arrayforward --source z=1 --duration 0.01 --mics a.csv --mic-units mm -o a.h5")
    assert read("a.h5", "model/array/position")[1] == pytest.approx([0.1, 0.05, 0])


def test_table_of_sources_has_units(run, refuses):
    Path("a.csv").write_text("x,y,z,tone (kHz)\n0,0,1,2\n")
    run("arrayforward --sources a.csv --duration 0.01 -o a.h5")
    run("arrayforward --source z=1,tone=2000 --duration 0.01 | field-compare - a.h5 --tolerance 0")
    Path("a.csv").write_text("x,y,z,level (Pa)\n0,0,1,2\n")
    refuses("arrayforward --sources a.csv", "levels are in dB")
