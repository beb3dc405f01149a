from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import scipy.ndimage
import tifffile
from references import flir_block, flir_jpeg, planck, read, rms, write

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


@pytest.mark.parametrize("response", ["", "--power-law 4"])
def test_standard_deviations_are_those_of_repeated_measurements(run, response):
    tifffile.imwrite("flat.tif", np.full((150, 150), 212.0))
    settings = f"{response} {ROOM}"
    run(f"irforward flat.tif --units F --emissivity 0.7 {settings} -o clean.h5")
    run(f"irforward flat.tif --units F --emissivity 0.7 {settings} --noise 0.5 -o noisy.h5; irinvert noisy.h5 -o t.h5")
    noise = rms(read("noisy.h5") - read("clean.h5"))
    run(f"deconv-bayes clean.h5 --prior identity --noise-std {noise} --prior-std {1e5 * noise} -o bayes.h5")
    parts = [read("t.h5").std()]
    for low, high in ("--emissivity 0.69", "--emissivity 0.71"), ("--reflected 13C", "--reflected 17C"):
        run(f"irinvert clean.h5 {low} -o low.h5; irinvert clean.h5 {high} -o high.h5")
        parts.append((read("low.h5") - read("high.h5"))[0, 0] / 2)
    stated = "--emissivity-std 0.01", "--reflected-std 3.6F"
    sources = "bayes.h5", *(f"clean.h5 {option}" for option in stated), f"bayes.h5 {' '.join(stated)}"
    for source, expected in zip(sources, [*parts, np.linalg.norm(parts)], strict=True):
        run(f"irinvert {source} -o t.h5")
        np.testing.assert_allclose(read("t.h5", "temperature_std"), expected, rtol=2e-3)


def test_error_bars_are_the_same_whether_the_signal_or_the_temperature_is_deconvolved(run):
    run("field-synth --size 120x90 | irforward --psf gaussian:1.2 --noise 0.05 -o a.h5")
    run("deconv-bayes a.h5 | irinvert -o first.h5; irinvert a.h5 | deconv-bayes -o second.h5")
    spread = read("first.h5", "temperature_std")
    np.testing.assert_allclose(read("second.h5", "temperature_std"), spread, rtol=0.01)
    assert abs((read("second.h5") - read("first.h5")) / spread).max() < 0.2


def test_emissivity_by_region(run, scene):
    labels = np.random.default_rng(0).integers(0, 3, SCENE.shape, "u1")
    PIL.Image.fromarray(labels).save("labels.png")
    tifffile.imwrite("map.tif", np.array([0.9, 0.5, 0.3])[labels])
    run("irforward scene.tif --units C --emissivity map.tif -o a.h5")
    regions = "--regions labels.png --emissivity 1=0.5,2=0.3,other=0.9 --emissivity-std 2=0.05"
    run(f"irinvert a.h5 {regions} -o t.h5")
    np.testing.assert_allclose(read("t.h5"), SCENE, atol=1e-9)
    np.testing.assert_array_equal(read("t.h5", "temperature_std") > 0, labels == 2)
    run("deconv-ista a.h5 --upsample 2 | irinvert -o fine.h5")
    assert read("fine.h5").shape == (48, 60)


def test_scaled_counts(run, refuses):
    tifffile.imwrite("kelvin.tif", np.round((SCENE + 273.15) / 0.04).astype("u2"))
    tifffile.imwrite("tenths.tif", np.round(10 * SCENE + 1000).astype("u2"))
    for source in "kelvin.tif --scale 0.04", "tenths.tif --scale 0.1 --offset -100 --units C":
        run(f"irinvert {source} --apparent -o t.h5")
        np.testing.assert_allclose(read("t.h5"), SCENE, atol=0.051)
    refuses("irinvert kelvin.tif --apparent", "with --scale 0.04")
    refuses("irinvert kelvin.tif --apparent --units K", "whole counts")


def grid_text(separator, lead="", first=""):
    rows = [separator.join(f"{value:.3f}" for value in row) for row in SCENE]
    return first + "".join(f"{lead}{row}\n" for row in rows)


@pytest.mark.parametrize(
    "text",
    [
        grid_text("\t"),
        "\ufeff" + grid_text(";").replace(".", ",").replace("\n", ";\r\n"),
        "30,24\n" + grid_text(","),
        "Filename = a.seq\nUnits = Temperature (C)\nTime = 091:10:15:30.5\nFrameNumber = 1\n\n" + grid_text(","),
        "File:,C:\\a.jpg\n\nParameters:,Emissivity:,0.95\n,Refl. temp.:,20.0 °C\n,Distance:,1.0 m\n\n"
        + grid_text(",", ",", "Frame 1"),
        "File:;a.jpg\n\n" + grid_text(";", ";", "Frame 1").replace(".", ","),
        "[Settings]\nImageWidth=30\nImageHeight=24\n\n[Parameter]\nTempUnit=C\n\n[Data]\n" + grid_text(";"),
    ],
)
def test_text_exports_of_camera_software(run, text):
    Path("export.csv").write_text(text, encoding="utf-8")
    run("irinvert export.csv --units C --apparent -o t.h5")
    np.testing.assert_allclose(read("t.h5"), SCENE, atol=1e-3)


