import numpy as np
import pytest
import scipy.ndimage
import scipy.optimize
import tifffile
from references import read, rms, write

RANDOM = np.random.default_rng(0)
SLANTED = np.exp(-np.hypot(np.arange(-4, 4)[:, None] + 0.5 * np.arange(-4, 5), 0.6 * np.arange(-4, 5)))
SLANTED /= SLANTED.sum()


def test_ista_is_the_textbook_iteration(run):
    g = RANDOM.normal(size=(30, 41))
    tifffile.imwrite("g.tif", g)
    tifffile.imwrite("psf.tif", 3 * SLANTED)
    options = "--prior l1 --lambda 0.1 --solver ista --iterations 7 --boundary periodic --precision double"
    run(f"deconv-ista g.tif --psf psf.tif {options} -o f.h5")
    centred = np.roll(np.pad(SLANTED, ((0, 22), (0, 32))), (-4, -4), (0, 1))
    gain, f = np.fft.fft2(centred), np.zeros_like(g)
    for _ in range(7):
        step = f + np.fft.ifft2(gain.conj() * (np.fft.fft2(g) - gain * np.fft.fft2(f))).real
        f = np.sign(step) * np.maximum(abs(step) - 0.05, 0)
    np.testing.assert_allclose(read("f.h5"), f, atol=1e-10)


@pytest.mark.parametrize("solver", ["auto", "fista"])
def test_non_negative_least_squares_equals_scipy(run, solver):
    matrix, g = RANDOM.normal(size=(60, 25)), RANDOM.normal(size=60)
    write("p.h5", g=g, H=matrix)
    run(f"deconv-ista p.h5:g --matrix p.h5:H --prior non-negative --solver {solver} -o f.h5")
    np.testing.assert_allclose(read("f.h5", "f"), scipy.optimize.nnls(matrix, g)[0], atol=1e-7)


def test_sparse_recovery_chooses_a_lambda_near_the_best(run):
    run("field-synth --kind pairs --count 6 -o clean.h5; deconv-ista clean.h5:g --matrix clean.h5:H -o f.h5")
    assert rms(read("f.h5") - read("clean.h5", "f")) < 1e-5
    run("field-synth --kind pairs --count 20 --noise 0.02 -o p.h5")

    def error(options):
        run(f"deconv-ista p.h5:g --matrix p.h5:H {options} -o f.h5")
        return rms(read("f.h5") - read("p.h5", "f"))

    assert error("") < 1.12 * min(error(f"--lambda {weight}") for weight in (0.01, 0.02, 0.04, 0.08))


@pytest.mark.parametrize("prior", ["l1", "non-negative"])
def test_spikes_come_back(run, prior):
    run("field-synth --kind spikes --size 96x80 -o f.h5")
    truth = read("f.h5")
    g = scipy.ndimage.gaussian_filter(truth, 1.2) + 0.001 * RANDOM.normal(size=truth.shape)
    tifffile.imwrite("g.tif", g)
    run(f"deconv-ista g.tif --psf gaussian:1.2 --prior {prior} --boundary reflect -o back.h5")
    assert rms(read("back.h5") - truth) < (0.15 if prior == "l1" else 0.6) * rms(truth)


@pytest.mark.parametrize("prior", ["hessian", "wavelet"])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e9])
def test_cropped_picture_under_a_slanted_blur_at_any_scale(run, prior, scale):
    run("field-synth --size 200x160 --seed 3 -o f.h5")
    truth = read("f.h5").astype(float)
    g = (scipy.ndimage.convolve(truth, np.pad(SLANTED, ((0, 1), (0, 0)))) + 0.05 * RANDOM.normal(size=truth.shape))[
        10:-10, 10:-10
    ]
    truth = truth[10:-10, 10:-10]
    tifffile.imwrite("g.tif", scale * g)
    tifffile.imwrite("psf.tif", SLANTED)
    run(f"deconv-ista g.tif --psf psf.tif --prior {prior} -o back.h5")
    error = read("back.h5") / scale - truth
    assert rms(error) < 0.35 * rms(g - truth)
    assert rms(error[4:-4, 4:-4]) < 0.25 * rms(g - truth)


