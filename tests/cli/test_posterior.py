"""deconv-bayes against the dense formulas, and what it shares with deconv-ista: gaps, finer pixels and an unknown blur."""

from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
import scipy.optimize
import scipy.signal
import tifffile
from references import blurred_crop, gaussian_psf, read, rms, table, tuned_wiener_error, write

SLANTED = np.exp(-np.hypot(np.arange(-2, 2)[:, None] + 0.5 * np.arange(-2, 3), 0.6 * np.arange(-2, 3)))
SLANTED /= SLANTED.sum()
ORDERS = {"identity": 0, "gradient": 1, "laplacian": 2}
TOOLS = ["deconv-bayes", "deconv-ista"]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def precision_of(prior, shape, periodic=False):
    def along(n):
        differences = np.roll(np.eye(n), 1, 0) - np.eye(n) if periodic else np.diff(np.eye(n), axis=0)
        return differences.T @ differences

    laplacian = np.kron(along(shape[0]), np.eye(shape[1])) + np.kron(np.eye(shape[0]), along(shape[1]))
    return np.linalg.matrix_power(laplacian, ORDERS[prior])


def dense_posterior(matrix, g, precision, noise, prior):
    covariance = np.linalg.inv(matrix.T @ matrix / noise**2 + precision / prior**2)
    return covariance @ matrix.T @ g / noise**2, np.sqrt(np.diag(covariance))