def test_text_export_of_several_frames(run, refuses):
    text = "\n".join(grid_text(",", ",", f"Frame {k}") for k in (1, 2, 3))
    Path("export.csv").write_text(text)
    run("irinvert export.csv --units C --apparent -o t.h5")
    np.testing.assert_allclose(read("t.h5"), [SCENE] * 3, atol=1e-3)
    refuses("head -n -2 export.csv | irinvert --units C --apparent", "frame 3 has 22 rows")


def test_each_frame_of_a_sequence_has_its_own_settings(run):
    frames = [flir_block(SCENE + 20, emissivity=e, reflected=r) for e, r in ((0.9, 20), (0.9, 25), (0.6, 20))]
    Path("all.seq").write_bytes(b"".join(frames))
    run("irinvert all.seq -o all.h5; field-convert all.seq --slice frame=2 | irinvert -o cut.h5")
    for k, frame in enumerate(frames):
        Path("one.fff").write_bytes(frame)
        run("irinvert one.fff -o one.h5")
        np.testing.assert_array_equal(read("all.h5")[k], read("one.h5"))
    np.testing.assert_array_equal(read("cut.h5"), read("one.h5"))


@pytest.mark.parametrize("reflected", [-250, 900])
def test_implausible_reflected_temperature_is_named(run, reflected):
    Path("photo.jpg").write_bytes(flir_jpeg(SCENE, emissivity=0.95, reflected=reflected))
    for command in "irinvert photo.jpg", "deconv-bayes photo.jpg | irinvert":
        assert f"{reflected} C, is not plausible" in run(f"{command} -o t.h5", 3).stderr
    run("irinvert photo.jpg --reflected 20C -o t.h5")


def test_visible_picture_is_saved_as_stored(run, refuses):
    PIL.Image.new("RGB", (40, 30), "red").save("red.jpg")
    Path("photo.jpg").write_bytes(flir_jpeg(SCENE, visible=Path("red.jpg").read_bytes()))
    Path("bare.jpg").write_bytes(flir_jpeg(SCENE))
    refuses("irinvert bare.jpg --visible v.jpg", "no visible picture")
    refuses("irinvert photo.jpg --visible ./photo.jpg", "the input", 2)
    refuses("irinvert photo.jpg --visible v.png", "must end in .jpg", 2)
    refuses("irinvert photo.jpg --visible v.jpg --distance 1e5", "transmission")
    run("cat photo.jpg | irinvert --visible v.jpg -o t.h5; cmp v.jpg red.jpg")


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
    write("labels.h5", labels=np.ones(SCENE.shape))
    refuses("irinvert photo.jpg --emissivity 1=0.5", "--regions", 2)
    refuses("irinvert photo.jpg --emissivity 7=0.5 --regions labels.h5", "none of those")
    refuses("irinvert photo.jpg --emissivity 1=0.5 --regions scene.tif", "whole numbers")
    refuses("irinvert photo.jpg --reflected-std 2", "needs a unit", 2)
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
        ("e40bx_sunflower.jpg", (4.0435, 18.4755, 37.4420)),
        ("t420_frame.fff", (22.9426, 23.5770, 29.4971)),
        ("sc660_hummingbird.seq", (18.6048, (22.4514 + 22.3034) / 2, 38.2296)),
    ],
)
def test_real_files_without_exports(run, data, name, expected):
    run(f"cat {data}/infrared/{name} | irinvert -o a.h5")
    values = read("a.h5")
    assert (values.min(), values.mean(dtype=float), values.max()) == pytest.approx(expected, abs=2e-4)


def test_real_exports_and_visible_picture(run, data):
    folder = data / "infrared"
    run(f"irinvert {folder}/e40bx_sunflower.jpg -o camera.h5")
    for name in "e40bx_sunflower.csv", "e40bx_sunflower_float.tif":
        run(f"irinvert {folder}/{name} --units C --exported-emissivity 0.95 -o t.h5")
        assert abs(read("t.h5") - read("camera.h5")).max() < 0.002
    run(f"irinvert {folder}/optris_pi450_aerial.csv --units C --apparent -o t.h5")
    values = read("t.h5")
    assert (*values.shape, values.min(), values.mean(), values.max()) == pytest.approx(
        (288, 382, 14.6, 17.7494, 29.1), abs=1e-4
    )
    run(f"irinvert {folder}/t420_valves.jpg --visible v.jpg -o t.h5")
    assert PIL.Image.open("v.jpg").size == (2048, 1536)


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
