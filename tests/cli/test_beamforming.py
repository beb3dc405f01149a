"""The methods of beamform, and what it does with real recordings."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.io.wavfile
import scipy.optimize
import scipy.signal
from PIL import Image
from references import read

GRID = "--grid x=-0.5:0.5:0.025,y=-0.4:0.4:0.025,z=1"
SOURCES = [(0.25, 0.1, 80), (-0.2, 0.25, 74), (-0.05, -0.25, 70)]
X, Y = np.meshgrid(np.linspace(-0.5, 0.5, 41), np.linspace(-0.4, 0.4, 33))


def record(run, options="", name="run.h5"):
    sources = " ".join(f"--source x={x},y={y},z=1,level={level}" for x, y, level in SOURCES)
    run(f"arrayforward --mics spiral:40:0.8 {sources} --noise 55 --rate 25600 --duration 4 {options} -o {name}")


def decibels(power):
    return 10 * np.log10(power / 4e-10)


def band_level(level, lines):
    """Of white noise, in so many of a block's 511 lines."""
    return level + 10 * np.log10(lines / 511)


def near(x, y, radius=0.07):
    return np.hypot(X - x, Y - y) < radius


def transfer(frequency, positions):
    """(point, microphone)."""
    points = np.stack([X.ravel(), Y.ravel(), np.ones(X.size)], 1)
    r, r0 = np.linalg.norm(points[:, None] - positions, axis=2), np.linalg.norm(points, axis=1)[:, None]
    return r0 / r * np.exp(-2j * np.pi * frequency / 343 * (r - r0))


@pytest.mark.parametrize("diagonal", ["", "--keep-diagonal"])
@pytest.mark.parametrize("method", ["clean-sc", "damas", "cmf", "orthogonal"])
def test_sources_come_out_where_and_as_loud_as_they_are(run, method, diagonal):
    record(run)
    run(f"beamform run.h5 {GRID} --freq 4000:4475 --sum --method {method} {diagonal} -o map.h5")
    power = read("map.h5")[0]
    for x, y, level in SOURCES:
        assert decibels(power[near(x, y)].sum()) == pytest.approx(band_level(level, 20), abs=0.3)
    assert power[~sum(near(x, y) for x, y, _ in SOURCES).astype(bool)].sum() < 0.02 * power.sum()
    run("field-peaks map.h5 -o peaks.h5")
    np.testing.assert_allclose(
        np.stack([read("peaks.h5", "x"), read("peaks.h5", "y")], 1), np.array(SOURCES)[:, :2], atol=0.015
    )


@pytest.mark.parametrize("method", ["functional", "capon", "music"])
def test_sharper_beams_follow_their_formulas(run, method):
    record(run)
    run("beamform run.h5 --cross-spectra --freq 4000 -o csm.h5")
    run(
        f"beamform csm.h5 {GRID} --method {method} -o line.h5 && beamform run.h5 {GRID} --freq 4000:4475 --sum --method {method} -o map.h5"
    )
    matrix, a = read("csm.h5")[0].astype(complex), transfer(4000, read("run.h5", "model/array/position"))
    values, vectors = np.linalg.eigh(matrix)
    shares, energy, loading = abs(a.conj() @ vectors) ** 2, (abs(a) ** 2).sum(1), 0.1 * values.mean()
    expected = {
        "functional": (shares @ values**0.25 / energy) ** 4 / energy,
        "capon": 1 / (shares @ (1 / (values + loading))) - loading / energy,
        "music": energy / shares[:, :-3].sum(1) * (shares[:, :-3].sum(1) / energy).min(),
    }[method]
    np.testing.assert_allclose(read("line.h5").ravel(), expected, atol=3e-3 * expected.max())
    for x, y, level in SOURCES if method != "music" else []:
        assert decibels(read("map.h5")[0][near(x, y)].max()) == pytest.approx(band_level(level, 20), abs=0.3)


def test_covariance_fitting_is_non_negative_least_squares(run):
    run("arrayforward --mics spiral:14:0.8 --source x=0.26,y=0.11,z=1 --source x=-0.2,y=0,z=1,level=90 -o run.h5")
    run(
        f"beamform run.h5 --cross-spectra --freq 3000 | tee csm.h5 | beamform {GRID} --method cmf --keep-diagonal -o map.h5"
    )
    a = transfer(3000, read("run.h5", "model/array/position"))
    atoms, matrix = (a[:, :, None] * a[:, None].conj()).reshape(len(a), -1).T, read("csm.h5").ravel()
    best, misfit = scipy.optimize.nnls(np.vstack([atoms.real, atoms.imag]), np.hstack([matrix.real, matrix.imag]))
    assert np.linalg.norm(atoms @ read("map.h5").ravel() - matrix) < misfit + 0.01 * np.linalg.norm(matrix)
    assert read("map.h5").sum() == pytest.approx(best.sum(), rel=0.02)


