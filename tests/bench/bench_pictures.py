"""deconv-bayes beside scikit-image, total variation beside DeepInverse and PyProximal, and the pipeline for video."""

import os
import time
from pathlib import Path

import deepinv
import h5py
import numpy as np
import pylops
import pyproximal
import scipy.fft
import scipy.ndimage
import skimage.restoration
import tifffile
import torch
from references import blurred_crop, gaussian_psf, read, rms
from timing import THREADS, best_time, peak_megabytes, product_time, shell, show

SIGMA = 1.5
PSF = gaussian_psf(SIGMA)
GAP = 2e-3  # of the objective, above its minimum
torch.set_num_threads(THREADS)
torch.set_grad_enabled(False)


def scene(size, sigma, noise):
    shell(f"field-synth --size {size} --seed 5 -o f.tif")
    truth = tifffile.imread("f.tif")
    g = scipy.ndimage.gaussian_filter(truth, sigma) + noise * np.random.default_rng(0).normal(size=truth.shape)
    tifffile.imwrite("g.tif", g.astype("f4"))
    return truth, g.astype("f4")


def posterior(size, target):
    truth, g = scene(size, SIGMA, 0.05)
    with scipy.fft.set_workers(THREADS):
        theirs, (f, _) = best_time(
            lambda: skimage.restoration.unsupervised_wiener(g, PSF.astype("f4"), clip=False, rng=0), 3
        )
    ours = product_time(f"deconv-bayes g.tif --psf gaussian:{SIGMA} -o f.h5", 10)
    inner = np.s_[20:-20, 20:-20]  # the peer's borders ring
    show(f"posterior, {size}", "skimage", ours, theirs, target, rms((read("f.h5") - f)[inner]) / truth.std())


class Problem:
    """|g - H f|^2 + weight TV(f) with mirrored borders, where the cosine transform diagonalises H."""

    def __init__(self, g, sigma, weight):
        self.g, self.sigma, self.weight = g, sigma, weight
        waves = (np.cos(np.pi * np.outer(np.arange(n) / n, np.arange(-6, 7))) @ PSF.sum(0) for n in g.shape)
        self.gain = np.outer(*waves).astype("f4")

    def filtered(self, f, gain):
        return scipy.fft.idctn(gain * scipy.fft.dctn(f, workers=THREADS), workers=THREADS)

    def blurred(self, f):
        return self.filtered(f, self.gain) if self.sigma else f

    def objective(self, f):
        f = np.reshape(f, self.g.shape).astype(float)
        slopes = np.hypot(np.diff(f, axis=0, append=f[-1:]), np.diff(f, axis=1, append=f[:, -1:]))
        return np.square(self.g - self.blurred(f)).sum() + self.weight * slopes.sum()


class ExactMisfit(pyproximal.ProxOperator):
    """Spares PyProximal the inner iterations of its own L2."""

    def __init__(self, problem):
        super().__init__()
        self.problem, self.back = problem, problem.blurred(problem.g)

    def __call__(self, _):
        return 0

    def prox(self, x, tau):
        problem, tau = self.problem, np.float32(tau)
        right = x.reshape(problem.g.shape) + tau * self.back
        return (
            problem.filtered(right, 1 / (1 + tau * problem.gain**2)) if problem.sigma else right / (1 + tau)
        ).ravel()


def by_pyproximal(problem, step, iterations):
    gradient = pylops.Gradient(problem.g.shape, kind="forward", dtype="float32")
    norms = pyproximal.L21(ndim=2, sigma=problem.weight / 2)
    return pyproximal.optimization.primaldual.PrimalDual(
        ExactMisfit(problem), norms, gradient, problem.g.ravel(), step, 1 / (8 * step), niter=iterations
    )


def by_deepinverse(problem, setting, iterations):
    g = torch.tensor(problem.g)[None, None]
    if not problem.sigma:
        denoiser = deepinv.models.TVDenoiser(n_it_max=iterations, crit=0, tau=0.01 * setting)
        return denoiser(g, problem.weight / 2).numpy()

    def blur(f, **_):
        return torch.tensor(problem.blurred(f[0, 0].numpy()))[None, None]

    solver = deepinv.optim.FISTA(
        data_fidelity=deepinv.optim.L2(),
        prior=deepinv.optim.TVPrior(n_it_max=setting),
        lambda_reg=problem.weight / 2,
        stepsize=1.0,
        max_iter=iterations,
        early_stop=False,
    )
    return solver(g, deepinv.physics.LinearPhysics(blur, blur)).numpy()