def picture_posterior(g, psf, boundary, prior, noise, spread, factor=1):
    scene = factor * np.array(g.shape)
    reach = np.array(psf.shape) - 1
    frame = scene + reach * (boundary == "unknown")

    def forward(f):
        if boundary != "unknown":
            f = np.pad(f, [(n // 2, n - n // 2) for n in reach], "wrap" if boundary == "periodic" else "symmetric")
        return scipy.signal.convolve2d(f, psf, "valid").reshape(g.shape[0], factor, -1, factor).mean((1, 3))

    seen = np.isfinite(g)
    matrix = np.array([forward(unit.reshape(frame))[seen] for unit in np.eye(frame.prod())]).T
    both = dense_posterior(matrix, g[seen], precision_of(prior, frame, boundary == "periodic"), noise, spread)
    top, left = (frame - scene) // 2
    return [part.reshape(frame)[top : top + scene[0], left : left + scene[1]] for part in both]


def prior_draw(random, prior, side, spread):
    """A part of a larger periodic scene, so that its borders are nothing special."""
    curvature = 2 - 2 * np.cos(np.pi * np.arange(2 * side) / side)
    laplacian = np.add.outer(curvature, curvature)
    laplacian[0, 0] = np.inf
    white = np.fft.fft2(spread * random.normal(size=laplacian.shape))
    return np.fft.ifft2(white / laplacian ** (ORDERS[prior] / 2)).real[:side, :side]


def machine(run, size="176x144"):
    run(f"field-synth --size {size} --seed 3 -o scene.h5")
    return read("scene.h5").astype(float)


def blocks():
    y, x = np.indices((112, 128))
    return 20.0 + 10 * ((abs(y - 40) < 20) & (abs(x - 50) < 25)) + 18 * (np.hypot(y - 78, x - 92) < 17)


@pytest.mark.parametrize("prior", ORDERS)
@pytest.mark.parametrize("shape", [(40, 25), (20, 35)])
def test_matrix_posterior_is_the_dense_formula(run, random, prior, shape):
    matrix, g = random.normal(size=shape), random.normal(size=(3, shape[0]))
    write("p.h5", g=g, H=matrix)
    run(f"deconv-bayes p.h5:g --matrix p.h5:H --prior {prior} --noise-std 0.1 --prior-std 2 -o f.h5")
    mean, spread = dense_posterior(matrix, g.T, precision_of(prior, (1, shape[1])), 0.1, 2)
    np.testing.assert_allclose(read("f.h5", "f"), mean.T, atol=1e-8)
    np.testing.assert_allclose(read("f.h5", "f_std"), [spread] * 3, rtol=1e-7)


@pytest.mark.parametrize(("method", "tolerance"), [("auto", 0.05), ("variational", 0.05), ("gibbs", 0.1)])
def test_scales_of_a_matrix_maximise_the_evidence(run, random, method, tolerance):
    matrix = random.normal(size=(90, 40))
    g = 1e-9 * (matrix @ (2 * random.normal(size=40)) + 3 * random.normal(size=90))
    write("p.h5", g=g, H=matrix)
    run(f"deconv-bayes p.h5:g --matrix p.h5:H --method {method} -o f.h5")

    def deviance(logs):
        covariance = np.exp(2 * logs[0]) * np.eye(90) + np.exp(2 * logs[1]) * matrix @ matrix.T
        return np.linalg.slogdet(covariance)[1] + 1e18 * g @ np.linalg.solve(covariance, g)

    best = 1e-9 * np.exp(scipy.optimize.minimize(deviance, [1, 1]).x)
    np.testing.assert_allclose([read("f.h5", "noise_std"), read("f.h5", "prior_std")], best, rtol=tolerance)


def test_matrix_too_large_to_diagonalise(run, random):
    matrix = random.normal(size=(40, 5100)) * np.exp(-np.arange(5100) / 30)
    g = matrix @ random.normal(size=5100)
    write("p.h5", g=g, H=matrix)
    assert "sampled" in run("deconv-bayes p.h5:g --matrix p.h5:H --noise-std 0.1 --prior-std 1 -o f.h5").stderr
    gain = np.linalg.solve(matrix @ matrix.T + 0.01 * np.eye(40), matrix).T
    np.testing.assert_allclose(read("f.h5"), gain @ g, atol=0.05)
    assert rms(read("f.h5", "f_std") / np.sqrt(1 - np.sum(gain * matrix.T, 1)) - 1) < 0.09


@pytest.mark.parametrize("prior", ORDERS)
@pytest.mark.parametrize("boundary", ["unknown", "reflect", "periodic"])
@pytest.mark.parametrize("case", ["symmetric", "slanted", "gaps", "finer"])
def test_small_picture_is_the_dense_formula(run, random, prior, boundary, case):
    psf = gaussian_psf(0.7) if case == "symmetric" else SLANTED
    g = 3 + random.normal(size=(9, 10) if case == "finer" else (13, 18))
    if case == "gaps":
        g[4:8, 5:9] = g[0, 0] = np.nan
    factor = 2 if case == "finer" else 1
    write("p.h5", g=g, psf=psf)
    options = f"--boundary {boundary} --prior {prior} --noise-std 0.2 --prior-std 1.5 --upsample {factor}"
    run(f"deconv-bayes p.h5:g --psf p.h5:psf {options} -o f.h5")
    mean, spread = picture_posterior(g, psf, boundary, prior, 0.2, 1.5, factor)
    np.testing.assert_allclose(read("f.h5"), mean, atol=1e-6)
    np.testing.assert_allclose(read("f.h5", "g_std"), spread, rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "gaps", "worst"),
    [
        ("--psf gaussian:1.2", None, 0.02),
        ("--psf slanted.tif --prior gradient", None, 0.05),
        ("--psf gaussian:1.2", np.s_[5::13, 3::11], 0.02),
        ("--psf gaussian:1.2", np.s_[:, 30], 0.02),
        ("--psf gaussian:1.2", np.s_[10:22, :14], 0.35),
        ("", np.s_[5::13, 3::11], 0.02),
    ],
)
def test_large_picture_agrees_with_its_factorisation(run, random, options, gaps, worst):
    g = scipy.ndimage.gaussian_filter(machine(run, "62x47"), 1.2) + 0.05 * random.normal(size=(47, 62))
    g[gaps or np.s_[:0]] = np.nan
    tifffile.imwrite("g.tif", g.astype("f4"))
    tifffile.imwrite("slanted.tif", SLANTED)
    command = f"deconv-bayes g.tif {options} --noise-std 0.05 --prior-std 1"
    run(f"{command} -o quick.h5; {command} --method exact -o exact.h5")
    spread = read("exact.h5", "image_std")
    assert abs(read("quick.h5", "image_std") / spread - 1).max() < worst
    assert abs((read("quick.h5") - read("exact.h5")) / spread).max() < 0.3


@pytest.mark.parametrize("method", ["perturbation", "langevin", "gibbs"])
@pytest.mark.parametrize("problem", ["matrix", "picture"])
def test_samplers_agree_within_their_monte_carlo_error(run, random, method, problem):
    if problem == "matrix":
        matrix, g = random.normal(size=(30, 60)), random.normal(size=30)
        write("p.h5", g=g, H=matrix)
        operator, name = "--matrix p.h5:H", "f"
        mean, spread = dense_posterior(matrix, g, np.eye(60), 0.2, 1.5)
    else:
        g = random.normal(size=(13, 18))
        g[4:8, 5:9] = np.nan
        write("p.h5", g=g, psf=SLANTED)
        operator, name = "--psf p.h5:psf", "g"
        mean, spread = picture_posterior(g, SLANTED, "unknown", "laplacian", 0.2, 1.5)
    options = f"--noise-std 0.2 --prior-std 1.5 --method {method} --samples 1600 --keep-samples 1600"
    assert "R-hat" in run(f"deconv-bayes p.h5:g {operator} {options} -o f.h5").stderr
    effective = read("f.h5", "effective_samples")
    assert 300 < effective <= 1600
    assert read("f.h5", "r_hat") < 1.02
    scores = (read("f.h5") - mean) / spread * np.sqrt(effective)
    assert 0.3 < rms(scores) < 1.3
    assert abs(read("f.h5", f"{name}_std") / spread - 1).max() < 4.5 / np.sqrt(2 * effective)
    samples = read("f.h5", f"{name}_samples")
    np.testing.assert_allclose(samples.mean(0), read("f.h5"), atol=1e-9)
    np.testing.assert_allclose(samples.std(0, ddof=1), read("f.h5", f"{name}_std"))


@pytest.mark.parametrize(
    ("prior", "spread", "sigma", "method"),
    [
        ("laplacian", 1, 1.5, "auto"),
        ("laplacian", 0.02, 1.5, "auto"),
        ("laplacian", 0.2, 0, "auto"),
        ("gradient", 0.5, 1, "auto"),
        ("identity", 1, 1.2, "auto"),
        ("laplacian", 0.3, 1, "variational"),
        ("laplacian", 0.3, 1, "gibbs --samples 160"),
    ],
)
def test_intervals_cover_scenes_from_the_prior(run, random, prior, spread, sigma, method):
    pairs = [blurred_crop(prior_draw(random, prior, 112, spread), sigma, 0.05, random) for _ in range(4)]
    g, truth = np.swapaxes(pairs, 0, 1)
    write("g.h5", g=g.astype("f4"))
    run(f"deconv-bayes g.h5 --prior {prior} {f'--psf gaussian:{sigma}' * (sigma > 0)} --method {method} -o f.h5")
    covered = abs(read("f.h5") - truth) < 1.96 * read("f.h5", "g_std")
    assert 0.93 < covered.mean() < 0.97
    assert 0.91 < np.mean([covered[:, 0], covered[:, -1], covered[..., 0], covered[..., -1]]) < 0.98
    np.testing.assert_allclose(read("f.h5", "noise_std"), 0.05, rtol=0.07)


@pytest.mark.parametrize("sigma", [0, 1.5])
@pytest.mark.parametrize("keeps_edges", ["deconv-bayes --heavy-tails", "deconv-ista --prior tv"])
def test_edges_are_kept(run, random, keeps_edges, sigma):
    g, truth = blurred_crop(blocks(), sigma, 0.2, random)
    write("g.h5", g=g.astype("f4"))
    blur = f"--psf gaussian:{sigma}" * (sigma > 0)
    run(f"deconv-bayes g.h5 {blur} -o smooth.h5; {keeps_edges} g.h5 {blur} -o sharp.h5")
    assert rms(read("sharp.h5") - truth) < 0.6 * rms(read("smooth.h5") - truth)
    if "bayes" in keeps_edges:
        assert np.mean(abs(read("sharp.h5") - truth) < 2 * read("sharp.h5", "g_std")) > 0.93


def test_heavy_tails_find_a_sparse_vector(run):
    run("field-synth --kind pairs --count 2 --noise 0.01 -o p.h5")
    run("deconv-bayes p.h5:g --matrix p.h5:H -o plain.h5; deconv-bayes p.h5:g --matrix p.h5:H --heavy-tails -o f.h5")
    truth = read("p.h5", "f")
    assert rms(read("f.h5") - truth) < 0.3 * rms(read("plain.h5") - truth)


@pytest.mark.parametrize("tool", TOOLS)
def test_denoising(run, random, tool):
    truth = scipy.ndimage.gaussian_filter(machine(run), 1)
    write("g.h5", g=truth + random.normal(size=truth.shape))
    assert "only denoised" in run(f"{tool} g.h5 -o f.h5").stderr
    assert rms(read("f.h5") - truth) < 0.5


@pytest.mark.parametrize("tool", TOOLS)
def test_dead_and_saturated_pixels_are_missing(run, random, tool):
    g, truth = blurred_crop(scipy.ndimage.gaussian_filter(machine(run), 1), 1.3, 0.05, random)
    top = np.quantile(g, 0.99)
    dead = np.zeros(g.shape, bool)
    dead[7::23, 5::19] = dead[:, 77] = True
    damaged = np.where(dead, 0, np.minimum(g, top) + 273)
    damaged[60, 20] -= 9
    damaged[3, 3] = np.nan
    gaps = dead | (g >= top)
    gaps[60, 20] = gaps[3, 3] = True
    write("p.h5", clean=g + 273, damaged=damaged, marked=np.where(gaps, np.nan, g + 273), dead=gaps.astype("u1"))
    said = run(f"{tool} p.h5:damaged --psf gaussian:1.3 -o f.h5").stderr
    assert f"dead pixels {dead.sum() + 2}, saturated pixels {np.sum((g >= top) & ~dead)}" in said
    run(f"{tool} p.h5:marked --psf gaussian:1.3 -o marked.h5")
    run(f"{tool} p.h5:clean --dead p.h5:dead --psf gaussian:1.3 | field-compare - marked.h5 --tolerance 1e-6")
    assert "dead" not in run(f"{tool} p.h5:clean --psf gaussian:1.3 -o clean.h5").stderr
    far = ~scipy.ndimage.binary_dilation(g >= top, iterations=5)
    assert rms((read("f.h5") - 273 - truth)[far]) < 1.1 * rms((read("clean.h5") - 273 - truth)[far])
    if tool == "deconv-bayes":
        widened = read("f.h5", "damaged_std") / read("clean.h5", "clean_std")
        assert widened[g >= top].mean() > 1.5


@pytest.mark.parametrize("tool", TOOLS)
def test_real_points_and_plateaus_are_no_bad_pixels(run, random, tool):
    points = np.zeros((60, 70))
    points[10::20, 10::20] = 500
    write(
        "p.h5",
        points=scipy.ndimage.gaussian_filter(points, 0.4) + 0.05 * random.normal(size=points.shape),
        flat=scipy.ndimage.gaussian_filter(blocks(), 1),
        counts=random.poisson(0.3, (50, 50)),
    )
    for name in "points", "flat", "counts":
        said = run(f"{tool} p.h5:{name} --psf gaussian:1 -o f.h5").stderr
        assert "dead pixels" not in said
        assert "saturated" not in said


@pytest.mark.parametrize("sigma", [0, 0.6, 1])
def test_small_hot_spot_on_a_plain_wall_is_kept(run, random, sigma):
    truth = np.full((120, 160), 20.0)
    truth[40, 60] += 10
    g = scipy.ndimage.gaussian_filter(truth, sigma) + 0.05 * random.normal(size=truth.shape)
    write("g.h5", g=g)
    blur = f"--psf gaussian:{sigma}" * (sigma > 0)
    assert "sharp pixels" in run(f"deconv-bayes g.h5 {blur} -o f.h5").stderr
    f = read("f.h5")
    assert f[40, 60] > (29.5 if sigma == 0 else g[40, 60])
    assert rms((f - truth)[70:, 100:]) < 0.025
    run(f"deconv-ista g.h5 {blur} -o quick.h5; deconv-ista g.h5 {blur} --iterations 8000 -o long.h5")
    assert sigma > 0 or read("quick.h5")[40, 60] > 27.5
    assert read("quick.h5")[40, 60] > 20 + 0.85 * (read("long.h5")[40, 60] - 20)


@pytest.mark.parametrize("tool", TOOLS)
def test_clipped_object_stays_as_hot_as_its_level(run, random, tool):
    g = 20 + 0.05 * random.normal(size=(60, 70))
    g[20:32, 30:44] = 60
    write("g.h5", g=g)
    run(f"{tool} g.h5 -o f.h5")
    assert read("f.h5")[20:32, 30:44].min() > 58


def test_error_bars_of_the_settings_survive_denoising(run):
    run("field-synth --size 60x50 | irforward --noise 0.1 | irinvert --emissivity-std 0.05 -o t.h5")
    run("deconv-bayes t.h5 -o f.h5")
    assert (read("f.h5", "temperature_std") > read("t.h5", "temperature_std")).all()


@pytest.mark.parametrize("tool", TOOLS)
def test_super_resolution_from_one_frame_and_from_several(run, random, tool):
    scene = scipy.ndimage.gaussian_filter(machine(run, "192x168"), 0.8)
    shifts = np.array([(0, 0), (0.3, -1.6), (2.7, 0.35), (-1.4, 0.7), (0.55, 2.1), (-0.8, -0.25)])
    blurred = scipy.ndimage.gaussian_filter(scene, 1)
    views = [scipy.ndimage.shift(blurred, (-3 * y, -3 * x), order=5)[18:-18, 18:-18] for x, y in shifts]
    frames = np.reshape(views, (6, 44, 3, 52, 3)).mean((2, 4)) + 0.02 * random.normal(size=(6, 44, 52))
    write("p.h5", one=frames[0], all=frames)
    for name, values in ("shifts.csv", shifts), ("wrong.csv", -shifts):
        np.savetxt(name, values, delimiter=",", header="x,y", comments="")

    def error(source):
        run(f"{tool} {source} --upsample 3 --psf gaussian:1 -o f.h5")
        return rms(read("f.h5") - scene[18:-18, 18:-18])

    cubic = rms(scipy.ndimage.zoom(frames[0], 3, grid_mode=True, mode="reflect") - scene[18:-18, 18:-18])
    assert error("p.h5:one") < 0.85 * cubic
    assert error("p.h5:all --shifts shifts.csv") < 0.35 * cubic
    assert error("p.h5:all --shifts auto") < 0.35 * cubic
    assert "signs" in run(f"{tool} p.h5:all --upsample 3 --shifts wrong.csv -o f.h5", 3).stderr


@pytest.mark.parametrize("tool", TOOLS)
def test_width_of_the_blur_is_estimated_or_refused(run, random, tool):
    y, x = np.indices((112, 128))
    scenes = {"narrow": (blocks(), 1.1), "wide": (blocks(), 2.4), "sharp": (blocks(), 0)}
    scenes |= {"blank": (0.0 * x, 1.5), "smooth": (20 * np.exp(-((x - 70) ** 2 + (y - 60) ** 2) / 400), 1.5)}
    write("p.h5", **{name: blurred_crop(f, sigma, 0.05, random)[0] for name, (f, sigma) in scenes.items()})
    for name in "narrow", "wide":
        said = run(f"{tool} p.h5:{name} --psf gaussian -o f.h5").stderr
        assert float(said.split("gaussian:")[1].split(",")[0]) == pytest.approx(scenes[name][1], rel=0.1)
    for name in "sharp", "blank", "smooth":
        assert "cannot tell the width" in run(f"{tool} p.h5:{name} --psf gaussian -o f.h5", 3).stderr


def test_posterior_of_a_sound_map(run):
    run("arrayforward --source x=0.2,y=-0.1,z=1 --mics spiral:32:1 -o run.h5")
    grid = "--grid x=-0.4:0.4:0.05,y=-0.4:0.4:0.05,z=1"
    run(f"beamform run.h5 {grid} --freq 3950:4050 --sum -o map.h5; deconv-bayes map.h5 -o f.h5")
    best = table(run("field-peaks f.h5 --format csv").stdout)[0]
    assert (best["x"], best["y"]) == pytest.approx((0.2, -0.1), abs=0.02)
    assert read("f.h5").max() > 5 * read("f.h5", "power_std").max() > 0


def test_frames_of_a_stack_are_solved_as_if_alone(run, random):
    g = np.array([blurred_crop(k * machine(run, "90x80"), 1.2, 0.05, random)[0] for k in (1, 5, 0.2)], "f4")
    write("p.h5", stack=np.concatenate([g, np.full_like(g[:1], np.nan)]), last=g[2])
    assert "no pixel" in run("deconv-bayes p.h5:stack --psf gaussian:1.2 --threads 1 -o all.h5", 3).stderr
    run("deconv-bayes p.h5:last --psf gaussian:1.2 --threads 1 -o one.h5")
    np.testing.assert_array_equal(read("all.h5")[2], read("one.h5"))
    np.testing.assert_array_equal(read("all.h5", "stack_std")[2], read("one.h5", "last_std"))
    assert np.isnan(read("all.h5")[3]).all()


@pytest.mark.parametrize("options", ["", "--method gibbs --samples 16", "--heavy-tails", "--upsample 2"])
def test_flat_and_noiseless_pictures(run, options):
    truth = 101325 + 1e-3 * machine(run, "70x60")
    write("p.h5", flat=np.full((20, 20), 7.0), clean=scipy.ndimage.gaussian_filter(truth, 1.2))
    run(f"deconv-bayes p.h5:flat --psf gaussian:1 {options} -o flat.h5")
    np.testing.assert_allclose(read("flat.h5"), 7)
    if not options:
        run("deconv-bayes p.h5:clean --psf gaussian:1.2 -o f.h5")
        assert rms(read("f.h5") - truth) < 0.5 * rms(read("p.h5", "clean") - truth)


def test_long_signal(run, random):
    truth = np.cumsum(random.normal(size=6000))
    write("g.h5", g=scipy.ndimage.gaussian_filter1d(truth, 2) + 0.1 * random.normal(size=6000))
    run("deconv-bayes g.h5 --psf gaussian:2 --prior gradient -o f.h5")
    assert 0.93 < np.mean(abs(read("f.h5") - truth) < 1.96 * read("f.h5", "g_std")) < 0.97


def test_real_frames_beside_a_wiener_filter_tuned_against_the_truth(run, random, data):
    ratios = []
    for photo in sorted((data / "infrared").glob("[!d]*.jpg")):
        run(f"irinvert {photo} -o truth.h5")
        g, truth = blurred_crop(read("truth.h5")[:256, :336].astype(float), 1.5, 0.05, random)
        write("g.h5", g=g.astype("f4"))
        run("; ".join(f"{tool} g.h5 --psf gaussian:1.5 -o {tool}.h5" for tool in TOOLS))
        best = tuned_wiener_error(g, truth, 1.5)
        ratios.append([rms(read(f"{tool}.h5") - truth) / best for tool in TOOLS])
    assert (np.median(ratios, 0) <= [1, 0.95]).all()
    assert np.max(ratios) < 1.1


def test_bad_input(run, refuses, random):
    write("p.h5", g=random.normal(size=(20, 20)), v=random.normal(size=20), H=np.eye(20), D=np.diff(np.eye(21), axis=0))
    write("frames.h5", g=random.normal(size=(3, 40, 40)))
    Path("shifts.csv").write_text("x,y\n0,0\n0.5,0\n")
    refuses("deconv-bayes p.h5:g --psf gaussian:4", "larger than the picture")
    refuses("deconv-bayes p.h5:g --shifts auto", "one picture")
    refuses("deconv-bayes p.h5:g --dead p.h5:D", "dead pixels is 20 x 21")
    refuses("deconv-bayes frames.h5 --shifts auto", "too little in common")
    refuses("deconv-bayes frames.h5 --shifts shifts.csv", "3 frames")
    refuses("deconv-bayes p.h5:v --matrix p.h5:H --upsample 2", "whole operator", 2)
    refuses("deconv-bayes p.h5:v --matrix p.h5:D --prior gradient", "constant")
    refuses("deconv-bayes p.h5:g --method gibbs --heavy-tails", "variational", 2)
    refuses("deconv-bayes p.h5:g --method exact --keep-samples 3", "no samples", 2)
    assert "outside --bounds" in run("deconv-ista p.h5:g --bounds 20:30 -o f.h5", 3).stderr
    assert "--noise-std" in run("deconv-bayes p.h5:v --matrix p.h5:H -o f.h5", 3).stderr
