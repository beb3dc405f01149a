"""Whole records beside PySINDy's weak form, and the time of identification and of stepping."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import pysindy
import scipy.io
from references import PUBLISHED, read, write_snapshots
from timing import product_time, shell

SHARE = Path(__file__).resolve().parents[2] / "share"


def weak_form(t, x, u, order, parts):
    """The coefficients of u u_x and of the derivative of this order, with only these two terms offered."""
    grid = np.stack(np.meshgrid(x, t, indexing="ij"), -1)
    library = pysindy.WeakPDELibrary(
        function_library=pysindy.PolynomialLibrary(1, include_bias=False),
        derivative_order=order,
        spatiotemporal_grid=grid,
        K=1000,
        H_xt=[np.ptp(x) / parts, np.ptp(t) / parts],
    )
    field = pysindy.AxesArray(u.T[..., None], {"ax_spatial": 0, "ax_time": 1, "ax_coord": 2})
    terms = np.asarray(library.fit([field]).transform([field])[0])
    names = library.get_feature_names(["u"])
    chosen = [names.index("uu_1"), names.index("u_" + "1" * order)]
    return abs(np.linalg.lstsq(terms[:, chosen], library.convert_u_dot_integral(field), rcond=None)[0].ravel())


def records(folder):
    for name, order, target in ("Burgers", 2, 0.15), ("KdV", 3, 0.05):
        file, field, times, equation, truth, counts, _ = PUBLISHED[name]
        stored = scipy.io.loadmat(folder / file)
        t, x, u = stored[times].ravel(), stored["x"].ravel(), stored[field].real.T
        results = []
        for seed in range(5):
            random = np.random.default_rng(seed)
            write_snapshots("record.csv", t, x, u, range(len(t)), [counts[0]] * len(t), 0.01, random)
            start = time.perf_counter()
            shell(f"hpm-identify -q record.csv -e '{equation}' -o c.h5")
            row = [100 * abs(read("c.h5") / truth - 1).max(), time.perf_counter() - start]
            np.random.seed(seed)  # noqa: NPY002, for the peer's subdomains
            noisy = u + 0.01 * u.std() * random.normal(size=u.shape)
            for parts in 7, 10, 14, 20:
                start = time.perf_counter()
                row += [100 * abs(weak_form(t, x, noisy, order, parts) / truth - 1).max(), time.perf_counter() - start]
            results.append(row)
        (own, seconds), *peers = np.median(results, 0).reshape(-1, 2).tolist()
        other, other_seconds = min(peers)  # at its best size of subdomain
        print(
            f"{name}, {counts[0]} points a snapshot: worst coefficient {own:.3f} % (target {target}) in {seconds:.2f} s;"
            f" PySINDy on the whole grid {other:.3f} % in {other_seconds:.2f} s: {other / own:.1f} x as accurate (target 2)",
            flush=True,
        )


def clocks():
    for problem in (SHARE / "problems").iterdir():
        shutil.copy(problem, ".")
    for name in "hpm-pairs", "hpm-schroedinger", "hpm-navier-stokes", "hpm-laboratory", "hpm-levy", "ngp-cases":
        print(shell(f"{SHARE}/workflows/{name}.sh {name}"), end="")
    burgers = "'u_t + a*u*u_x = b*u_xx'"
    shock = "ngp-cases/burgers.csv -e 'u_t + u*u_x = 0.01/pi*u_xx; x in [-1, 1]; u = 0 at boundary' --to 1"
    wave = "ngp-cases/wave.csv -e 'u_tt = u_xx; x in [0, 1]; u = 0 at boundary' --to 1"
    heat = "ngp-cases/heat.csv -e 'u_t = u_xx + u_yy; x in [0, 1]; y in [0, 1]; u = 0 at x = 0; u = 0 at x = 1; u = 0 at y = 0; u_y = 0 at y = 1' --to 0.2"
    jobs = [
        (f"{name} pair, {scheme}", f"hpm-identify hpm-pairs/{name.lower()}.csv -e {equation} --scheme {scheme}", 0.3)
        for name, equation in (
            ("Burgers", burgers),
            ("Kuramoto-Sivashinsky", "'u_t + a*u*u_x + b*u_xx + c*u_xxxx = 0'"),
        )
        for scheme in ("flow", "midpoint", "backward-euler")
    ]
    jobs += [
        (
            "Schroedinger pair",
            "hpm-identify hpm-schroedinger/snapshots.csv -e 'complex h; i*h_t + a*h_xx + b*abs(h)^2*h = 0'",
            0.3,
        ),
        ("Levy pair", "hpm-identify hpm-levy/histograms.csv -e 'u_t + fraclap(u, alpha) = 0'", 0.3),
        ("Navier-Stokes, with the pressure", "hpm-identify hpm-navier-stokes/velocities.csv -f navier-stokes.pde", 10),
        ("rod, 120 times", "hpm-identify hpm-laboratory/rod.csv -e 'T_t = k*T_xx'", None),
        (
            "oscillator, 401 times",
            "hpm-identify hpm-laboratory/oscillator.csv -e 'input F; m*q_tt + c*q_t + k*q = F'",
            None,
        ),
    ]
    for name, problem, scheme in (
        ("Burgers", shock, "backward-euler"),
        ("wave", wave, "trapezoid"),
        ("heat in the plane", heat, "trapezoid-rk"),
    ):
        jobs += [(f"100 steps, {name}, {each}", f"ngp-step {problem} --scheme {each}", 2) for each in ("flow", scheme)]
    for count in 100, 1000:
        shell(
            f"pde-solve -q -f burgers.pde --grid t=0:10:{10 / count} | field-convert -q --noise 1% --sample 70 --sample-by t -o {count}.h5"
        )
        jobs.append((f"Burgers, {count} snapshots", f"hpm-identify {count}.h5 -e {burgers}", None))
    for name, command, target in jobs:
        seconds = product_time(f"{command} -q -o out.h5", 2)
        print(
            f"{name:48} {seconds:6.2f} s"
            + (f" (target {target}){'' if seconds < target else '  SHORT'}" if target else ""),
            flush=True,
        )


if "BACKSOLVE_REAL_DATA" in os.environ:
    records(Path(os.environ["BACKSOLVE_REAL_DATA"]) / "equations")
clocks()
