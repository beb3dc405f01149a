from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
import tifffile
from references import flir_jpeg, planck, read, rms

SCENE = np.linspace(-10, 150, 24 * 30).reshape(24, 30)
ROOM = "--reflected 15C --air 20C --distance 10 --humidity 50%"


@pytest.fixture
def scene(run):
    tifffile.imwrite("scene.tif", SCENE)


def test_signal_is_the_radiometric_equation(run, scene):
    run(
        f"irforward scene.tif --units C --emissivity 0.8 {ROOM} --window-transmission 0.9 --window-temperature 86F -o a.h5"
    )
    air = 0.980699
    surface = 0.8 * planck(SCENE + 273.15) + 0.2 * planck(288.15)
    expected = 0.9 * (air * surface + (1 - air) * planck(293.15)) + 0.1 * planck(303.15)
    np.testing.assert_allclose(read("a.h5", "signal"), expected, rtol=1e-6)
    run("irinvert a.h5 | field-compare - scene.tif --tolerance 1e-9")


def test_power_law(run, scene):
    run(f"irforward scene.tif --units C --emissivity 0.6 {ROOM} --power-law 4 --attenuation 0.005 -o a.h5")
    air = np.exp(-0.05)
    np.testing.assert_allclose(
        read("a.h5"), air * (0.6 * (SCENE + 273.15) ** 4 + 0.4 * 288.15**4) + (1 - air) * 293.15**4
    )
    run("irinvert a.h5 | field-compare - scene.tif --tolerance 1e-9")


def test_blur_decimation_and_noise(run, scene):
    run("irforward scene.tif --units C --psf gaussian:1.5 --decimate 2 -o a.h5")
    blurred = scipy.ndimage.gaussian_filter(planck(SCENE + 273.15), 1.5)
    np.testing.assert_allclose(read("a.h5"), blurred.reshape(12, 2, 15, 2).mean(axis=(1, 3)), rtol=1e-9)
    tifffile.imwrite("flat.tif", np.full((200, 200), 30.0))
    run("irforward flat.tif --units C --noise 0.05 | irinvert -o b.h5")
    assert read("b.h5").std() == pytest.approx(0.05, rel=0.02)


def test_emissivity_map_follows_a_crop(run, scene):
    tifffile.imwrite("map.tif", np.random.default_rng(0).uniform(0.3, 1, SCENE.shape))
    run("irforward scene.tif --units C --emissivity map.tif | field-convert --slice y=3:9,x=1::2 | irinvert -o a.h5")
    np.testing.assert_allclose(read("a.h5"), SCENE[3:9, 1::2], atol=1e-9)


@pytest.mark.parametrize("order", ["<", ">"])
def test_camera_file_and_its_overrides(run, order):
    Path("photo.jpg").write_bytes(flir_jpeg(np.tile(SCENE, (3, 2)), order))
    run("cat photo.jpg | irinvert -o black.tif; irinvert photo.jpg --emissivity 0.9 --reflected -5C -o grey.h5")
    np.testing.assert_allclose(tifffile.imread("black.tif"), np.tile(SCENE, (3, 2)), atol=0.005)
    tifffile.imwrite("bare.tif", tifffile.imread("black.tif"))
    corrected = "irinvert bare.tif --units C --apparent --camera photo.jpg --emissivity 0.9 --reflected -5C"
    run(f"{corrected} | field-compare - grey.h5 --tolerance 1e-4")
    tifffile.imwrite("export.tif", read("grey.h5"))
    undone = "--exported-emissivity 0.9 --exported-reflected -5C --emissivity 1 --camera photo.jpg"
    run(f"irinvert export.tif --units C {undone} | field-compare - black.tif --tolerance 1e-4")


def test_pixels_without_temperature_are_missing_and_counted(run, scene):
    said = run("irforward scene.tif --units C | irinvert --emissivity 0.1 --reflected 60C -o a.h5").stderr
    assert f"{np.isnan(read('a.h5')).sum()} pixels darker" in said


