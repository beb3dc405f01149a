"""deconv-ista's FISTA beside DeepInverse and hand-written PyTorch, on one objective."""

import deepinv
import numpy as np
import tifffile
import torch
from timing import THREADS, best_time, product_time, shell, show

LAMBDA = 0.005
ITERATIONS = 500
torch.set_num_threads(THREADS)
torch.set_grad_enabled(False)


def transfer(psf, shape):
    centred = torch.zeros(shape, dtype=psf.dtype)
    centred[: psf.shape[0], : psf.shape[1]] = psf
    return torch.fft.rfft2(centred.roll((-(psf.shape[0] // 2), -(psf.shape[1] // 2)), (0, 1)))


def blur(f, psf):
    return torch.fft.irfft2(torch.fft.rfft2(f) * transfer(psf, f.shape), f.shape)


def objective(f, g, psf):
    return float(((g - blur(f.double(), psf.double())) ** 2).sum() + LAMBDA * f.abs().sum())


def by_pytorch(g, psf):
    gain = transfer(psf, g.shape)
    kept = (1 - gain.abs() ** 2).to(gain.dtype)
    target = torch.fft.rfft2(g) * gain.conj()
    f = torch.zeros_like(g)
    y, t = f, 1.0
    for _ in range(ITERATIONS):
        step = torch.fft.irfft2(torch.addcmul(target, torch.fft.rfft2(y), kept), g.shape)
        following, next_t = torch.nn.functional.softshrink(step, LAMBDA / 2), (1 + (1 + 4 * t * t) ** 0.5) / 2
        y = torch.lerp(f, following, 1 + (t - 1) / next_t)
        f, t = following, next_t
    return f


def by_deepinverse(g, psf):
    physics = deepinv.physics.BlurFFT((1, *g.shape), filter=psf[None, None])
    solver = deepinv.optim.FISTA(
        data_fidelity=deepinv.optim.L2(),
        prior=deepinv.optim.L1Prior(),
        lambda_reg=LAMBDA / 2,
        stepsize=1.0,
        max_iter=ITERATIONS,
        early_stop=False,
    )
    return solver(g[None, None], physics)[0, 0]


def compare(job, size, psf, targets):
    psf = torch.tensor(psf / psf.sum(), dtype=torch.float32)
    shell(f"field-synth --kind spikes --size {size} -o f.tif")
    truth = torch.tensor(tifffile.imread("f.tif"))
    g = blur(truth, psf) + 0.002 * torch.randn(truth.shape, generator=torch.Generator().manual_seed(0))
    tifffile.imwrite("g.tif", g.numpy())
    tifffile.imwrite("psf.tif", psf.numpy())
    ours = product_time(
        f"deconv-ista g.tif --psf psf.tif --prior l1 --lambda {LAMBDA} --solver fista --iterations {ITERATIONS}"
        " --boundary periodic -o f.tif"
    )
    our_objective = objective(torch.tensor(tifffile.imread("f.tif")), g, psf)
    for (peer, solve), target in zip((("DeepInverse", by_deepinverse), ("PyTorch", by_pytorch)), targets, strict=True):
        theirs, f = best_time(lambda solve=solve: solve(g, psf), 2)
        excess = our_objective / objective(f, g, psf) - 1
        assert excess < 1e-3, excess
        show(job, peer, ours, theirs, target, abs(excess))


def main():
    x = np.arange(-7, 8)
    gaussian = np.exp(-(x[:, None] ** 2 + x[None, :] ** 2) / (2 * 1.5**2))
    uneven = np.exp(-np.hypot(x[:, None] + 0.4 * x[None, :], 0.7 * x[None, :] - 0.5) / 1.5)
    compare("500 FISTA iterations, 640 x 512, separable", "640x512", gaussian, (5, 2))
    compare("the same with any PSF", "640x512", uneven, (3, 1))
    compare("  160 x 120, any PSF", "160x120", uneven, (2, 2))
    compare("  382 x 288, any PSF", "382x288", uneven, (2, 2))
    compare("  1280 x 1024, any PSF", "1280x1024", uneven, (2, 2))


if __name__ == "__main__":
    main()