@pytest.mark.parametrize("options", ["", "--boundary reflect", "--prior wavelet", "--iterations 700"])
def test_picture_without_noise_on_a_large_offset(run, options):
    run("field-synth --size 83x61 -o f.h5")
    truth = 101325 + 1e-3 * read("f.h5").astype(float)
    g = scipy.ndimage.gaussian_filter(truth, 1.5)
    write("g.h5", g=g)
    run(f"deconv-ista g.h5 --psf gaussian:1.5 {options} -o back.h5")
    assert rms(read("back.h5") - truth) < 0.5 * rms(g - truth)


def test_signal_and_flat_picture(run):
    truth = np.repeat([0, 3, 1, 4, 0], 40).astype(float)
    g = scipy.ndimage.gaussian_filter1d(truth, 3) + 0.005 * RANDOM.normal(size=200)
    write("g.h5", g=g, flat=np.full((20, 20), 7.0))
    run("deconv-ista g.h5:g --psf gaussian:3 -o f.h5; deconv-ista g.h5:flat --psf gaussian:1 -o flat.h5")
    assert rms(read("f.h5") - truth) < 0.8 * rms(g - truth)
    np.testing.assert_allclose(read("flat.h5"), 7)


def total_variation_minimum(g, weight, low, high):
    """By Chambolle and Pock's iteration, for no blur."""
    f, ahead, dual = g.copy(), g.copy(), np.zeros((2, *g.shape))
    for _ in range(4000):
        dual += np.array([np.diff(ahead, axis=0, append=ahead[-1:]), np.diff(ahead, axis=1, append=ahead[:, -1:])])
        dual /= np.maximum(1, np.hypot(*dual) / (weight / 2))
        divergence = np.diff(dual[0], axis=0, prepend=0) + np.diff(dual[1], axis=1, prepend=0)
        following = np.clip((f + (divergence + g) / 8) / (1 + 1 / 8), low, high)
        f, ahead = following, 2 * following - f
    return f


@pytest.mark.parametrize("solver", ["admm", "fista"])
@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (0.1, 0.9), (0, np.inf)])
def test_total_variation_reaches_the_minimum_within_its_bounds(run, solver, bounds):
    g = np.kron([[0, 1, 0.3], [1, 0, 0.6]], np.ones((12, 11))) + 0.3 * RANDOM.normal(size=(24, 33))
    write("g.h5", g=g)
    options = f"--prior tv --lambda 0.4 --solver {solver} --bounds={bounds[0]}:{bounds[1]}"
    best = total_variation_minimum(g, 0.4, *bounds)
    for effort, tolerance in ("", 0.01), ("--iterations 1500", 2e-4):
        run(f"deconv-ista g.h5 {options} {effort} -o f.h5")
        assert rms(read("f.h5") - best) < tolerance
        assert bounds[0] <= read("f.h5").min() <= read("f.h5").max() <= bounds[1]


def test_total_variation_converges_on_pure_noise_and_keeps_spikes(run):
    noise = 0.01 * RANDOM.normal(size=(32, 32))
    spikes = np.zeros_like(noise)
    spikes[5::12, 7::16] = 1
    write("p.h5", noise=noise, spikes=spikes + noise)
    run("deconv-ista p.h5:noise --prior tv -o flat.h5; deconv-ista p.h5:spikes --prior tv -o f.h5")
    assert read("flat.h5").std() < 0.002
    assert read("f.h5")[spikes > 0].min() > 0.4


def test_bounded_least_squares_equals_scipy(run):
    matrix, g = RANDOM.normal(size=(60, 25)), RANDOM.normal(size=60)
    write("p.h5", g=g, H=matrix)
    run("deconv-ista p.h5:g --matrix p.h5:H --lambda 0 --bounds -0.1:0.15 -o f.h5")
    np.testing.assert_allclose(read("f.h5"), scipy.optimize.lsq_linear(matrix, g, (-0.1, 0.15), "bvls").x, atol=1e-7)


def test_bad_input(run, refuses):
    write("p.h5", g=np.ones(5), H=np.ones((4, 6)), holed=np.where(np.eye(20), np.nan, 1), zero=np.zeros((3, 3)))
    refuses("deconv-ista p.h5:g --matrix p.h5:H", "needs 4 values")
    refuses("deconv-ista p.h5:holed --matrix p.h5:holed", "NaN")
    refuses("deconv-ista p.h5:holed --bounds 2:1", "backwards", 2)
    refuses("deconv-ista p.h5:holed --psf p.h5:zero", "positive sum")
    refuses("deconv-ista p.h5:holed --psf gaussian:1 --prior l1 --solver admm", "does not handle", 2)
