from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from references import cross_spectra, delay_and_sum, read, table

GRID = "--grid x=-0.4:0.4:0.02,y=-0.3:0.3:0.02,z=1"


def write_recording(samples, microphones):
    with h5py.File("run.h5", "w") as file:
        file["time_data"] = samples
        file["time_data"].attrs["sample_freq"] = 16000.0
    entries = "".join(f'<pos Name="P" x="\t{x}" y="{y}" z="{z}"/>\r\n' for x, y, z in microphones)
    Path("array.xml").write_text(f'<?xml version="1.1"?>\r\n<MicArray>{entries}</MicArray>')


@pytest.mark.parametrize("steering", ["classic", "inverse", "true-level", "true-location"])
@pytest.mark.parametrize(("channels", "block", "diagonal"), [(19, 256, False), (32, 101, True)])
def test_delay_and_sum_is_its_formula(run, steering, channels, block, diagonal):
    random = np.random.default_rng(0)
    microphones = random.uniform(-0.3, 0.3, (channels, 3))
    samples = np.float32(random.normal(size=(40000, channels)) + random.normal(size=(40000, 1)))
    write_recording(samples, microphones)
    options = f"--steering {steering} --block {block} --overlap 75% --freq 0:8000" + " --keep-diagonal" * diagonal
    run(f"cat run.h5 | beamform --mics array.xml --grid x=-0.4:0.4:0.2,y=0:0.3:0.1,z=0.7 {options} -o maps.h5")
    points = np.array([(x, y, 0.7) for y in np.linspace(0, 0.3, 4) for x in np.linspace(-0.4, 0.4, 5)])
    matrices = cross_spectra(samples.astype(float), block, round(block / 4), np.hanning(block))
    lines = np.fft.rfftfreq(block, 1 / 16000)
    expected = [
        delay_and_sum(*pair, microphones, points, steering, diagonal) for pair in zip(matrices, lines, strict=True)
    ]
    np.testing.assert_allclose(read("maps.h5").reshape(len(lines), -1), expected, atol=1e-5 * np.max(expected))


@pytest.mark.parametrize("kind", ["tone=3210", "band=500:9000"])
def test_simulated_delays_gains_and_levels_are_exact(run, kind):
    run(f"arrayforward --mics spiral:4:1 --source x=0.3,y=-0.2,z=0.8,level=80,{kind} --duration 8 -o run.h5")
    samples = read("run.h5").astype(float)
    r = np.linalg.norm(read("run.h5", "model/array/position") - [0.3, -0.2, 0.8], axis=1)
    heard = samples * r / np.linalg.norm([0.3, -0.2, 0.8])
    assert 10 * np.log10(np.mean(heard**2) / 4e-10) == pytest.approx(80, abs=0.05)
    # Fading the ends makes the shift theorem exact in the middle.
    fade = np.interp(np.arange(len(heard)), [0, 20000, len(heard) - 20000, len(heard)], [0, 1, 1, 0])[:, None]
    frequencies = np.fft.rfftfreq(len(heard), 1 / 51200)[:, None]
    aligned = np.fft.irfft(np.fft.rfft(fade * heard, axis=0) * np.exp(2j * np.pi * frequencies * r / 343), axis=0)
    assert abs(aligned - aligned[:, :1])[50000:-50000].max() < 5e-4 * heard.std()


@pytest.mark.parametrize("options", ["", "--steering true-location", "--keep-diagonal --steering classic"])
def test_deconvolved_sources_have_their_places_and_levels(run, options):
    truth = np.array([(0.2, 0.1, 80), (-0.111, 0.187, 77), (0.1, 0.1, 74), (-0.3, -0.2, 70)])
    tones = (3900, 3975, 4030, 4100)
    sources = " ".join(
        f"--source x={x},y={y},z=1,level={level},tone={tone}" for (x, y, level), tone in zip(truth, tones, strict=True)
    )
    run(f"arrayforward {sources} --noise 50 | beamform {GRID} --freq 3750:4250 --sum {options} -o map.h5")
    found = table(run("deconv-ista map.h5 | field-peaks --format csv").stdout)
    assert len(found) == 4
    assert np.hypot(found["x"] - truth[:, 0], found["y"] - truth[:, 1]).max() < 0.005
    assert abs(found["level"] - truth[:, 2]).max() < 0.3


@pytest.mark.parametrize(("tone", "step"), [(4000, 0.02), (4000, 0.05), (12000, 0.02)])
def test_sources_between_grid_points_leave_no_ghosts(run, tone, step):
    sources = f"--source x=0.21,y=0.11,z=1,level=80,tone={tone} --source x=-0.23,y=-0.11,z=1,level=70,tone={tone + 100}"
    grid = f"--grid x=-0.5:0.5:{step},y=-0.5:0.5:{step},z=1 --freq {tone - 200}:{tone + 300} --sum"
    found = table(run(f"arrayforward {sources} | beamform {grid} | deconv-ista | field-peaks --format csv").stdout)
    assert list(found["level"]) == pytest.approx([80, 70], abs=0.3)
    assert list(found["x"]) == pytest.approx([0.21, -0.23], abs=0.005)


