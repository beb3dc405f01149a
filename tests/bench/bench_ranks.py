"""gp-fit on two MPI ranks beside one, each with a single thread."""

import shutil
import time

import h5py
import numpy as np
from timing import shell


def compare(rows):
    random = np.random.default_rng(0)
    x = random.uniform(size=(4, rows))
    with h5py.File("rows.h5", "w") as file:
        for name, column in zip("abcd", x, strict=True):
            file[name] = column
        file["y"] = np.sin(6 * x[0] * x[1]) + np.cos(5 * x[2] + x[3]) + 0.1 * random.normal(size=rows)
    seconds = []
    for ranks in (1, 2):
        start = time.perf_counter()
        shell(
            f"mpiexec -n {ranks} gp-fit -q rows.h5 --y y --kernel se --inducing 128 --threads 1 --mpi -o ranks{ranks}.h5"
        )
        seconds.append(time.perf_counter() - start)
        shell(f"gp-predict -q --model ranks{ranks}.h5 --grid a=0:1:0.25,b=0:1:0.25,c=0:1:0.25,d=0.5 -o found{ranks}.h5")
    difference = shell("field-compare found1.h5 found2.h5 --format csv").splitlines()[1].split(",")[1]
    print(
        f"{rows:,} rows: {seconds[0]:.1f} s on one rank, {seconds[1]:.1f} s on two: {seconds[0] / seconds[1]:.2f} x (target 1.7), agree to {float(difference):.0e}"
    )
    shell("rm rows.h5")


if __name__ == "__main__" and shutil.which("mpiexec"):
    compare(10_000_000)
    compare(40_000_000)
