"""Errors on real data, where BACKSOLVE_REAL_DATA names its folder."""

import os
import time
from pathlib import Path

import numpy as np
from references import PUBLISHED, identify_pairs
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


if "BACKSOLVE_REAL_DATA" in os.environ:
    identification(Path(os.environ["BACKSOLVE_REAL_DATA"]))

else:
    print("accuracy: skipped, since BACKSOLVE_REAL_DATA is not set")