def test_neither_the_map_nor_its_picture_is_mirrored(run):
    run(
        f"arrayforward --source x=0.3,y=0.2,z=1 | beamform {GRID} --freq 5000 --method functional | field-plot --colours grey -o map.png"
    )
    picture = np.asarray(Image.open("map.png").convert("L"), float)
    dark = picture < 40
    rows, columns = np.flatnonzero(dark.mean(1) > 0.4), np.flatnonzero(dark.mean(0) > 0.4)
    row, column = np.argwhere(picture[rows[0] : rows[-1], columns[0] : columns[-1]] > 128).mean(0)
    assert column / (columns[-1] - columns[0]) == pytest.approx(0.8, abs=0.04)
    assert row / (rows[-1] - rows[0]) == pytest.approx(0.25, abs=0.04)


def test_bands_weighting_and_regions(run):
    record(run)
    run(f"beamform run.h5 {GRID} --freq 1000:6000 -o lines.h5")
    run(f"beamform run.h5 {GRID} --freq 1250:5000 --bands third --weighting A -o bands.h5")
    centres, frequencies = read("bands.h5", "frequency"), read("lines.h5", "frequency")
    np.testing.assert_allclose(centres, 1000 * 2 ** (np.arange(1, 8) / 3))
    weights = 10 ** (
        np.interp(
            np.log(frequencies),
            np.log([1000, 1250, 1600, 2000, 2500, 3150, 4000, 5000, 6300]),
            [0, 0.6, 1, 1.2, 1.3, 1.2, 1, 0.5, -0.1],
        )
        / 10
    )
    for centre, power in zip(centres, read("bands.h5"), strict=True):
        inside = (frequencies >= centre / 2 ** (1 / 6)) & (frequencies < centre * 2 ** (1 / 6))
        assert power[20, 30] == pytest.approx(weights[inside] @ read("lines.h5")[inside, 20, 30], rel=0.02)
    assert "dB(A)" in run("field-peaks bands.h5 --format csv").stderr
    run("field-convert bands.h5 --slice frequency=0:2 | deconv-ista -o sources.h5")
    assert read("sources.h5")[1][near(0.25, 0.1)].sum() == pytest.approx(read("bands.h5")[1, 20, 30], rel=0.2)

    regions = " ".join(f"--region x={x - 0.06}:{x + 0.06},y={y - 0.06}:{y + 0.06}" for x, y, _ in SOURCES[:2])
    for method, tolerance in (("delay-and-sum", 0.7), ("clean-sc", 0.3)):  # the first hears side lobes too
        run(f"beamform run.h5 {GRID} --freq 5000:5475 --sum {regions} --method {method} -o regions.h5")
        np.testing.assert_allclose(
            read("regions.h5", "level")[0], [band_level(80, 20), band_level(74, 20)], atol=tolerance
        )
        assert read("regions.h5", "level")[0, 0] == pytest.approx(band_level(80, 20), abs=0.3)


def test_time_ranges_and_slices(run):
    run(
        "arrayforward --source x=0.2,y=0.1,z=1 --duration 0.3 -o a.h5 && arrayforward --source x=-0.3,y=0,z=1 --duration 0.3 -o b.h5"
    )
    with h5py.File("both.h5", "w") as file:
        file.create_dataset("time_data", data=np.vstack([read("a.h5"), read("b.h5")])).attrs["sample_freq"] = 51200
    beamform = f"beamform both.h5 --mics a.h5 {GRID} --freq 4000:4050"
    run(f"{beamform} --every 0.15 -o slices.h5 && {beamform} --time 0.3:0.45 -o third.h5")
    np.testing.assert_allclose(read("slices.h5", "time"), [0.075, 0.225, 0.375, 0.525])
    np.testing.assert_array_equal(read("slices.h5")[2], read("third.h5"))
    for step in ("field-convert", "deconv-ista"):
        run(f"{step} slices.h5 | field-peaks --count 1 -o peaks.h5")
        np.testing.assert_allclose(read("peaks.h5", "x"), [0.2] * 4 + [-0.3] * 4, atol=0.01)
        np.testing.assert_array_equal(read("peaks.h5", "frequency"), [4000, 4050] * 4)