@pytest.mark.parametrize(
    "optics", ["--psf gaussian:1.5", "--psf gaussian:1 --boundary periodic", "--psf gaussian:1.2 --decimate 2"]
)
def test_scene_comes_back_with_no_option_repeated(run, optics):
    run(
        f"field-synth --size 241x180 -o scene.h5; irforward scene.h5 --emissivity 0.8 {ROOM} {optics} --noise 0.05 -o a.h5"
    )
    run("deconv-ista a.h5 | irinvert -o restored.h5; irinvert a.h5 -o blurred.h5")
    truth, blurred = read("scene.h5"), read("blurred.h5")
    blurred = np.kron(blurred, np.ones((2, 2))) if "decimate" in optics else blurred
    error = rms(read("restored.h5") - truth)
    assert error < 0.5 * rms(blurred[:, :240] - truth[:, :240])
    run("deconv-ista blurred.h5 | field-compare - restored.h5 --tolerance 0.05 --metric rms")


def test_bad_input(run, refuses, scene):
    Path("photo.jpg").write_bytes(flir_jpeg(SCENE))
    Path("plain.jpg").write_bytes(b"\xff\xd8\xff\xda\0\2")
    tifffile.imwrite("percent.tif", np.full(SCENE.shape, 95.0))
    refuses("irinvert photo.jpg --emissivity 95", "did you mean 0.95", 2)
    refuses("irinvert photo.jpg --emissivity percent.tif", "holds 95")
    refuses("irinvert photo.jpg --reflected 20", "needs a unit", 2)
    refuses("irinvert photo.jpg --humidity 50", "per cent sign", 2)
    refuses("irinvert photo.jpg --distance 1e5", "transmission")
    refuses("irinvert -q photo.jpg | irinvert", "true temperatures already")
    refuses("irinvert scene.tif --units C", "--apparent")
    refuses("irinvert plain.jpg", "ordinary JPEG")
    refuses("head -c 900 photo.jpg | irinvert", "cut short")
    refuses("irforward scene.tif", "no unit")
    refuses("irforward scene.tif --units K", "absolute zero")
    refuses("irforward scene.tif --units C --psf gaussian:9", "larger than the picture")


def test_real_pictures_match_flir_tools(run, data):
    exports = list((data / "infrared").glob("*.flirtools.tsv"))
    assert len(exports) >= 6
    for export in exports:
        run(f"irinvert {str(export).replace('.flirtools.tsv', '.jpg')} -o a.h5")
        expected = np.loadtxt(export)
        assert abs(read("a.h5") - expected)[expected > -39.9].max() < 0.002, export


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ax8_pipe.jpg", (24.3491, 25.0186, 25.4559)),
        ("e40_window.jpg", (17.8627, 21.0670, 24.6680)),
        ("t420_frame.fff", (22.9426, 23.5770, 29.4971)),
        ("sc660_hummingbird.seq", (18.6048, (22.4514 + 22.3034) / 2, 38.2296)),
    ],
)
def test_real_files_without_exports(run, data, name, expected):
    run(f"cat {data}/infrared/{name} | irinvert -o a.h5")
    values = read("a.h5")
    assert (values.min(), values.mean(dtype=float), values.max()) == pytest.approx(expected, abs=2e-4)


def test_real_dji_picture_is_refused_by_name(refuses, data):
    refuses(f"irinvert {data}/infrared/dji_m3t_refuse.jpg", "DJI")


@pytest.mark.parametrize("name", ["sc640_watercooler", "e60_car", "i7_ducks", "t440_turbine", "t420_valves"])
def test_real_picture_gets_sharper_and_its_borders_do_not_ring(run, data, name):
    run(f"irinvert {data}/infrared/{name}.jpg -o plain.h5")
    run(f"deconv-ista {data}/infrared/{name}.jpg --psf gaussian:1.2 | irinvert -o sharp.h5")
    plain, sharp = read("plain.h5"), read("sharp.h5")
    assert np.quantile(np.hypot(*np.gradient(sharp)), 0.995) > 1.1 * np.quantile(np.hypot(*np.gradient(plain)), 0.995)
    border = np.ones(plain.shape, bool)
    border[4:-4, 4:-4] = False
    detail = plain - scipy.ndimage.gaussian_filter(plain, 1.2)
    change = sharp - plain
    assert rms(change[border]) / rms(detail[border]) < 2 * rms(change[~border]) / rms(detail[~border])