def test_noise_sources_line_by_line_and_after_a_crop(run):
    run(
        "arrayforward --source x=0.2,y=0.1,z=1,level=80 --source x=-0.2,z=1,level=75 --duration 20 --mics spiral:40:1 -o run.h5"
    )
    run(f"beamform run.h5 {GRID} --freq 3000:3400 | field-convert --slice frequency=1::3,y=4: -o maps.h5")
    found = table(run("deconv-ista maps.h5 | field-peaks --format csv").stdout)
    assert list(found["frequency"]) == [3050, 3050, 3200, 3200, 3350, 3350]
    assert abs(found["level"] + 10 * np.log10(511) - [80, 75] * 3).max() < 0.3


def test_fista_finds_the_same_source(run):
    run(f"arrayforward --source x=0.2,y=0.1,z=1,tone=4000 --duration 0.1 | beamform {GRID} --freq 4000 -o map.h5")
    exact, fista = (
        table(run(f"deconv-ista map.h5 --solver {name} | field-peaks --format csv").stdout)
        for name in ("auto", "fista")
    )
    assert len(fista) == 1
    assert tuple(fista[["x", "y", "power"]][0]) == pytest.approx((0.2, 0.1, exact["power"][0]), rel=0.02)


def test_volume_and_uncalibrated_sound(run):
    run("arrayforward --source x=0.1,y=-0.1,z=0.6,tone=5000 --duration 0.2 -o run.wav")
    volume = "--grid x=-0.2:0.2:0.05,y=-0.2:0.2:0.05,z=0.4:0.8:0.05 --steering true-location"
    run(f"beamform run.wav --mics spiral:64:1 {volume} --freq 5000 -o maps.h5")
    assert "Pa" not in run("field-info maps.h5").stdout
    found = table(run("deconv-ista maps.h5 | field-peaks --format csv").stdout)
    assert tuple(found[["x", "y", "z", "relative_level"]][0]) == pytest.approx((0.1, -0.1, 0.6, 0), abs=0.003)


def test_bad_input(run, refuses):
    samples = np.zeros((3000, 4), "f4")
    samples[1500, 2] = np.nan
    write_recording(samples, np.eye(4, 3))
    refuses(f"beamform run.h5 --mics array.xml {GRID}", "NaN or infinite at time 1500, channel 2")
    refuses(f"beamform run.h5 --mics spiral:5:1 {GRID}", "4 channels, and the geometry 5 microphones")
    refuses(f"beamform run.h5 {GRID}", "--mics")
    refuses(f"beamform run.h5 --mics array.xml {GRID} --freq 9000", "Nyquist")
    refuses(f"beamform run.h5 --mics array.xml {GRID} --block 4096", "fewer than a block")
    refuses("beamform run.h5 --mics array.xml --grid x=-1:1:1e-6,y=-1:1:1e-6,z=1", "GB of memory")
    refuses("beamform run.h5 --mics array.xml --grid x=0,y=0", "x, y and z", 2)
    write_recording(np.ones((3000, 4)), np.eye(4, 3))
    refuses("beamform run.h5 --mics array.xml --grid x=0,y=0,z=1", "on microphone 3")
    run(f"arrayforward --source z=1 --duration 0.1 | beamform {GRID} --freq 4000 | deconv-ista -o once.h5")
    refuses("deconv-ista once.h5", "only a delay-and-sum map")


def test_real_sources(run, data):
    grid = "--grid x=-2:1:0.02,y=-1:0:0.02,z=4.6"
    run(f"cat {data}/acoustic/chardon_4858Hz_CsmEss.h5 | beamform --sound-speed 344 {grid} -o map.h5")
    assert read("map.h5").max() == pytest.approx(106657.2, rel=1e-5)
    found = table(run("deconv-ista map.h5 | field-peaks --format csv").stdout)[:4]
    for x, y, _ in scipy.io.loadmat(data / "acoustic/Xgt.mat")["Xgt"]:
        assert np.hypot(found["x"] - x, found["y"] - y).min() < 0.025
    matlab = f"{data}/acoustic/damasdemo.mat"
    run(f"beamform {matlab}:Data --mics {matlab}:Pmic --freq 4858.3984375 --sound-speed 344 {grid} -o same.h5")
    run("field-compare same.h5 map.h5 --tolerance 1")


def test_real_aiaa_series_and_spectra_agree(run, data):
    run(f"beamform {data}/acoustic/b11aTimeSeries.h5 --block 128 {GRID} --freq 1000:20000 -o a.h5")
    run(f"beamform {data}/acoustic/b11aCsmEss.h5 {GRID} --freq 1000:20000 -o b.h5")
    # Acoular, which made the stored spectra, divides the sum of six blocks by 6.5.
    np.testing.assert_allclose(read("a.h5"), read("b.h5") * 6.5 / 6, atol=1e-5 * read("a.h5").max())


def test_real_geometries(run, data):
    for name, aperture in (("array_56", "1.3 m"), ("array_64", "0.3705 m"), ("minidsp_uma-16", "0.1782 m")):
        assert (
            aperture
            in run(f"arrayforward --mics {data}/acoustic/{name}.xml --source z=1 --duration 0.01 -o a.h5").stderr
        )
