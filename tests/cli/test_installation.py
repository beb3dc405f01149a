"""The installed tree and the package, away from the source."""

import os
import shutil
from pathlib import Path

import pytest
from conftest import BIN, ROOT

BUILD = BIN.parent
PROGRAM = """
#include <backsolve/acoustic/geometry.hpp>
#include <backsolve/io/formats.hpp>
int main(int, char** argv) { return backsolve::acoustic::read_points(backsolve::io::read_dataset(argv[1])).size() != 64; }
"""
PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(user LANGUAGES CXX)
find_package(backsolve 0.1 REQUIRED)
add_executable(user user.cpp)
target_link_libraries(user backsolve::backsolve)
"""


def run_demo(run, tree):
    printed = run(f"env -u BACKSOLVE_BIN PATH={tree}/bin:/usr/bin:/bin {tree}/share/backsolve/demo.sh demo").stdout
    assert printed.count("Recovered:") == 2
    assert len(list(Path("demo").glob("*.png"))) == 7


def test_a_moved_tree_runs_and_links(run):
    run(f"DESTDIR=$PWD/staged cmake --install {BUILD} --prefix /opt/first && mv staged/opt/first moved")
    tree = Path("moved").resolve()
    assert run(f"grep -rlI -e /opt/first -e {ROOT}/lib -e {ROOT}/share -e {BUILD}/include moved", 1).stdout == ""
    run_demo(run, tree)
    Path("user.cpp").write_text(PROGRAM)
    Path("CMakeLists.txt").write_text(PROJECT)
    run(f"cmake -S . -B user -DCMAKE_PREFIX_PATH={tree} && cmake --build user")
    run("mkdir runs && arrayforward --source z=1 --duration 0.1 -o runs/a.h5 && user/user runs/a.h5")
    Path("rules.mk").write_text(
        "RECORDINGS = runs\nBEAMFORM = --grid x=-1:1:0.1,y=-1:1:0.1,z=1 --freq 2000\ninclude backsolve.mk\n"
    )
    run(
        f"env -u MAKEFLAGS PATH=/usr/bin:/bin {shutil.which('make')} -f rules.mk -I {tree}/include && test -s results/sources.csv"
    )
    for line, expected in (("--me '' beamform", "--method"), ("c --method", "capon clean-sc cmf")):
        script = f". {tree}/share/bash-completion/completions/beamform; _backsolve_beamform beamform {line}"
        assert run(script + '; echo "${COMPREPLY[*]}"').stdout.strip() == expected
    if shutil.which("zsh"):
        listing = run(
            f"""zsh -fc '_arguments() {{ print -rl -- "$@"; }}; . {tree}/share/zsh/site-functions/_gp-fit'"""
        ).stdout
        assert "--y[The target" in listing
    if Path("/usr/share/lmod/lmod/init/bash").exists():
        script = f". /usr/share/lmod/lmod/init/bash; module use {tree}/share/modulefiles; module load backsolve; type -P irinvert"
        assert run(script).stdout.strip() == f"{tree}/bin/irinvert"


@pytest.mark.skipif(
    not shutil.which("dpkg-shlibdeps") or "CONDA_PREFIX" in os.environ, reason="the build is not from Debian's packages"
)
def test_the_package_names_its_libraries_and_runs(run):
    run(f"cpack --config {BUILD}/CPackConfig.cmake -B package && dpkg-deb -x package/backsolve_*.deb root")
    depends = run("dpkg-deb -f package/backsolve_*.deb Depends").stdout
    for name in (
        "libfftw3-single3",
        "libopenblas0-openmp",
        "libcairo2",
        "libsndfile1",
        "libgomp1",
        "fonts-dejavu-core",
    ):
        assert name in depends
    assert "mpi" not in depends
    run_demo(run, Path("root/usr").resolve())
