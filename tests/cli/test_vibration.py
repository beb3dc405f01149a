"""vib-spectrum, against SciPy, closed forms and real bearings."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.signal
import scipy.stats
from conftest import ROOT
from references import read

RATE = 12000
TIMES = np.arange(5 * RATE + 17) / RATE
BEARING = "--bearing elements=9,ball=7.94,pitch=39.04"
ORDERS = {"BPFO": 3.5848, "BPFI": 5.4152, "2xBSF": 4.7135}


def save(signal, **attributes):
    with h5py.File("signal.h5", "w") as file:
        file.create_dataset("x", data=signal).attrs.update({"sample_freq": RATE} | attributes)


def noise(seed=0, *shape):
    return np.random.default_rng(seed).normal(size=(len(TIMES), *shape))


def tone(frequency, amplitude=1.0, phase=0.0):
    return amplitude * np.cos(2 * np.pi * frequency * TIMES + phase)


def machine(seed, shaft, order=None, strength=1.0):
    """Strong harmonics of the shaft, a gear that they modulate, and impacts that slip and ring a resonance."""
    random = np.random.default_rng(seed)
    signal = 0.2 * noise(seed) + sum(tone(k * shaft, 3 / k**0.7, random.uniform(0, 7)) for k in range(1, 16))
    signal += tone(37 * shaft, 2) * (1 + tone(shaft, 0.5) + tone(2 * shaft, 0.3) + tone(3 * shaft, 0.2))
    if order:
        hits = np.cumsum((1 + 0.005 * random.normal(size=int(6 * order * shaft))) / (order * shaft * 0.992))
        impacts = np.bincount(np.round(hits * RATE).astype(int), 1 + 0.5 * np.cos(2 * np.pi * shaft * hits))[
            : len(TIMES)
        ]
        signal += (
            strength
            * np.convolve(impacts, np.exp(-900 * TIMES[:80]) * np.sin(2 * np.pi * 3400 * TIMES[:80]))[: len(TIMES)]
        )
    return signal


def verdicts():
    return dict(zip(read("faults.h5", "fault").astype(str), read("faults.h5", "verdict").astype(str), strict=True))


@pytest.mark.parametrize(
    ("window", "theirs", "block"), [("hann", "hann", 1024), ("blackman", "blackman", 999), ("flat-top", "flattop", 500)]
)
def test_spectra_equal_scipys(run, window, theirs, block):
    signal = 1e3 + noise(0, 2) + tone(1234.5, 3)[:, None]
    save(signal, units="g")
    options = f"signal.h5 --window {window} --block {block} --overlap 60%"
    run(f"vib-spectrum {options} -o density.h5 && vib-spectrum {options} --kind amplitude --channel 2 -o amplitude.h5")
    run(f"vib-spectrum {options} --kind spectrogram --channel 1 -o blocks.h5")
    settings = {"fs": RATE, "window": theirs, "nperseg": block, "noverlap": block - round(0.4 * block)}
    frequencies, density = scipy.signal.welch(signal.T, **settings)
    np.testing.assert_allclose(read("density.h5", "frequency"), frequencies)
    np.testing.assert_allclose(read("density.h5"), density, rtol=1e-8)
    np.testing.assert_allclose(
        read("amplitude.h5")[1:-1],
        np.sqrt(2 * scipy.signal.welch(signal[:, 1], scaling="spectrum", **settings)[1][1:-1]),
        rtol=1e-8,
    )
    _, times, blocks = scipy.signal.spectrogram(signal[:, 0], **settings)
    np.testing.assert_allclose(read("blocks.h5", "time"), times)
    np.testing.assert_allclose(read("blocks.h5"), blocks.T, atol=1e-9 * blocks.max())


def test_powers_add_up_and_tones_read_their_amplitude(run):
    signal = tone(123.4, 2) + tone(1000.3, 0.5) + 0.01 * noise()
    save(signal, units="m/s^2")
    for kind in ("density", "amplitude", "bands", "wavelet-bands", "statistics"):
        run(f"vib-spectrum signal.h5 --kind {kind} -o {kind}.h5")
    assert read("density.h5").sum() * read("density.h5", "frequency")[1] == pytest.approx(signal.var(), rel=1e-3)
    assert read("wavelet-bands.h5").sum() == pytest.approx(signal.var(), rel=1e-10)
    assert read("wavelet-bands.h5", "band_low")[read("wavelet-bands.h5").argmax()] == 93.75
    assert read("amplitude.h5").max() == pytest.approx(2, rel=2e-3)
    bands = dict(zip(read("bands.h5", "frequency").round(), read("bands.h5"), strict=True))
    np.testing.assert_allclose([bands[125], bands[1000]], [2, 0.125], rtol=2e-3)
    run("vib-spectrum signal.h5 --kind bands --bands octave --weighting a --freq 125 -o weighted.h5")
    assert 10 * np.log10(read("weighted.h5")[0] / 2) == pytest.approx(-16.3, abs=0.1)
    expected = {
        "rms": signal.std(),
        "crest_factor": abs(signal - signal.mean()).max() / signal.std(),
        "kurtosis": scipy.stats.kurtosis(signal, fisher=False),
    }
    for name, value in expected.items():
        assert read("statistics.h5", name)[0] == pytest.approx(value)
    assert read("statistics.h5", "velocity")[0] == pytest.approx(1000 * 2 / np.sqrt(2) / (2 * np.pi * 123.4), rel=2e-3)


def test_the_scalogram_is_morlets_in_physical_units(run):
    signal = tone(400, 3) * (TIMES < 2) + tone(1600, 0.5) * (TIMES > 3) + 0.1 * noise()
    save(signal)
    run("vib-spectrum signal.h5 --kind scalogram --freq 100:3200 -o pooled.h5 && field-plot pooled.h5 -o pooled.png")
    run("vib-spectrum signal.h5 --kind scalogram --freq 100:3200 --bands 1 --step 1 -o whole.h5")
    frequencies, times, sizes = read("pooled.h5", "frequency"), read("pooled.h5", "time"), read("pooled.h5")
    for frequency, amplitude, when in (
        (400, 3, (times > 0.2) & (times < 1.8)),
        (1600, 0.5, (times > 3.2) & (times < 4.8)),
    ):
        assert frequencies[sizes[:, when].mean(1).argmax()] == pytest.approx(frequency)
        assert sizes[:, when].mean(1).max() == pytest.approx(amplitude, rel=0.02)
    for frequency, row in zip(read("whole.h5", "frequency")[:5], read("whole.h5"), strict=False):
        phases = 2 * np.pi * frequency * np.arange(-800, 801) / RATE
        bell = np.exp(-((phases / 6) ** 2) / 2)
        np.testing.assert_allclose(
            row,
            abs(scipy.signal.fftconvolve(signal - signal.mean(), 2 * bell / bell.sum() * np.exp(1j * phases), "same")),
            atol=1e-4,
        )


def test_the_envelope_of_a_modulated_tone(run):
    save(tone(3000, 2) * (1 + tone(87.3, 0.25)) + tone(200, 10))
    run("vib-spectrum signal.h5 --kind envelope --envelope-band 2000:4000 -o envelope.h5")
    assert read("envelope.h5", "frequency")[read("envelope.h5").argmax()] == pytest.approx(87.3, abs=0.06)
    assert read("envelope.h5").max() == pytest.approx(0.5, rel=0.04)


@pytest.mark.parametrize("fault", ORDERS)
def test_a_fault_is_found_under_strong_harmonics_and_a_knock(run, fault):
    signal = machine(1, 29.95, ORDERS[fault], 0.7)
    signal[20000:20010] += 40 * np.cos(np.arange(10) * 2.7)
    save(signal)
    run(f"vib-spectrum signal.h5 --rpm 1780 {BEARING} --blades 5 -o faults.h5")
    assert [name for name, verdict in verdicts().items() if verdict == "fault"] == [fault]
    assert verdicts()["blade pass"] == "tone"


def test_healthy_machines_raise_no_alarm(run):
    shafts = np.linspace(29.5, 30.5, 24)
    knocks = [
        np.bincount((np.arange(140) / shaft * RATE).astype(int), minlength=len(TIMES)) * 6 * (k % 2)
        for k, shaft in enumerate(shafts)
    ]
    save(np.stack([machine(k, shaft) + knocks[k] for k, shaft in enumerate(shafts)], 1))
    run(f"vib-spectrum signal.h5 --shaft 30 {BEARING} --orders near=3.03,nearer=4.98 -o faults.h5")
    assert read("faults.h5", "verdict").shape == (24, 7)
    assert not {b"fault", b"lone line"} & set(read("faults.h5", "verdict").ravel())


@pytest.mark.parametrize(
    ("name", "fault", "line", "kurtosis"),
    [("InnerRaceFault_vload_1", "BPFI", 118.875, 51.054), ("OuterRaceFault_vload_6", "BPFO", 81.125, 6.593)],
)
def test_real_bearings(run, data, name, fault, line, kurtosis):
    source = f"vib-spectrum {data}/vibration/{name}.mat:bearing.gs --rate 48828"
    run(f"{source} --kind envelope -o envelope.h5 && {source} --kind statistics --units g -o statistics.h5")
    run(f"{source} --shaft 25 --bearing elements=8,ball=0.235,pitch=1.245 -o faults.h5")
    frequencies = read("envelope.h5", "frequency")
    assert frequencies[np.where(frequencies > 10, read("envelope.h5"), 0).argmax()] == pytest.approx(line, rel=0.015)
    assert [key for key, verdict in verdicts().items() if verdict == "fault"] == [fault]
    assert read("statistics.h5", "kurtosis")[0] == pytest.approx(kurtosis, abs=1e-3)


def test_signals_as_people_save_them(run, refuses):
    signal = tone(50)[:4000] + noise()[:4000]
    save(signal)
    run("vib-spectrum signal.h5 -o clean.h5")
    scipy.io.savemat("row.mat", {"x": signal[None]})
    Path("table.csv").write_text(
        "Time (ms);a (g)\r\n"
        + "".join(f"{1000 * t:.9f};{x}\r\n".replace(".", ",") for t, x in zip(TIMES, signal, strict=False))
    )
    np.savetxt("bare.txt", signal)
    for source in ("row.mat --rate 12000", "table.csv", "bare.txt --rate 12000"):
        run(f"vib-spectrum {source} -o other.h5")
        np.testing.assert_allclose(read("other.h5"), read("clean.h5"), rtol=1e-8)
    refuses("vib-spectrum bare.txt", "add --rate")
    Path("mixed.csv").write_text(
        "Time (us),Acc (g),Vel (mm/s)\n" + "".join(f"{100 * i},0,{i % 7}\n" for i in range(9999))
    )
    refuses("vib-spectrum mixed.csv", "differ in their units")
    assert "rms in mm/s" in run("vib-spectrum mixed.csv --channel 2 --kind statistics --format csv").stderr
    refuses("vib-spectrum mixed.csv --channel 1 --shaft 30 --orders BPFO=3.2", "does not vary")
    Path("words.csv").write_text("time,acc\n" + "".join(f"{i},({i % 7})\n" for i in range(99)))
    refuses("vib-spectrum words.csv", "no column that holds only numbers")
    refuses("vib-spectrum signal.h5 --block 8192", "fewer than a block")
    refuses("vib-spectrum signal.h5 --freq 10:7000", "past the Nyquist frequency")
    refuses("vib-spectrum signal.h5 --kind envelope --time 0:0.02", "the envelope of this band needs")
    refuses(f"vib-spectrum signal.h5 {BEARING}", "need the speed", 2)
    signal[77] = np.nan
    save(signal)
    refuses("vib-spectrum signal.h5", "time 77")


def test_the_fan_workflow_finds_all_three_faults(run):
    printed = run(f"{ROOT}/share/workflows/fan-inspection.sh here").stdout
    assert "noisy blade: 2 of 5" in printed
    assert "hottest spot: the bearing" in printed
    assert "damaged: BPFO" in printed
    assert len(list(Path("here").glob("fan-*.png"))) == 3
