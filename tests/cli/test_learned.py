"""lista-train, net-train and net-apply, against NumPy and the classical tools."""

import os
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT
from references import gaussian_psf
from scipy import ndimage

PAIRS = "pairs.h5:g --truth pairs.h5:f --matrix pairs.h5:H"
SCENES = "scenes.h5:g --truth scenes.h5:f --psf gaussian:1.5"


def save(name, **arrays):
    with h5py.File(name, "w") as file:
        for key, values in arrays.items():
            file[key] = values


def load(name, variable="f"):
    with h5py.File(name) as file:
        return file[variable][()]


def attribute(name, key):
    with h5py.File(name) as file:
        return np.ravel(file.attrs[key])[0]


def decibels(found, truth):
    return 10 * np.log10(np.sum((found - truth) ** 2) / np.sum(truth**2))


def sparse_pairs(m=30, n=60, count=600, snr=None):
    """Writes pairs.h5, and test.h5 with as many other pairs, which it returns with the matrix."""
    random = np.random.default_rng(1)
    matrix = random.normal(size=(m, n))
    matrix /= np.linalg.norm(matrix, axis=0)
    for name in ("pairs.h5", "test.h5"):
        f = random.normal(size=(count, n)) * (random.random((count, n)) < 0.1)
        g = f @ matrix.T
        if snr:
            g += g.std() * 10 ** (-snr / 20) * random.normal(size=g.shape)
        save(name, g=g, f=f, H=matrix)
    return matrix, g, f