def test_volumes_lists_and_directions(run):
    run("arrayforward --source x=0.1,y=-0.05,z=0.6 -o run.h5")
    run(
        "beamform run.h5 --grid x=-0.2:0.2:0.025,y=-0.2:0.2:0.025,z=0.3:1:0.05 --freq 5000 --steering true-location | field-peaks -o peaks.h5"
    )
    np.testing.assert_allclose([read("peaks.h5", axis)[0] for axis in "xyz"], [0.1, -0.05, 0.6], atol=0.01)
    Path("points.csv").write_text("x;y;z\n0,1;-0,05;0,6\n-0,2;0,2;0,6\n")
    run("beamform run.h5 --focus points.csv --sum --freq 3000:7950 | tee list.h5 | deconv-ista -o sources.h5")
    for name in ("list.h5", "sources.h5"):
        assert decibels(read(name)[0, 0]) == pytest.approx(band_level(94, 100), abs=0.3)
    run("arrayforward --mics spiral:30:0.4 --source x=-300,y=-300,z=500 -o far.h5")
    for method in ("", "--method clean-sc", "| deconv-ista"):
        run(f"beamform far.h5 --grid azimuth=0:357:3,elevation=0:87:3 --freq 3000 {method} | field-peaks -o peaks.h5")
        np.testing.assert_allclose(
            [read("peaks.h5", "azimuth")[0], read("peaks.h5", "elevation")[0]], [225, 49.7], atol=1.6
        )


def test_flow_and_warm_air(run):
    run("arrayforward --source x=0,y=0.1,z=1,level=80 --flow x=60 --air 40C -o run.h5")
    assert read("run.h5", "model/array/position").shape == (64, 3)
    peaks = f"{GRID} --freq 4000:5950 --sum | field-peaks --count 1 -o peaks.h5"
    run(f"beamform run.h5 {peaks}")
    np.testing.assert_allclose([read("peaks.h5", "x")[0], read("peaks.h5", "y")[0]], [0, 0.1], atol=0.004)
    assert read("peaks.h5", "level")[0] == pytest.approx(band_level(80, 40), abs=0.3)
    run(f"beamform run.h5 --flow x=0 {peaks}")
    assert read("peaks.h5", "x")[0] == pytest.approx(60 / 354.7, abs=0.025)  # the sound drifts downstream


def test_files_calibration_and_bad_channels(run):
    record(run)
    samples, positions = read("run.h5"), read("run.h5", "model/array/position")
    beamform = f"beamform --mics run.h5 {GRID} --freq 4000"
    run(f"{beamform} run.h5 -o whole.h5 && {beamform} run.h5 --exclude 3,8:9 -o fewer.h5")
    factors = np.random.default_rng(0).uniform(2, 5, 40) * np.where(np.arange(40) == 5, -1, 1)
    Path("factors.xml").write_text("<Calib>" + "".join(f'<pos factor="{factor}"/>' for factor in factors) + "</Calib>")
    for m in range(40):
        scipy.io.wavfile.write(f"mic{m:02}.wav", 25600, (samples[:, m] / factors[m]).astype(np.float32))
    assert "not calibrated" in run(f"{beamform} mic*.wav -o map.h5").stderr
    assert "in Pa^2" in run(f"{beamform} mic*.wav --calibration factors.xml -o map.h5").stderr
    np.testing.assert_allclose(read("map.h5"), read("whole.h5"), atol=1e-5 * read("whole.h5").max())

    samples[:, 2] = 0.3
    samples[:, 7] *= 0.01
    samples[:, 8] = samples[:, 8].clip(-0.3, 0.3)
    scipy.io.savemat("run.mat", {"pressure": samples.T})
    np.savetxt("millimetres.csv", 1000 * positions, delimiter=",", header="x,y,z", comments="")
    options = f"beamform run.mat --rate 25600 --calibration 1 --mics millimetres.csv {GRID} --freq 4000"
    assert "look like millimetres" in run(options, 1).stderr
    said = run(f"{options} --mic-units mm -o map.h5").stderr
    assert "dead, and left out: channels 3, 8" in said
    assert "clipped, and left out: channel 9" in said
    np.testing.assert_allclose(read("map.h5"), read("fewer.h5"), atol=1e-5 * read("whole.h5").max())
    scipy.io.savemat("run.mat", {"pressure": samples.clip(-0.3, 0.3)})
    assert "too many channels are clipped" in run(f"{options} --mic-units mm -o map.h5", 3).stderr


