"""What every tool does alike."""

import json
import os
import pty
import shutil
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from conftest import ROOT
from references import flir_jpeg, read, write_table

TOOLS = sorted(path.stem for path in (ROOT / "tools").glob("*.cpp"))


@pytest.mark.parametrize("tool", TOOLS)
def test_manual_page_is_the_declaration(run, tool):
    assert run(f"{tool} --man").stdout == (ROOT / f"man/man1/{tool}.1").read_text(), "run 'make man'"
    assert "Backsolve" in run(f"{tool} --version").stdout
    assert "--threads" in run(f"{tool} --thread 2", 2).stderr


def test_every_example_runs(run):
    for problem in (ROOT / "share/problems").iterdir():
        shutil.copy(problem, ".")
    run(
        "set -e; field-synth --size 96x64 -o scene.tif; field-convert scene.tif -o export.csv;"
        "field-synth --kind spikes --size 32x32 | field-convert --noise 0.01 -o g.tif;"
        "field-convert scene.tif --slice y=:5,x=:5 -o psf.tif; field-synth --kind pairs --count 200 --size 32x32 -o pairs.h5;"
        "pde-solve -f burgers.pde -o burgers.h5;"
        "field-convert burgers.h5 --slice t=5:7 --sample 70 --sample-by t -o snapshots.csv;"
        "arrayforward --source z=1 --duration 0.1 -o run.h5;"
        "beamform run.h5 --grid x=-0.2:0.2:0.05,y=-0.2:0.2:0.05,z=1 --freq 4000 -o maps.h5"
    )
    run(f"{ROOT}/share/workflows/gp-fractional-equation.sh")
    age = np.arange(0, 2000, 25)
    write_table("train.csv", age=age, load=np.cos(age), strength=np.sin(age / 58) + age / 999 + np.cos(age) / 9)
    write_table("runs.csv", x=age / 2000, level=1 + (age % 250 == 0), y=np.sin(age / 300) * (1 + (age % 250 == 0)))
    write_table("initial.csv", x=age / 1000 - 1, u=np.exp(-((age / 1000 + 1) ** 2)))
    run("cp train.csv test.csv; gp-fit train.csv --kernel se -o gp.h5")
    Path("photo.jpg").write_bytes(flir_jpeg(np.loadtxt("export.csv", delimiter=",")))
    run("field-plot scene.tif -o machine.png")
    Path("sources.csv").write_text("x,y,z,level\n0,0,1,80\n")
    positions = "".join(f'<pos x="{x}" y="{y}" z="{z}"/>' for x, y, z in read("run.h5", "model/array/position"))
    Path("array.xml").write_text(f"<MicArray>{positions}</MicArray>")
    scipy.io.savemat("burgers.mat", {"usol": read("burgers.h5").T} | {name: read("burgers.h5", name) for name in "xt"})
    scipy.io.savemat("bearing.mat", {"X105_DE_time": np.random.default_rng(0).normal(size=(48000, 1))})
    commands = [line for line in (ROOT / "README.md").read_text().splitlines() if line.split(" ")[0] in TOOLS]
    for tool in TOOLS:
        lines = run(f"{tool} --help").stdout.split("Examples:\n")[1].splitlines()
        commands += [line for line in lines if line.startswith("  ") and not line.startswith("  #")]
    assert len(commands) > 2 * len(TOOLS)
    shutil.copytree(".", "inputs", ignore=shutil.ignore_patterns("inputs"))
    for command in commands:
        run(f"cp inputs/* .; {command}")


def test_demo_recovers_the_truth_and_leaves_pictures(run):
    printed = run(f"{ROOT}/share/demo.sh demo").stdout
    assert "Recovered" in printed
    assert len(list(Path("demo").glob("*.png"))) == 7
    run("field-compare demo/restored.h5 demo/scene.h5 --metric rms --tolerance 0.3")


def test_same_bytes_whenever_and_wherever(run):
    pipeline = "field-synth --size 200x150 --count 3 | irforward --psf gaussian:1 --noise 0.1 | deconv-ista"
    run(f"{pipeline} -o a.h5; sleep 1.1; {pipeline} --quiet > b.h5; cmp a.h5 b.h5")
    with h5py.File("a.h5") as file:
        assert file.attrs["backsolve_format"] == 1
        assert file.attrs["history"].splitlines() == [
            "field-synth --size 200x150 --count 3",
            "irforward --psf gaussian:1 --noise 0.1",
            "deconv-ista",
        ]
    run("field-synth --seed 1 -o c.h5; field-synth | field-compare - c.h5 --tolerance 1", 4)