def blocks(random, count, rows, columns):
    scenes = np.full((count, rows, columns), 20.0)
    y, x = np.indices((rows, columns))
    for scene in scenes:
        for _ in range(rows * columns // 200):
            dy, dx = np.abs(y - random.uniform(0, rows)), np.abs(x - random.uniform(0, columns))
            size = random.uniform(3, 10, 2)
            inside = (dy < size[0]) & (dx < size[1]) if random.random() < 0.5 else np.hypot(dy, dx) < size[0]
            scene[inside] = random.uniform(20, 60)
    return scenes


def blurred_scenes(count=120, mode="reflect"):
    """Writes scenes.h5, and test.h5 with pictures of another size, which it returns."""
    random = np.random.default_rng(2)
    for name, shape in (("scenes.h5", (count, 32, 32)), ("test.h5", (4, 45, 70))):
        f = blocks(random, *shape)
        g = ndimage.convolve(f, gaussian_psf(1.5)[None], mode=mode) + 0.5 * random.normal(size=f.shape)
        save(name, g=g, f=f)
    return g, f


@pytest.mark.parametrize("structure", ["shared", "steps", "free", "momentum"])
def test_an_untrained_network_is_its_iterations(run, structure):
    _, g, _ = sparse_pairs(count=40)
    save("large.h5", g=1000 * g, f=load("test.h5") / 7, H=7000 * load("test.h5", "H"))
    run(
        f"lista-train {PAIRS.replace('pairs', 'large')} --structure {structure} --layers 4 --lambda 2e6 --iterations 0 -o m.h5"
    )
    run("net-apply --model m.h5 large.h5:g -o found.h5")
    solver = "fista" if structure == "momentum" else "ista"
    run(f"deconv-ista large.h5:g --matrix large.h5:H --solver {solver} --lambda 2e6 --iterations 4 -o classical.h5")
    assert decibels(load("found.h5"), load("classical.h5")) < -90


def test_an_untrained_network_is_ista_on_pictures(run):
    run("field-synth --kind spikes --count 6 --size 40x30 --density 0.02 -o f.h5")
    save("g.h5", g=ndimage.convolve(load("f.h5"), gaussian_psf(1)[None], mode="wrap"))
    options = "--psf gaussian:1 --boundary periodic --prior l1 --lambda 0.01"
    run(
        f"lista-train g.h5 --truth f.h5 {options} --structure free --layers 9 --iterations 0 | net-apply --model - g.h5 -o found.h5"
    )
    run(f"deconv-ista g.h5 {options} --solver ista --iterations 9 -o classical.h5")
    assert decibels(load("found.h5"), load("classical.h5", "g")) < -80


@pytest.mark.parametrize(("snr", "target"), [(None, -100), (40, -44.5)])
def test_the_standard_sparse_problem(run, snr, target):
    _, _, f = sparse_pairs(250, 500, 1000, snr)
    run(
        f"lista-train {PAIRS} --layers 16 --iterations 30 -o lista.h5 && net-apply --model lista.h5 test.h5:g -o found.h5"
    )
    assert decibels(load("found.h5"), f) < target


@pytest.mark.parametrize("structure", ["shared", "steps", "free", "momentum", "analytic", "vamp"])
def test_unrolled_networks_beat_their_start(run, structure):
    _, _, f = sparse_pairs(count=4000, snr=30)
    errors = []
    for steps in (0, 250):
        run(
            f"lista-train {PAIRS} --structure {structure} --layers 4 --iterations {steps} | net-apply --model - test.h5:g -o found.h5"
        )
        errors.append(decibels(load("found.h5"), f))
    assert errors[1] < errors[0] - 0.3


def test_its_own_pairs_serve_data_of_any_scale(run):
    _, g, f = sparse_pairs(60, 120, 200, 40)
    save("faint.h5", g=g * 1e-9)
    run("lista-train --matrix pairs.h5:H --iterations 50 | net-apply --model - faint.h5 -o found.h5")
    assert np.median([decibels(a, b) for a, b in zip(load("found.h5") * 1e9, f, strict=True)]) < -38


def test_points_behind_a_blur(run):
    run("field-synth --kind spikes --size 110x90 --density 0.005 -o f.h5")
    f = load("f.h5")
    save(
        "g.h5",
        g=ndimage.convolve(f, gaussian_psf(1.5), mode="constant")
        + 1e-4 * np.random.default_rng(0).normal(size=f.shape),
    )
    run("lista-train --psf gaussian:1.5 --structure analytic --iterations 150 | net-apply --model - g.h5 -o found.h5")
    assert decibels(load("found.h5"), f) < -12


def test_sources_behind_a_beamformer(run, refuses):
    run("arrayforward --source x=0.2,y=0.1,z=1,level=80 --source x=-0.16,y=-0.04,z=1,level=76 -o run.h5")
    beamform = "beamform run.h5 --grid x=-0.4:0.4:0.04,y=-0.4:0.4:0.04,z=1"
    run(f"{beamform} --freq 2900:3100 --sum -o map.h5 && lista-train map.h5 --iterations 200 -o net.h5")
    run("net-apply --model net.h5 map.h5 | field-peaks -o found.h5 && deconv-ista map.h5 | field-peaks -o classical.h5")
    for column, tolerance in (("x", 0.01), ("y", 0.01), ("level", 0.5)):
        np.testing.assert_allclose(load("found.h5", column)[:2], load("classical.h5", column)[:2], atol=tolerance)
    run(f"{beamform} --freq 4000 -o other.h5 && {beamform} --freq 3000:3100 -o several.h5")
    refuses("net-apply --model net.h5 other.h5", "its point-spread is not the one")
    refuses("lista-train several.h5", "serves one line or band")


@pytest.mark.parametrize("structure", ["A", "BHt", "HtC"])
def test_the_analytic_forms_start_as_the_posterior_mean(run, structure):
    matrix, g, _ = sparse_pairs(snr=20)
    run(
        f"net-train {PAIRS} --structure {structure} --noise-std 0.1 --prior-std 2 --iterations 0 | net-apply --model - test.h5:g -o found.h5"
    )
    assert decibels(load("found.h5"), np.linalg.solve(matrix.T @ matrix + np.eye(60) / 400, matrix.T @ g.T).T) < -100
    blurred_scenes(8)
    scales = "--noise-std 0.5 --prior-std 6"
    run(
        f"net-train {SCENES} --structure {structure} {scales} --iterations 0 | net-apply --model - test.h5:g -o found.h5"
    )
    run(f"deconv-bayes test.h5:g --psf gaussian:1.5 {scales} --method exact -o classical.h5")
    assert np.abs(load("found.h5") - load("classical.h5", "g")).max() < 0.01


@pytest.mark.parametrize("structure", ["a", "bht", "htc"])
def test_dense_forms_reach_the_best_linear_estimate(run, structure):
    random = np.random.default_rng(3)
    matrix = random.normal(size=(20, 24))
    root = ndimage.gaussian_filter1d(np.eye(24), 2) * 3
    f = 200 + random.normal(size=(6000, 24)) @ root
    g = f @ matrix.T + 3 * random.normal(size=(6000, 20))
    save("pairs.h5", g=g[:5000], f=f[:5000], H=matrix)
    save("test.h5", g=g[5000:])
    run(f"net-train {PAIRS} --structure {structure} | net-apply --model - test.h5 -o found.h5")
    covariance = root.T @ root
    best = 200 + (g[5000:] - 200 * matrix.sum(1)) @ np.linalg.solve(
        matrix @ covariance @ matrix.T + 9 * np.eye(20), matrix @ covariance
    )
    if structure == "htc":  # what lies beyond the range of the transpose is out of its reach
        best = 200 + (best - 200) @ np.linalg.pinv(matrix) @ matrix
    assert decibels(load("found.h5"), f[5000:]) < decibels(best, f[5000:]) + 0.1


@pytest.mark.parametrize(
    ("structure", "gain"),
    [
        ("a", 0),
        ("bht", 0),
        ("htc", 0),
        ("fourier", 0),
        ("wavelet", 0.1),
        ("feed-forward", 2),
        ("residual", 2),
        ("encoder-decoder", 2),
    ],
)
def test_convolutional_networks_beat_their_start_on_pictures_of_another_size(run, structure, gain):
    g, f = blurred_scenes()
    results = []
    for steps in (0, 200):
        run(
            f"net-train {SCENES} --structure {structure} --iterations {steps} --batch 8 | net-apply --model - test.h5:g -o found.h5"
        )
        results.append(load("found.h5"))
    if structure in ("feed-forward", "residual"):
        np.testing.assert_allclose(results[0], g, atol=2e-3)
    assert decibels(results[1], f) < decibels(results[0], f) - gain


@pytest.mark.parametrize("structure", ["feed-forward", "residual", "encoder-decoder"])
def test_dense_networks_beat_their_start(run, structure):
    _, _, f = sparse_pairs(12, 16, 8000, 30)
    errors = []
    for steps in (0, 600):
        run(
            f"net-train {PAIRS} --structure {structure} --iterations {steps} | net-apply --model - test.h5:g -o found.h5"
        )
        errors.append(decibels(load("found.h5"), f))
    assert errors[1] < errors[0] - 0.5


def test_signals_finer_pixels_and_one_picture(run):
    random = np.random.default_rng(4)
    f = np.repeat(random.normal(size=(300, 12)), 9, axis=1)
    g = ndimage.gaussian_filter1d(f, 1.5) + 0.1 * random.normal(size=f.shape)
    save("scenes.h5", g=g[:280], f=f[:280])
    save("test.h5", g=g[280:, :100])
    run(f"net-train {SCENES} --iterations 300 --batch 16 | net-apply --model - test.h5 -o found.h5")
    assert decibels(load("found.h5"), f[280:, :100]) < decibels(g[280:, :100], f[280:, :100]) - 2

    run("field-synth --kind machinery --size 320x256 -o scene.h5")
    run("irforward scene.h5 --emissivity 0.9 --psf gaussian:1.2 --decimate 2 --noise 0.1 -o camera.h5")
    run("net-train camera.h5 --truth scene.h5 --iterations 150 | net-apply --model - camera.h5 -o found.h5")
    run("deconv-bayes camera.h5 | irinvert -o classical.h5")
    truth = load("scene.h5", "temperature")
    assert decibels(load("found.h5"), truth) < decibels(load("classical.h5", "temperature"), truth) - 0.5


def test_without_truth_on_a_matrix(run):
    random = np.random.default_rng(5)
    matrix = random.normal(size=(40, 25))
    f = 1 + random.normal(size=(3000, 3)) @ random.normal(size=(3, 25))
    g = f @ matrix.T + 2 * random.normal(size=(3000, 40))
    save("pairs.h5", g=g[:2500], H=matrix)
    save("test.h5", g=g[2500:])
    run("net-train pairs.h5:g --matrix pairs.h5:H --noise-std 2 --prior-std 1.5 -o net.h5")
    run("net-apply --model net.h5 pairs.h5:g -o own.h5")
    own = load("own.h5")
    residuals = g[:2500] - own @ matrix.T
    loss = (np.sum(residuals**2) / 4 + np.sum((own - own.mean(0)) ** 2) / 2.25) / residuals.size
    assert load("net.h5", "validation_loss").min() == pytest.approx(loss, rel=0.1)
    assert decibels(load("net.h5", "prior_covariance"), np.cov(own.T)) < -30
    assert decibels(load("net.h5", "noise_covariance"), residuals.T @ residuals / 2500) < -25
    run("deconv-bayes test.h5 --learned-prior net.h5 -o learned.h5")
    run("deconv-bayes test.h5 --matrix pairs.h5:H --noise-std 2 --prior-std 1.5 -o plain.h5")
    assert decibels(load("learned.h5"), f[2500:]) < decibels(load("plain.h5"), f[2500:]) - 1
    assert np.mean(np.abs(load("learned.h5") - f[2500:]) < 2 * load("learned.h5", "f_std")) > 0.94


def test_a_learned_prior_owns_up_to_what_it_cannot_see(run):
    random = np.random.default_rng(7)
    matrix = random.normal(size=(30, 60))
    f = 20 + ndimage.gaussian_filter1d(random.normal(size=(500, 60)), 4)
    g = f @ matrix.T + 0.05 * random.normal(size=(500, 30))
    save("pairs.h5", g=g, H=matrix, larger=3 * g)
    run(
        "net-train pairs.h5:g --matrix pairs.h5:H --iterations 50 -o net.h5 && deconv-bayes pairs.h5:g --learned-prior net.h5 -o found.h5"
    )
    assert 0.6 < np.sqrt(np.mean(((load("found.h5") - f) / load("found.h5", "f_std")) ** 2)) < 1.5
    assert "far from what" in run("deconv-bayes pairs.h5:larger --learned-prior net.h5 -o found.h5", 3).stderr


def test_without_truth_on_pictures(run, refuses):
    random = np.random.default_rng(6)
    parts = blocks(random, 3, 24, 28) - 20
    f = 20 + np.einsum("nk,kyx->nyx", random.uniform(0, 1, (210, 3)), parts)
    psf = gaussian_psf(1)
    g = ndimage.convolve(f, psf[None], mode="reflect") + random.normal(size=f.shape)
    save("g.h5", g=g[:200])
    save("test.h5", g=g[200:])
    run("net-train g.h5 --psf gaussian:1 --boundary reflect --structure residual --iterations 150 --batch 8 -o net.h5")
    run("net-apply --model net.h5 test.h5 -o found.h5 && deconv-bayes test.h5 --learned-prior net.h5 -o learned.h5")
    assert decibels(load("found.h5"), f[200:]) < decibels(g[200:], f[200:]) - 1

    def covariance(name, diagonal):
        with h5py.File("net.h5") as file:
            patterns = file.get(f"{name}_pattern", np.zeros((1, 24, 28)))[()].reshape(-1, 672)
        return np.diag(diagonal.ravel()) + patterns.T @ patterns

    matrix = ndimage.convolve(np.eye(672).reshape(-1, 24, 28), psf[None], mode="reflect").reshape(672, 672).T
    prior = covariance("prior", load("net.h5", "prior_variance") + load("net.h5", "posterior_variance"))
    least = (attribute("net.h5", "scaled_noise") * attribute("net.h5", "data_scale")) ** 2
    noise = covariance("noise", np.maximum(load("net.h5", "noise_variance"), least))
    gain = np.linalg.solve(matrix @ prior @ matrix.T + noise, matrix @ prior)
    mean = load("net.h5", "prior_mean").ravel()
    np.testing.assert_allclose(
        load("learned.h5", "g").reshape(10, -1), mean + (g[200:].reshape(10, -1) - matrix @ mean) @ gain, atol=1e-2
    )
    ratios = load("learned.h5", "g_std")[0].ravel() / np.sqrt(np.diag(prior - prior @ matrix.T @ gain))
    assert np.quantile(np.abs(ratios - 1), 0.95) < 0.2
    save("other.h5", g=g[200:, :20])
    refuses("deconv-bayes other.h5 --learned-prior net.h5", "the prior was learned from 24 x 28")


def test_the_infrared_chain(run):
    camera = "irforward --psf gaussian:1.2 --noise 0.05 --distance 20 --reflected 18C"
    run(f"field-synth --kind machinery --count 300 --size 48x48 | tee parts.h5 | {camera} -o camera.h5")
    run(f"field-synth --kind machinery --size 200x150 --seed 1 | tee scene.h5 | {camera} -o test.h5")
    run("net-train camera.h5 --truth parts.h5 --structure infrared --iterations 500 --batch 8 -o chain.h5")
    np.testing.assert_allclose(load("chain.h5", "class_emissivity"), [0.95, 0.9, 0.3, 0.65], atol=0.005)
    run(
        "net-apply --model chain.h5 test.h5 -o found.h5 && deconv-bayes test.h5 | irinvert --emissivity 0.7 -o single.h5"
    )
    truth, found, chances = (
        load("scene.h5", "temperature"),
        load("found.h5", "temperature"),
        load("found.h5", "probability"),
    )
    np.testing.assert_allclose(chances.sum(0), 1, atol=1e-5)
    np.testing.assert_array_equal(chances.argmax(0), load("found.h5", "labels"))
    assert np.mean(load("found.h5", "labels") == load("scene.h5", "labels")) > 0.85
    assert np.abs(found - truth).mean() < 0.6 * np.abs(load("single.h5", "temperature") - truth).mean()
    assert 0.85 < np.mean(np.abs(found - truth) < 2 * load("found.h5", "temperature_std")) < 0.995


def test_emissivities_for_each_frame_are_undone(run):
    run("field-synth --kind machinery --count 70 --size 150x120 | tee parts.h5 | irforward | irinvert -o back.h5")
    np.testing.assert_allclose(load("back.h5", "temperature"), load("parts.h5", "temperature"), atol=1e-3)
    run(
        "irforward parts.h5 --regions parts.h5:labels --emissivity 0=0.95,1=0.9,2=0.3,3=0.65 -o a.h5 && irforward parts.h5 -o b.h5"
    )
    np.testing.assert_allclose(load("a.h5", "signal"), load("b.h5", "signal"), rtol=1e-6)


def test_a_training_repeats_resumes_and_draws_its_curve(run, refuses):
    sparse_pairs(snr=30)
    train = f"lista-train {PAIRS} --structure steps --iterations 60"
    run(f"{train} -o a.h5 && {train} -o b.h5 && cmp a.h5 b.h5 && field-plot a.h5 -o curve.svg")
    run(f"lista-train {PAIRS} --resume a.h5 --iterations 60 -o more.h5")
    assert load("more.h5", "step")[-1] == 120
    assert attribute("more.h5", "validation_error_db") < attribute("a.h5", "validation_error_db")
    refuses(f"{train.replace('pairs', 'test')} --resume a.h5", "was trained with other data", 2)
    refuses(f"{train} --layers 3 --resume a.h5", "another structure", 2)


def test_a_signal_leaves_a_checkpoint_that_the_same_command_completes(run):
    blurred_scenes(200)
    command = f"net-train {SCENES} --iterations 300 --batch 8 --verbose -o net.h5"
    with subprocess.Popen(command.split(), stderr=subprocess.PIPE, text=True) as process:
        assert "step" in process.stderr.readline()
        os.kill(process.pid, signal.SIGTERM)
        process.communicate()
    assert process.returncode == 3
    assert 0 < load("net.h5.checkpoint", "step")[-1] < 300
    assert "continues from" in run(command).stderr
    assert load("net.h5", "step")[-1] == pytest.approx(300, abs=1)
    assert not Path("net.h5.checkpoint").exists()


def test_divergence_is_reported_and_the_best_weights_kept(run):
    _, f = blurred_scenes(20)
    assert "diverged" in run(f"net-train {SCENES} --learning-rate 50 --iterations 200 --batch 4 -o net.h5", 3).stderr
    run("net-apply --model net.h5 test.h5:g -o found.h5", 3)
    assert decibels(load("found.h5"), f) < -15


def test_pairs_that_do_not_match(run, refuses):
    matrix, g, f = sparse_pairs()
    save(
        "bad.h5",
        fewer=f[1:],
        shorter=f[:, 1:],
        shuffled=f[::-1],
        larger=10 * f,
        gap=np.where(f > 3, np.nan, f),
        H=matrix[::-1],
    )
    train = "lista-train test.h5:g --matrix test.h5:H --truth bad.h5:"
    refuses(train + "fewer", "both need a row for each pair")
    refuses(train + "shorter", "needs samples x 60")
    refuses(train + "shuffled", "g is unrelated to H f")
    refuses(train + "larger", "g is about 0.1 times H f")
    refuses(train + "gap", "'gap'")
    refuses("net-train test.h5:g --truth test.h5:f --matrix bad.h5:H", "g is unrelated to H f")
    refuses("net-train test.h5:g --truth test.h5:f", "give their --matrix")
    refuses(f"net-train {PAIRS} --structure wavelet", "works on pictures", 2)
    refuses("lista-train", "needs an operator", 2)
    g, f = blurred_scenes(20)
    save("bad.h5", kelvin=f + 273.15, shuffled=f[::-1])
    refuses("net-train test.h5:g --truth bad.h5:kelvin --psf gaussian:1.5", "below H f on average")
    refuses("net-train test.h5:g --truth bad.h5:shuffled --psf gaussian:1.5", "check the order of the frames")
    refuses(f"net-train {SCENES} --structure infrared", "--labels", 2)
    refuses(f"net-train {SCENES} --width 20", "multiples of 16", 2)


def test_data_of_another_shape_unit_or_operator(run, refuses):
    matrix, g, f = sparse_pairs(snr=40)
    run(f"lista-train {PAIRS} --iterations 20 -o lista.h5")
    save(
        "bad.h5",
        shorter=g[:, 1:],
        larger=1000 * g,
        smaller=g / 1000,
        some=g * np.where(np.arange(600) < 40, 50, 1)[:, None],
        other=f @ matrix[::-1].T,
    )
    refuses("net-apply --model lista.h5 bad.h5:shorter", "the model takes 30 real values")
    run(f"lista-train {PAIRS} --structure steps --iterations 20 -o steps.h5")
    assert "check their unit" in run("net-apply --model steps.h5 bad.h5:smaller -o out.h5", 3).stderr
    for name in ("larger", "some"):
        assert "far worse than in training" in run(f"net-apply --model steps.h5 bad.h5:{name} -o out.h5", 3).stderr
    assert "another operator" in run("net-apply --model lista.h5 bad.h5:other -o out.h5", 3).stderr

    run("field-synth --count 12 --size 40x40 -o f.h5 && irforward f.h5 --psf gaussian:1.5 --noise 0.1 -o g.h5")
    run("net-train g.h5 --truth f.h5 --iterations 5 -o net.h5 && net-apply --model net.h5 g.h5 -o celsius.h5")
    run("irinvert g.h5 --output-units F | net-apply --model net.h5 -o fahrenheit.h5")
    np.testing.assert_allclose(load("fahrenheit.h5"), load("celsius.h5"), atol=2e-3)
    run("irforward f.h5 --psf gaussian:2 -o wider.h5 && irforward f.h5 --psf gaussian:1.5 --noise 3 -o noisy.h5")
    refuses("net-apply --model net.h5 wider.h5", "not the one that the model was trained for")
    assert "noise" in run("net-apply --model net.h5 noisy.h5 -o out.h5", 3).stderr
    with h5py.File("pressure.h5", "w") as file:
        file.create_dataset("p", data=load("f.h5", "temperature")).attrs["units"] = "Pa"
    refuses("net-apply --model net.h5 pressure.h5", "is in Pa, and the model's data were in degC")
    with h5py.File("net.h5", "r+") as file:
        file.attrs["width"] = 48
    refuses("net-apply --model net.h5 g.h5", "the model is damaged")


def test_the_comparison_has_a_line_for_every_structure(run):
    lines = run(f"SECONDS_EACH=0.4 {ROOT}/share/workflows/learned-comparison.sh here").stdout.splitlines()[1:]
    errors = {line.split()[0]: float(line.split()[1]) for line in lines}
    assert len(errors) == 14
    assert errors["analytic"] < errors["a"] < 0
    assert Path("here/learned-comparison.png").exists()