def test_the_point_spread_and_its_convolution(run):
    run(
        f"beamform --mics spiral:40:0.8 --point-spread x=0.25,y=0.1,z=1 {GRID} --freq 3333 --keep-diagonal -o spread.h5"
    )
    a = transfer(3333, read("spread.h5", "model/array/position"))
    np.testing.assert_allclose(
        read("spread.h5").ravel(), abs(a.conj() @ a[20 * 41 + 30] / (abs(a) ** 2).sum(1)) ** 2, atol=1e-4
    )
    run(
        "arrayforward --mics spiral:48:2 --source x=0.2,y=0.1,z=5,level=80 --source x=-0.1,y=0,z=5,level=77 --duration 3 -o run.h5"
    )
    run(
        f"beamform run.h5 {GRID.replace('z=1', 'z=5')} --freq 4000:4450 --sum | deconv-ista --convolution -o sources.h5"
    )
    for x, y, level in ((0.2, 0.1, 80), (-0.1, 0, 77)):
        assert decibels(read("sources.h5")[0][near(x, y)].sum()) == pytest.approx(band_level(level, 10), abs=0.4)


@pytest.mark.filterwarnings("ignore:Chunk")
@pytest.mark.parametrize("turning", ["", "--rpm -1500"])
def test_listening_gives_one_source_alone(run, turning):
    source = f"--source x=0.3,y=0.1,z=0.8,tone=3000,level=80{',rpm=-1500' if turning else ''}"
    run(f"arrayforward {source} --source x=-0.2,y=0,z=1,tone=5000,level=80 --hub x=0.1 --flow y=20 -o run.h5")
    run(f"beamform run.h5 --listen x=0.3,y=0.1,z=0.8 {turning} --hub x=0.1 -o source.wav")
    rate, signal = scipy.io.wavfile.read("source.wav")
    frequencies, power = scipy.signal.periodogram(signal[2560:-2560], rate, "hann", scaling="spectrum")
    assert frequencies[power.argmax()] == pytest.approx(3000)
    assert decibels(power.max()) == pytest.approx(80, abs=0.05)
    assert signal[2560:-2560].var() < 1.03 * power.max()


def test_a_turning_focus_finds_the_noisy_blade(run):
    blades = "--source x=0.25,y=0.1,z=1,level=80,rpm=1800 --source x=-0.2,y=0.25,z=1,level=74,rpm=1800"
    run(f"arrayforward {blades} --duration 1.2 -o run.h5")
    run(f"beamform run.h5 {GRID} --rpm 1800 --time 0.1037: --freq 4000:5950 --sum | field-peaks -o peaks.h5")
    np.testing.assert_allclose(read("peaks.h5", "x"), [0.25, -0.2], atol=0.006)
    np.testing.assert_allclose(read("peaks.h5", "y"), [0.1, 0.25], atol=0.006)
    np.testing.assert_allclose(read("peaks.h5", "level"), [band_level(80, 40), band_level(74, 40)], atol=0.3)
    run(f"beamform run.h5 {GRID} --freq 4000:5950 --sum | field-peaks -o still.h5")
    assert read("still.h5", "level")[0] < read("peaks.h5", "level")[0] - 8


def test_a_turning_tone_has_the_phase_of_its_emission_time(run):
    run("arrayforward --mics spiral:4:1 --source x=0.4,z=0.5,tone=2000,rpm=3000 --duration 0.1 -o run.h5")
    microphone, times = read("run.h5", "model/array/position")[3], np.arange(5120) / 51200
    emitted = times
    for _ in range(60):
        place = np.stack([0.4 * np.cos(100 * np.pi * emitted), 0.4 * np.sin(100 * np.pi * emitted), 0 * times + 0.5], 1)
        distance = np.linalg.norm(place - microphone, axis=1)
        emitted = times - distance / 343
    waves = (
        np.stack([np.cos(4000 * np.pi * emitted), np.sin(4000 * np.pi * emitted)], 1)
        * (np.hypot(0.4, 0.5) / distance)[:, None]
    )
    parts, misfit = np.linalg.lstsq(waves, read("run.h5")[:, 3], rcond=None)[:2]
    assert np.hypot(*parts) == pytest.approx(np.sqrt(2) * 1.0024, rel=2e-3)
    assert misfit[0] < 1e-5 * 5120


