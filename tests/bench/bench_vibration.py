"""vib-spectrum beside SciPy and PyWavelets, which read and write the same files."""

import h5py
import numpy as np
import pywt
import scipy.fft
import scipy.signal
from timing import THREADS, best_time, product_time, show

RATE = 48000


def prepare(count):
    with h5py.File("signal.h5", "w") as file:
        file["x"] = np.random.default_rng(0).normal(size=count)


def through_files(analyse):
    def job():
        with h5py.File("signal.h5") as source, h5py.File("theirs.h5", "w") as target, scipy.fft.set_workers(THREADS):
            target["spectrum"] = result = analyse(source["x"][()])
        return result

    return job


def ours():
    with h5py.File("ours.h5") as file:
        return file["spectrum"][()]


def welch(count, block):
    prepare(count)
    theirs, density = best_time(through_files(lambda x: scipy.signal.welch(x, RATE, nperseg=block)[1]), 3)
    seconds = product_time(f"vib-spectrum -q signal.h5 --rate {RATE} --block {block} -o ours.h5")
    show(f"Welch: {count:,} samples, blocks of {block}", "SciPy", seconds, theirs, 3, abs(ours() / density - 1).max())


def scalogram(count):
    prepare(count)
    frequencies = 100 * 2 ** (np.arange(73) / 12)
    centre = 6 / (2 * np.pi)
    scales = centre * RATE / frequencies

    def analyse(x):
        return (
            abs(pywt.cwt(x.astype(np.float32), scales, f"cmor2-{centre:.9f}", method="fft")[0])
            * (2 / np.sqrt(scales, dtype=np.float32))[:, None]
        )

    theirs, sizes = best_time(through_files(analyse), 2)
    seconds = product_time(
        f"vib-spectrum -q signal.h5 --rate {RATE} --kind scalogram --freq 100:6400 --step 1 -o ours.h5"
    )
    show(
        f"scalogram: {count:,} samples, 73 wavelets",
        "PyWavelets",
        seconds,
        theirs,
        3,
        np.median(abs(ours() / sizes - 1)),
    )


if __name__ == "__main__":
    for samples, length in ((150_000, 1024), (10_000_000, 1024), (10_000_000, 65536)):
        welch(samples, length)
    for samples in (20_000, 150_000, 1_000_000):
        scalogram(samples)