def test_history_keeps_text_as_text(run):
    name = "it's $(a); b:c\n.h5"
    run("field-synth --size 4x4 -o plain.h5")
    os.rename("plain.h5", name)
    subprocess.run(["field-convert", name, "-o", "out.h5"], check=True)
    with h5py.File("out.h5") as file:
        last = file.attrs["history"].splitlines()[-1]
    assert run("printf %s " + last.removeprefix("field-convert ")).stdout == name


def test_config_lies_under_the_command_line(run):
    Path("a.ini").write_text("# a comment\nsize = 8x6\nkind = spikes\nquiet\n")
    run("field-synth --config a.ini --size 4x3 -o a.h5")
    assert read("a.h5", "f").shape == (3, 4)
    Path("a.ini").write_text("sise = 8x6\n")
    assert "did you mean --size" in run("field-synth --config a.ini", 2).stderr


def test_terminal_gets_tables_and_no_binary(run):
    run("field-synth -o a.h5")
    leader, follower = pty.openpty()
    assert subprocess.run(["field-convert", "a.h5"], stdout=follower, stderr=subprocess.PIPE).returncode == 2
    assert subprocess.run(["field-peaks", "-q", "a.h5"], stdout=follower).returncode == 0
    assert b"temperature (degC)" in os.read(leader, 4096)


def test_output_may_be_a_named_pipe_a_link_or_the_input(run):
    run("mkfifo pipe; field-synth -o pipe & cat pipe > a.h5; wait; test -p pipe")
    run("chmod 600 a.h5; ln -s a.h5 link.h5; field-convert link.h5 --units K -o link.h5; test -L link.h5")
    assert read("a.h5").min() > 273
    assert os.stat("a.h5").st_mode & 0o777 == 0o600


def test_killed_or_starved_run_leaves_nothing(run, refuses):
    writer = subprocess.Popen(["field-synth", "--count", "10000", "-o", "a.h5"], env=os.environ | {"TMPDIR": "."})
    time.sleep(0.3)
    writer.kill()
    writer.wait()
    assert os.listdir() == []
    refuses("ulimit -f 100; field-synth --count 20", "File too large")
    assert "No space" in run("field-synth > /dev/full", 1).stderr


def test_status_is_passed_on(run):
    run("field-synth --size 9x9 -o a.h5")
    with h5py.File("a.h5", "r+") as file:
        file.attrs["status"] = "did not converge"
    assert "did not converge" in run("field-convert a.h5 -o b.tif", 3).stderr
    assert json.loads(run("field-peaks b.tif --format json", 3).stdout)["_backsolve"]["attributes"]["status"]


def test_data_larger_than_memory_passes_through(run):
    # 520 MB of pictures and 400 MB of sound, under 400 MB of address space, some of it through pipes.
    cap = "ulimit -v 400000; export OMP_NUM_THREADS=2;"
    run(f"{cap} field-synth --size 640x512 --count 400 | field-convert --units K -o stack.tif")
    run(f"{cap} irinvert --apparent --units K - < <(field-convert stack.tif --quantity apparent) -o out.h5")
    run(f"{cap} field-compare out.h5 stack.tif --tolerance 0.001; rm out.h5 stack.tif")
    run("arrayforward --source z=1,tone=4000 --duration 60 -o long.h5")
    run(f"{cap} cat long.h5 | beamform --grid x=0,y=0,z=1 --freq 3800:4200 --sum -o map.h5")
    os.remove("long.h5")
    assert read("map.h5").item() == pytest.approx(4e-10 * 10**9.4, rel=0.01)


def test_no_room_for_linear_algebra_is_no_hang(run, refuses):
    run("field-synth --kind pairs --count 2 -o p.h5")
    for kilobytes in (250000, 480000):
        refuses(f"ulimit -v {kilobytes}; OMP_NUM_THREADS=2 timeout 60 deconv-ista p.h5:g --matrix p.h5:H", "ulimit -v")


def test_bad_input(run, refuses):
    run("field-synth -o a.h5; field-synth --count 2 -o a.tif; head -c 9000 a.h5 > cut.h5; head -c -300 a.tif > cut.tif")
    refuses("true | field-convert", "standard input: is empty")
    refuses("cat cut.h5 | field-convert", "cut short")
    refuses("field-convert cut.tif", "cut short")
    refuses("field-convert none.h5", "none.h5: cannot open")
    refuses("field-convert a.h5:nothing", "no variable 'nothing'; there are: temperature")
    refuses("field-synth --size 900000x900000", "GB")
    refuses("field-synth --count 1e12", "and its disk has")
    refuses("field-synth --count 0,5", "decimal point", 2)
    assert "extension" in run("field-synth -o a.xyz", 2).stderr
    assert "cannot write" in run("field-synth -o no/a.h5", 1).stderr
    for position in (40000, 250000):
        damaged = bytearray(Path("a.h5").read_bytes())
        damaged[position] ^= 1
        Path("flipped.h5").write_bytes(damaged)
        refuses("field-convert flipped.h5", "damaged")
