"""field-info, field-convert, field-compare, field-peaks and field-plot."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import xarray
from PIL import Image
from references import read, table, write

VALUES = np.random.default_rng(0).normal(5, 2, (6, 20, 30))


def test_info_statistics(run):
    write("a.h5", v=np.where(VALUES > 8, np.nan, VALUES))
    row = table(run("field-info a.h5 --format csv").stdout)[0]
    kept = VALUES[VALUES <= 8]
    expected = (kept.min(), kept.mean(), kept.max(), kept.std(), VALUES.size - kept.size)
    assert tuple(row[["min", "mean", "max", "std", "missing"]]) == pytest.approx(expected)


def test_slices_are_pythons(run, refuses):
    write("a.h5", v=VALUES)
    run("field-convert a.h5 --slice frame=-2,y=3::4,x=:-5 -o b.h5; field-convert b.h5 --transpose -o c.h5")
    np.testing.assert_array_equal(read("c.h5", "v"), VALUES[-2, 3::4, :-5].T)
    refuses("field-convert a.h5 --slice frame=6", "none of the 6")
    refuses("field-convert a.h5 --slice z=0", "no axis 'z'")


def test_select_sample_and_noise(run):
    t, x = np.arange(5) / 10, np.arange(400.0)
    xarray.DataArray(100 * t[:, None] + x, {"t": t, "x": x}, name="u").to_netcdf("a.nc")
    rows = table(
        run("field-convert a.nc --select t=0.1:0.3 --sample 300 --sample-by t --noise 0.5 --format csv").stdout
    )
    assert np.unique(rows["t"], return_counts=True)[1].tolist() == [300] * 3
    assert len(set(zip(rows["t"], rows["x"], strict=True))) == 900
    assert np.std(rows["u"] - 100 * rows["t"] - rows["x"]) == pytest.approx(0.5, rel=0.1)


def test_stacks_convert_units_and_never_mix_models(run, refuses):
    run("field-synth --size 9x7 -o a.h5; field-convert a.h5 --units F -o b.tif; field-convert a.h5 b.tif -o c.h5")
    np.testing.assert_allclose(read("c.h5"), [read("a.h5")] * 2, atol=1e-4)
    run("irforward a.h5 --emissivity 0.5 -o d.h5; irforward a.h5 -o e.h5; field-convert d.h5 d.h5 | irinvert -o f.h5")
    np.testing.assert_allclose(read("f.h5"), read("c.h5"), atol=1e-3)
    refuses("field-convert -q d.h5 e.h5 | irinvert", "lost its camera's constants")
    Path("one.csv").write_text("a,b\n1,2\n")
    Path("two.csv").write_text("B,A\n4,3\n")
    assert run("field-convert one.csv two.csv --format csv").stdout == "a,b\n1,2\n3,4\n"


def test_compare(run, refuses):
    write("a.h5", v=VALUES, shifted=VALUES + 0.25, holed=np.where(VALUES > 9, np.nan, VALUES), small=VALUES[0])
    row = table(run("field-compare a.h5:shifted a.h5:v --format csv --tolerance 0.3").stdout)[0]
    assert tuple(row[["max", "rms", "bias"]]) == pytest.approx([0.25] * 3)
    assert "over the tolerance" in run("field-compare a.h5:shifted a.h5:v --tolerance 0.2", 4).stderr
    assert "missing in only one" in run("field-compare a.h5:holed a.h5:v --tolerance 1", 4).stderr
    refuses("field-compare a.h5:small a.h5:v", "the reference 6 x 20 x 30")
    run("field-synth -o c.h5; field-convert c.h5 --units K | field-compare - c.h5 --tolerance 1e-4")


def test_peaks_lie_between_the_pixels(run):
    y, x = np.mgrid[:40, :50]
    write("a.h5", v=3 * np.exp(-((x - 12.3) ** 2 + (y - 30.6) ** 2) / 20) + np.exp(-((x - 40) ** 2 + (y - 8) ** 2) / 9))
    found = table(run("field-peaks a.h5 --format csv").stdout)
    np.testing.assert_allclose([found["x"], found["y"]], [[12.3, 40], [30.6, 8]], atol=0.02)


def red_share(name):
    """Where the one red patch of a picture lies, as shares of the blue map from its left and top."""
    red, green, blue = np.asarray(Image.open(name), int).transpose(2, 0, 1)
    is_low = (red < 10) & (blue > 90) & (green < 60)
    rows, columns = np.nonzero(is_low & (is_low.sum(axis=0) > 100))
    y, x = np.nonzero(((red > 95) & (green < 5))[:, : columns.max()])
    return (x.mean() - columns.min()) / np.ptp(columns), (y.mean() - rows.min()) / np.ptp(rows)


def test_pictures_have_row_0_on_top_and_maps_have_y_up(run):
    values = np.zeros((10, 20))
    values[1, 4] = 1
    write("picture.h5", v=values)
    xarray.DataArray(values, {"y": np.arange(10.0), "x": np.arange(20.0)}, name="v").to_netcdf("map.nc")
    xarray.DataArray(values.T[::-1], {"x": np.arange(20.0)[::-1], "y": np.arange(10.0)}, name="v").to_netcdf(
        "turned.nc"
    )
    for name, expected in (("picture.h5", (0.225, 0.15)), ("map.nc", (0.225, 0.85)), ("turned.nc", (0.225, 0.85))):
        run(f"field-plot {name} --colours diverging -o a.png")
        assert red_share("a.png") == pytest.approx(expected, abs=0.01), name


@pytest.mark.parametrize("extension", ["png", "svg", "pdf"])
def test_plots_repeat_and_labels_stay_text(run, extension):
    Path("a.csv").write_text("x,<u>&,<u>&_std\n" + "".join(f"{i},{np.sin(i / 5)},0.1\n" for i in range(40)))
    plot = "field-plot a.csv --title '</svg><script>'"
    run(f"{plot} -o a.{extension}; sleep 1.1; {plot} --format {extension} > b; cmp a.{extension} b")
    if extension == "svg":
        assert not [node for node in ElementTree.parse("a.svg").iter() if "script" in node.tag]
