"""Clocks for the product and its peers."""

import os
import subprocess
import time
from pathlib import Path

BIN = Path(os.environ.get("BACKSOLVE_BIN", "build/bin")).resolve()
THREADS = len(os.sched_getaffinity(0))
# The peers' thread settings are theirs alone.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "OPENBLAS_NUM_THREADS"}
ENVIRONMENT["PATH"] = f"{BIN}:{os.environ['PATH']}"


def shell(command):
    """Runs a pipeline of the product, and returns what it printed."""
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command], env=ENVIRONMENT, capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command}\n{done.stderr}")
    return done.stdout


def best_time(job, repeats):
    """The least of several runs after one to warm up, and the last result."""
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times[1:] or times), result


def product_time(command, repeats=5):
    """The whole of the processes, and of the shell that starts them."""
    time.sleep(0.3)  # the peers' idle threads spin for a while
    return best_time(lambda: shell(command), repeats)[0]


def peak_megabytes(command, folder="."):
    return int(shell(f"cd {folder}; /usr/bin/time -f %M {command} 2>&1 || test $? = 3").split()[-1]) / 1024


def show(job, peer, ours, theirs, target, difference=None):
    verdict = "" if theirs / ours >= target else "  SHORT"
    agreement = "" if difference is None else f"  agree to {difference:.0e}"
    print(
        f"{job:44} {ours:7.3f} s  {peer:11} {theirs:7.3f} s  {theirs / ours:6.1f} x (target {target})"
        f"{agreement}{verdict}",
        flush=True,
    )