def time_to(goal, problem, solve, settings, patience):
    """The least seconds, over its settings and a ladder of iteration counts, in which a solver meets the goal."""
    best = np.inf
    for setting in settings:
        for iterations in np.round(8 * 1.3 ** np.arange(30)).astype(int):
            start = time.perf_counter()
            f = solve(problem, setting, int(iterations))
            seconds = time.perf_counter() - start
            if problem.objective(f) <= goal:
                best = min(best, seconds)
            if seconds > min(best / 1.3, patience):
                break
    return patience if best == np.inf else best


def total_variation(job, sigma, noise, weight, steps):
    problem = Problem(scene("640x512", sigma, noise)[1], sigma, weight)
    blur = f"--psf gaussian:{sigma}" if sigma else ""
    command = f"deconv-ista g.tif {blur} --boundary reflect --prior tv --lambda {weight} -o f.h5 --iterations"

    def ours(iterations):
        shell(f"{command} {iterations}")
        return problem.objective(read("f.h5"))

    goal = ours(1000) * (1 + GAP)
    seconds = product_time(f"{command} {next(n for n in range(5, 1000, 5) if ours(n) <= goal)}")
    patience = 25 * seconds  # a peer that takes longer is shown as 25 times slower
    show(job, "PyProximal", seconds, time_to(goal, problem, by_pyproximal, steps, patience), 5, GAP)
    show(job, "DeepInverse", seconds, time_to(goal, problem, by_deepinverse, (10, 3), patience), 5, GAP)


def video(frames=200):
    shell(f"field-synth --size 640x512 --count {frames} | irforward --psf gaussian:{SIGMA} --noise 0.05 -o video.h5")
    seconds = product_time("deconv-bayes video.h5 | irinvert -o f.h5", 2)
    print(f"deconv-bayes | irinvert, 640 x 512           {frames / seconds:7.1f} frames a second (target 30)")
    first = peak_megabytes("deconv-bayes -q video.h5 -o f.h5")
    second = peak_megabytes("irinvert -q f.h5 -o t.h5")
    print(f"  their memory                               {first:7.0f} and {second:.0f} MB")
    with h5py.File("video.h5", "w") as file:
        file["signal"] = np.tile(scene("160x120", SIGMA, 0.05)[1], (10_000, 1, 1))
    megabytes = peak_megabytes(f"deconv-bayes -q <(cat video.h5) --psf gaussian:{SIGMA} -o f.h5")
    print(f"  10,000 frames of 160 x 120 from a pipe     {megabytes:7.0f} MB (target 300)")
    for name in "video.h5", "f.h5", "t.h5":
        Path(name).unlink()


def real_frames(folder):
    """Blurred, cropped and given 0.05 K of noise, beside a padded Wiener filter that is tuned against the truth."""
    ratios = []
    for file in sorted(folder.glob("[!d]*.jpg")) + [folder / "t420_frame.fff", folder / "sc660_hummingbird.seq"]:
        shell(f"irinvert {file} -o f.h5")
        frames = read("f.h5").astype(float)
        g, truth = blurred_crop(frames.reshape(-1, *frames.shape[-2:])[-1], SIGMA, 0.05, np.random.default_rng(7))
        tifffile.imwrite("g.tif", g.astype("f4"))
        padded = np.pad(g, 32, "symmetric")
        wiener = min(
            rms(skimage.restoration.wiener(padded, PSF, weight, clip=False)[32:-32, 32:-32] - truth)
            for weight in np.logspace(-5, 1, 25)
        )
        shell(f"for tool in bayes ista; do deconv-$tool g.tif --psf gaussian:{SIGMA} -o $tool.h5; done")
        ratios.append([rms(read(name) - truth) / wiener for name in ("bayes.h5", "ista.h5")])
        covered = np.mean(abs(read("bayes.h5") - truth) < 1.96 * read("bayes.h5", "image_std"))
        print(f"{file.stem:21} Wiener {wiener:.3f} K; bayes, ista {np.round(ratios[-1], 3)}; 95 % covers {covered:.0%}")
    print(
        f"median {np.median(ratios, 0).round(3)} (targets 1 and 0.95), worst {np.max(ratios, 0).round(3)} (target 1.1)"
    )


if __name__ == "__main__":
    if "BACKSOLVE_REAL_DATA" in os.environ:
        real_frames(Path(os.environ["BACKSOLVE_REAL_DATA"]) / "infrared")
    posterior("640x512", 5)
    posterior("382x288", 2)
    posterior("160x120", 2)
    posterior("1280x1024", 2)
    total_variation("total variation, blurred, 640 x 512", SIGMA, 0.05, 0.01, (30, 10, 100))
    total_variation("total variation, noisy, 640 x 512", 0, 0.5, 0.6, (0.1, 0.03, 0.3))
    video()
