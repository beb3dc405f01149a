"""pinn-train beside DeepXDE on Burgers' shock, and its accuracy with default options on other problems."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import scipy.io
from network_cases import FRESH, SCHROEDINGER, TUNED
from references import read, rms, write, write_table
from timing import peak_megabytes, shell

HERE = Path(__file__).resolve().parent
SHOCK = f"-f {HERE.parents[1]}/share/problems/burgers-shock.pde"
TARGETS = {"Poisson on a disc": 1e-6, "Poisson on an L": 1e-6, "Schroedinger breather": 1e-4}


def train(arguments):
    """The seconds and megabytes of the whole process."""
    start = time.perf_counter()
    megabytes = peak_megabytes(f"pinn-train -q {arguments} -o pinn.h5")
    return time.perf_counter() - start, megabytes


def show(job, cost, error, target=None):
    verdict = "" if target is None else f"  (target {target:.0e})" + "  SHORT" * (not error <= target)
    print(f"{job:48} {cost[0]:6.2f} s {cost[1]:5.0f} MB  error {error:.1e}{verdict}", flush=True)


def published(file, field, times="t", last=np.inf):
    stored = scipy.io.loadmat(file)
    x, t = np.meshgrid(stored["x"], stored[times])
    u = stored[field] if stored[field].shape == x.shape else stored[field].T
    return x[t <= last], t[t <= last], u[t <= last]


def error_against(x, t, u):
    write("points.h5", x=x, t=t)
    shell("net-apply -q --model pinn.h5 points.h5 -o values.h5")
    return rms(abs(read("values.h5", "u") - u)) / rms(abs(u))


def deepxde(kind, seed, u):
    command = [sys.executable, HERE / "deepxde_burgers.py", kind, str(seed), "deepxde.npz"]
    subprocess.run(command, env=os.environ | {"DDE_BACKEND": "pytorch"}, capture_output=True, check=True)
    with np.load("deepxde.npz") as result:
        seconds, error = float(result["seconds"]), rms(result["u"].ravel() - u) / rms(u)
    print(f"{f'DeepXDE, {kind}, seed {seed}':48} {seconds:6.2f} s           error {error:.1e}", flush=True)
    return error, seconds


def forward(x, t, u):
    # Its L-BFGS stops at once for some seeds, so T is that of the more accurate run.
    _, seconds = min(deepxde("stock", seed, u) for seed in (0, 1))
    deepxde("adaptive", 1, u)
    for parts, target in (100, 1e-3), (10, 1e-5), (1, 1e-7):
        show(
            f"Burgers in T/{parts}",
            train(f"{SHOCK} --max-seconds {0.97 * seconds / parts - 0.02}"),
            error_against(x, t, u),
            target,
        )
    show("Burgers, no limit given", train(SHOCK), error_against(x, t, u), 1e-7)


def inverse(x, t, u):
    random = np.random.default_rng(0)
    rows = random.choice(len(u), 2000, replace=False)
    truth = np.array([1, 0.01 / np.pi])
    write_table("clean.csv", x=x[rows], t=t[rows], u=u[rows])
    show(
        "a and b, 2000 clean points",
        train("clean.csv -e 'u_t + a*u*u_x = b*u_xx'"),
        abs(read("pinn.h5") / truth - 1).max(),
        5e-5,
    )
    cost = train("clean.csv -e 'unknown g(u); u_t + g(u)*u_x = 0.01/pi*u_xx'")
    shell("net-apply -q --model pinn.h5 --grid u=-0.99:0.99:0.01 -o g.h5")
    show("g(u) at worst", cost, abs(read("g.h5") - read("g.h5", "u")).max(), 1e-3)
    scores, costs = [], []
    for _ in range(5):
        write_table("noisy.csv", x=x[rows], t=t[rows], u=u[rows] + 0.01 * u.std() * random.normal(size=2000))
        costs.append(train("noisy.csv -e 'u_t + a*u*u_x = b*u_xx'"))
        scores.append((read("pinn.h5") - truth) / read("pinn.h5", "std"))
    show("a and b at 1 % noise, last of 5 draws", np.median(costs, 0), abs(read("pinn.h5") / truth - 1).max())
    print(
        f"  their errors are {rms(scores):.2f} standard errors in the root mean square, and at most {np.abs(scores).max():.1f}"
    )


def cavity(file):
    x, y, u, v, _ = np.random.default_rng(0).permutation(np.loadtxt(file, comments="%", encoding="utf-8"))[:500].T
    write_table("cavity.csv", x=x, y=y, u=u, v=v)
    flow = "u*u_x + v*u_y = -p_x + nu*(u_xx + u_yy); u*v_x + v*v_y = -p_y + nu*(v_xx + v_yy); u_x + v_y = 0"
    show("viscosity of the cavity", train(f"cavity.csv -e '{flow}'"), abs(read("pinn.h5")[0] / 0.01 - 1), 1e-2)


def real_data(folder):
    shock = published(folder / "burgers_shock.mat", "usol")
    forward(*shock)
    inverse(*shock)
    cavity(folder / "lid_driven_a4.dat")
    cost = train("-e 'u_t = 1e-4*u_xx + 5*u - 5*u^3; x in [-1, 1] periodic; t in [0, 1]; u = x^2*cos(pi*x) at t = 0'")
    show("Allen-Cahn", cost, error_against(*published(folder / "allen_cahn.mat", "uu", "tt")), 1e-4)
    cost = train(f"-e '{SCHROEDINGER}; x in [-5, 5] periodic; t in [0, pi/2]'")
    show("Schroedinger on [-5, 5]", cost, error_against(*published(folder / "nls.mat", "usol", last=np.pi / 2)), 1e-4)


if __name__ == "__main__":
    if "BACKSOLVE_REAL_DATA" in os.environ:
        real_data(Path(os.environ["BACKSOLVE_REAL_DATA"]) / "equations")
    for name, case in (TUNED | FRESH).items():
        show(name, train(f"-e '{case.text()}'"), case.error(shell, "pinn.h5"), TARGETS.get(name))