def test_real_recordings(run, data):
    folder = data / "acoustic"
    directions = f"--mics {folder}/respeaker_usb4.xml --grid azimuth=0:359:1,elevation=0:90:1 --freq 1000:4000 --sum"
    run(f"beamform {folder}/respeaker_az180_el20.wav {directions} | field-peaks -o peaks.h5")
    np.testing.assert_allclose([read("peaks.h5", "azimuth")[0], read("peaks.h5", "elevation")[0]], [180, 20], atol=3)
    run(
        f"beamform {folder}/b11aTimeSeries.h5 --cross-spectra --block 128 -o ours.h5 && field-convert {folder}/b11aCsmEss.h5 -o theirs.h5"
    )
    # That file's writer divided its 6 whole blocks by 6.5, and doubled the first and the last line.
    ours = read("ours.h5") * 6 / 6.5 * np.r_[2, np.ones(63), 2][:, None, None]
    np.testing.assert_allclose(ours, read("theirs.h5"), atol=1e-6 * abs(ours).max())
    truth = scipy.io.loadmat(folder / "Xgt.mat")["Xgt"][:, :2]
    for method in ("clean-sc", "damas", "cmf"):
        run(
            f"beamform {folder}/chardon_4858Hz_CsmEss.h5 --grid x=-2:1:0.02,y=-1:0:0.02,z=4.6 --method {method} | field-peaks --count 8 -o peaks.h5"
        )
        found = np.stack([read("peaks.h5", "x"), read("peaks.h5", "y")], 1)
        assert np.linalg.norm(found[:, None] - truth, axis=2).min(0).max() < 0.04, method


def test_low_bands_get_a_longer_block(run, refuses):
    run("arrayforward --mics spiral:8:1 --source z=1,level=80 --duration 20 --rate 8000 -o run.h5")
    beamform = "beamform run.h5 --grid x=0,y=0,z=1 --bands third"
    run(f"{beamform} --freq 63:500 -o map.h5")
    centres = read("map.h5", "frequency")
    np.testing.assert_allclose(centres, 1000 * 2 ** (np.arange(-12, -2) / 3))
    expected = 80 + 10 * np.log10(centres * (2 ** (1 / 6) - 2 ** (-1 / 6)) / 4000)
    np.testing.assert_allclose(10 * np.log10(read("map.h5").ravel() / 4e-10), expected, atol=0.7)
    refuses(f"{beamform} --freq 63:500 --block 256", "fewer than 3 lines")


def test_shuffled_channels_and_inverse_calibrations(run, refuses):
    run("arrayforward --mics spiral:12:1 --source z=1 --duration 0.1 -o run.h5")
    run("for n in {1..12}; do field-convert run.h5 --slice channel=$((n - 1)):$n -o ch$n.h5; done")
    beamform = f"beamform {GRID} --mics run.h5 --freq 4000"
    assert "as a * sorts them" in run(f"{beamform} ch*.h5 -o map.h5", 2).stderr
    run(f"{beamform} ch{{1..12}}.h5 -o map.h5; {beamform} ch{{12..1}}.h5 -o map.h5")
    for header, message in (("gain (mV/Pa)", "seems not"), ("Sensitivity", "seems not"), ("channel", "no column")):
        Path("factors.csv").write_text(header + "\n50" * 12)
        assert message in run(f"{beamform} run.h5 --calibration factors.csv -o map.h5", 1).stderr


def test_options_that_make_no_sense(run, refuses):
    run("arrayforward --mics spiral:8:1 --source z=1 --duration 0.1 -o run.h5")
    beamform = f"beamform run.h5 {GRID}"
    refuses(f"{beamform} --gamma 3", "does not apply to --method delay-and-sum", 2)
    refuses(f"{beamform} --method music --source-count 8", "fewer than the 8 microphones", 2)
    refuses(f"{beamform} --method capon --region x=0:1", "no levels that add up", 2)
    refuses(f"{beamform} --region x=3:4", "holds no point", 2)
    refuses(f"{beamform} --time 5:6", "holds none of its 0.1 s")
    refuses(f"{beamform} --every 0.01", "from a block")
    refuses(f"{beamform} --exclude 9", "it has 8")
    refuses(f"{beamform} --bands octave --freq 25000", "no whole band")
    refuses(f"{beamform} --flow x=400", "below the speed of sound")
    refuses(f"{beamform} --rpm 9000 --freq 2000", "as fast as sound", 2)
    run(f"{beamform} --method clean-sc --freq 3000 -o clean.h5")
    refuses("deconv-ista clean.h5", "only a delay-and-sum map")
