"""Gaussian processes beside GPyTorch, scikit-learn and SMT, and on real tables."""

import os
import time
from pathlib import Path

import h5py
import numpy as np
import torch
from gp_peers import gpytorch_fit, scikit_learn, smt_fit
from references import read, rms, write_table
from timing import peak_megabytes, product_time, shell


def columns(x):
    return {f"x{i}": x[:, i] for i in range(x.shape[1])}


def arm(count, seed):
    """The distance from the tip of an arm of eight joints to a point, with noise."""
    random = np.random.default_rng(seed)
    x = random.uniform(-1, 1, (count, 8))
    tip = (np.array([0.3, 0.25, 0.2, 0.2, 0.15, 0.1, 0.1, 0.05]) * np.exp(1.2j * np.cumsum(x, 1))).sum(1)
    return x, abs(tip - (0.1 + 0.4j)) + 0.02 * random.normal(size=count)


def ours(options, new, truth, repeats):
    seconds = product_time(f"gp-fit -q train.csv {options} -o m.h5", repeats)
    write_table("new.csv", **columns(new))
    shell("gp-predict -q --model m.h5 new.csv -o p.h5")
    return seconds, rms(read("p.h5") - truth)


def theirs(fit, new, truth):
    start = time.perf_counter()
    predict = fit()
    seconds = time.perf_counter() - start
    if seconds < 3:
        start = time.perf_counter()
        fit()
        seconds = min(seconds, time.perf_counter() - start)
    return seconds, rms(predict(new) - truth)


def show(job, peer, own, other, target):
    ratio = other[0] / own[0]
    print(
        f"{job:36} {own[0]:6.3f} s  {peer:18} {other[0]:6.2f} s {ratio:6.1f} x (target {target})"
        f"  error {own[1]:.4g} against {other[1]:.4g}{'' if ratio >= target else '  SHORT'}",
        flush=True,
    )


def regression():
    new, truth = arm(4000, 99)
    for rows, inducing, target in (200, 0, 2), (1000, 0, 4), (3000, 0, 10), (36000, 512, 5):
        x, y = arm(rows, 1)
        write_table("train.csv", **columns(x), y=y)
        size = f"--inducing {inducing}" if inducing else ""
        own = {
            name: ours(f"{option} {size}", new, truth, 1 if inducing else 4)
            for name, option in (("se", "--kernel se"), ("default", ""))
        }
        settings = {"inducing": inducing, "iterations": 30 if inducing else 100}
        peers = {
            f"GPyTorch, {bits} bits": lambda x=x, y=y, dtype=dtype, settings=settings: gpytorch_fit(
                x, y, dtype=dtype, **settings
            )
            for bits, dtype in ((64, torch.float64), (32, torch.float32))
        }
        if not inducing:
            peers["scikit-learn"] = lambda x=x, y=y: scikit_learn(x, y)
        for peer, fit in peers.items():
            other = theirs(fit, new, truth)
            for name, result in own.items():
                if other[1] < 2 * result[1]:
                    show(f"{rows} x 8, {name} {size}", peer, result, other, target)
            if not other[1] < 2 * own["se"][1]:
                print(f"{rows} x 8: {peer} failed, with an error of {other[1]:.3g}")
        print(
            f"  {peak_megabytes(f'gp-fit -q train.csv {size} -o m.h5'):.0f} MB; one N x N matrix is {8 * rows**2 / 2**20:.0f}"
        )


def borehole(x, scale=2 * np.pi, shift=1):
    low = np.array([0.05, 100, 63070, 990, 63.1, 700, 1120, 9855])
    high = np.array([0.15, 50000, 115600, 1110, 116, 820, 1680, 12045])
    radius, reach, upper, head, lower, foot, length, conductivity = (low + x * (high - low)).T
    ratio = np.log(reach / radius)
    return (
        scale
        * upper
        * (head - foot)
        / (ratio * (shift + 2 * length * upper / (ratio * radius**2 * conductivity) + upper / lower))
    )


def forrester(x):
    return ((6 * x - 2) ** 2 * np.sin(12 * x - 4))[:, 0]


def park(x):
    return 2 / 3 * np.exp(x[:, 0] + x[:, 1]) - x[:, 3] * np.sin(x[:, 2]) + x[:, 2]


def fidelities():
    cases = {
        "Forrester": (1, 11, 4, lambda x: 0.5 * forrester(x) + 10 * x[:, 0] - 10, forrester),
        "Park": (4, 100, 15, lambda x: 0.8 * park(x) + 0.3 * np.sin(3 * x[:, 0]) * x[:, 1], park),
        "borehole": (8, 200, 20, lambda x: borehole(x, 5, 1.5), borehole),
    }
    for name, (inputs, cheap, good, low, high) in cases.items():
        for noise in 0, 0.03:
            results = []
            for seed in range(5):
                random = np.random.default_rng(seed)
                new, x = random.uniform(size=(1000, inputs)), random.uniform(size=(cheap, inputs))
                if inputs == 1:
                    x = np.array([[0, 4, 6, 10, 1, 2, 3, 5, 7, 8, 9]]).T / 10
                y = np.r_[low(x), high(x[:good])] + noise * high(new).std() * random.normal(size=cheap + good)
                write_table("train.csv", **columns(np.r_[x, x[:good]]), level=np.repeat([1, 2], [cheap, good]), y=y)
                levels = (x, y[:cheap]), (x[:good], y[cheap:]), noise > 0
                results.append(
                    [
                        ours("--fidelity level", new, high(new), 2),
                        theirs(lambda levels=levels: smt_fit(*levels), new, high(new)),
                    ]
                )
            show(f"{name}, {cheap} + {good}, noise {noise}", "SMT", *np.mean(results, 0), 10)


def many_rows():
    for rows in 1_000_000, 10_000_000:
        x, y = arm(rows, 2)
        with h5py.File("many.h5", "w") as file:
            for name, values in (columns(x) | {"y": y}).items():
                file[name] = values
        start = time.perf_counter()
        megabytes = peak_megabytes("gp-fit -q many.h5 --y y -o m.h5")
        print(f"{rows:,} x 8 by default: {time.perf_counter() - start:.1f} s, {megabytes:.0f} MB", flush=True)
    os.remove("many.h5")


def real_tables(folder):
    for name, published in ("concrete", 5.97), ("power", 3.97), ("protein", 4.40):
        lines = np.array([line for line in (folder / f"{name}.txt").read_text().splitlines() if line.strip()])
        results = []
        for seed in range(5):
            test, train = np.split(np.random.default_rng(seed).permutation(lines), [len(lines) // 10])
            Path("train.txt").write_text("\n".join(train))
            Path("test.txt").write_text("\n".join(test))
            start = time.perf_counter()
            shell("gp-fit -q train.txt -o m.h5")
            seconds = time.perf_counter() - start
            shell("gp-predict -q --model m.h5 test.txt --observed -o p.h5")
            truth = np.loadtxt("test.txt")
            error = read("p.h5") - truth[:, -1]
            results.append([rms(error), np.mean(abs(error) < 1.96 * read("p.h5", f"{truth.shape[1]}_std")), seconds])
        error, covered, seconds = np.mean(results, 0)
        print(
            f"{name}: error {error:.2f} (published {published}), 95 % bands cover {100 * covered:.1f} %, {seconds:.2f} s",
            flush=True,
        )


regression()
fidelities()
many_rows()
if "BACKSOLVE_REAL_DATA" in os.environ:
    real_tables(Path(os.environ["BACKSOLVE_REAL_DATA"]) / "tables")
