"""Errors on real data, where BACKSOLVE_REAL_DATA names its folder."""

import os
import time
from pathlib import Path

import numpy as np
import scipy.ndimage
import skimage.restoration
import tifffile
from references import PUBLISHED, identify_pairs, rms
from timing import shell

PAIRS = 200


def identification(data):
    for name, (*_, targets) in PUBLISHED.items():
        for noise, target in zip((0, 0.01), targets, strict=True):
            start = time.perf_counter()
            errors, scores = identify_pairs(shell, data, name, noise, PAIRS, seed=2027)
            medians = ", ".join(f"{error:.2g}" for error in np.median(errors, axis=0))
            print(
                f"{name:21} noise {noise:4.0%}: median error {medians} % (target {target});"
                f" 95 % intervals cover {np.mean(scores < 1.96):.0%}; median error / std {np.median(scores):.2f};"
                f" {(time.perf_counter() - start) / PAIRS:.2f} s a pair",
                flush=True,
            )


def restoration(data):
    """Real frames, blurred by 1.5 pixels, cropped, and given 0.05 K of noise."""
    profile = np.exp(-(np.arange(-6, 7) ** 2) / 4.5)
    psf = np.outer(profile, profile) / profile.sum() ** 2
    for photo in sorted((data / "infrared").glob("[!d]*.jpg")):
        shell(f"irinvert {photo} -o f.tif")
        truth = tifffile.imread("f.tif").astype(float)
        g = (scipy.ndimage.convolve(truth, psf) + 0.05 * np.random.default_rng(1).normal(size=truth.shape))[8:-8, 8:-8]
        truth = truth[8:-8, 8:-8]
        tifffile.imwrite("g.tif", g)
        shell("deconv-ista g.tif --psf gaussian:1.5 -o f.tif")
        padded = np.pad(g, 32, "symmetric")
        wiener = min(
            rms(skimage.restoration.wiener(padded, psf, weight, clip=False)[32:-32, 32:-32] - truth)
            for weight in np.logspace(-5, 1, 25)
        )
        error = rms(tifffile.imread("f.tif") - truth)
        print(f"{photo.stem:21} error {error:.3f} K: {error / wiener:.2f} of a Wiener filter tuned against the truth")


if "BACKSOLVE_REAL_DATA" in os.environ:
    identification(Path(os.environ["BACKSOLVE_REAL_DATA"]))
    restoration(Path(os.environ["BACKSOLVE_REAL_DATA"]))
else:
    print("accuracy: skipped, since BACKSOLVE_REAL_DATA is not set")
