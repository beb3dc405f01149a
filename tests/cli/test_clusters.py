"""The rules for make, Slurm, MPI, and the manual's commands."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import slurm
from conftest import BIN, ROOT
from references import flir_jpeg, read, table, write, write_table

GRID = "--grid x=-0.4:0.4:0.05,y=-0.4:0.4:0.05,z=1 --freq 4000"
HAS_MPI = (BIN.parent / "lib/backsolve/libbacksolve-mpi.so").exists() and shutil.which("mpiexec")
needs_mpi = pytest.mark.skipif(not HAS_MPI, reason="MPI is not installed")


@pytest.fixture(autouse=True)
def _own_make(monkeypatch):
    for name in ("MAKELEVEL", "MFLAGS", "MAKEOVERRIDES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("MAKEFLAGS", f"-I{ROOT}/share/make")


@pytest.fixture(scope="module")
def running_slurm():
    if reason := slurm.unavailable():
        pytest.skip(reason)
    with slurm.cluster() as configuration:
        yield configuration


@pytest.fixture
def cluster(running_slurm, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", running_slurm)


def recordings(run, count, rules=""):
    run(
        f"mkdir runs; for n in $(seq 10 {9 + count}); do arrayforward -q --mics spiral:16:1 --source x=0.$n,z=1 --duration 0.05 -o runs/$n.h5; done"
    )
    Path("Makefile").write_text(f"RECORDINGS = runs\nBEAMFORM = {GRID}\n{rules}\ninclude backsolve.mk\n")


def made(run, options="", status=0):
    return {
        line.removeprefix("results/")
        for line in run(f"make {options}", status).stdout.splitlines()
        if line.startswith("results/")
    }


def test_make_redoes_only_what_changed(run):
    recordings(
        run,
        3,
        "BEAMFORM += --mics=mics.h5\nSHARPEN_SOUND = deconv-ista\nPICTURES = pictures\nIRINVERT = --emissivity 0.9",
    )
    run("cp runs/10.h5 mics.h5; mkdir pictures; field-synth --size 64x48 | irforward -o pictures/a.h5")
    assert len(made(run, "-j 3")) == 12
    found = table(Path("results/sources.csv").read_text())
    assert list(found["source"]) == ["runs/10.h5", "runs/11.h5", "runs/12.h5"]
    np.testing.assert_allclose(found["x"], [0.1, 0.11, 0.12], atol=0.005)
    assert "pictures/a.h5" in Path("results/spots.csv").read_text()
    run("make -q")
    run("touch runs/11.h5")
    assert made(run) == {"maps/11.h5.h5", "sources/11.h5.h5", "sound-plots/11.h5.png"}
    assert made(run, "PICTURE_PLOT=\"--title 'a \\$\\$b; c'\"") == made(run) == {"picture-plots/a.h5.png"}
    run("touch mics.h5")
    assert len(made(run)) == 9
    run("rm runs/12.h5")
    assert made(run) == set()
    assert "12.h5" not in Path("results/sources.csv").read_text()


def test_make_follows_configurations_and_renamings(run):
    recordings(run, 2, "BEAMFORM += --config b.conf")
    run("echo 'mics = mics.h5' > b.conf; cp runs/10.h5 mics.h5; make; touch mics.h5")
    assert len(made(run)) == 6
    run("mv runs/11.h5 runs/10.h5")
    assert len(made(run)) == 3
    assert table(Path("results/sources.csv").read_text())["x"][0] == pytest.approx(0.11, abs=0.005)
    run("echo mine > sources.csv")
    assert "did not make ./sources.csv" in run("make RESULTS=.", 2).stderr
    assert "the folder of the inputs" in run("make RESULTS=runs", 2).stderr


def test_make_shares_the_cores(run):
    recordings(run, 1)
    for options, threads in (("", 8), ("-j 2", 4), ("-j 16", 1), ("-j", 1), ("-j 2 THREADS=3", 3)):
        assert f"--threads {threads} " in run(f"SLURM_CPUS_PER_TASK=8 make -n {options} results/maps/10.h5.h5").stdout


def test_make_leaves_nothing_of_a_failed_or_doubtful_pipeline(run):
    recordings(run, 3, "SHARPEN_SOUND = deconv-ista")
    made(run)
    run("head -c 9000 runs/10.h5 > runs/11.h5")
    samples = read("runs/12.h5")
    write("runs/12.h5", time_data=samples.clip(-0.2, 0.2))
    made(run, f"-k BEAMFORM='{GRID} --mics runs/10.h5 --rate 51200'", 2)
    assert sorted(path.name for path in Path("results").glob("*/1?.h5.*") if path.suffix != ".log") == [
        "10.h5.h5",
        "10.h5.h5",
        "10.h5.png",
    ]
    assert not Path("results/sources.csv").exists()
    listed = run("make -k gather missing", 2).stdout
    assert re.search(r"runs/11.h5\tbeamform: .*\nruns/12.h5\t.*clipped", listed)
    assert set(np.atleast_1d(table(Path("results/sources.csv").read_text())["source"])) == {"runs/10.h5"}


def test_awkward_names(run):
    recordings(run, 1)
    for name in ("it's.h5", '"q"&`x`.h5', "-dash.h5", "größe,1.h5"):
        shutil.copy("runs/10.h5", f"runs/{name}")
    assert len(made(run)) == 15
    assert "runs/it's.h5" in Path("results/sources.csv").read_text()
    for name in ("a b.h5", "12:30.h5", "50%.h5"):
        shutil.copy("runs/10.h5", f"runs/{name}")
        assert f"make cannot handle the name of '{name}'" in run("make", 2).stderr
        run(
            f"cp 'runs/{name}' './-{name}'; beamform {GRID} -o './-out {name}' -- '-{name}' && field-info './-out {name}:power'"
        )
        os.remove(f"runs/{name}")


def test_gathering_names_each_source(run, refuses):
    run("field-synth --size 9x8 -o a.tif; field-synth --size 9x8 --count 2 -o 'b, \"c\".tif'")
    run("field-convert a.tif b*.tif --name-sources -o stack.h5")
    assert [name.decode() for name in read("stack.h5", "source")] == ["a.tif", 'b, "c".tif', 'b, "c".tif']
    run("field-peaks a.tif --count 1 -o one.h5; field-peaks a.tif --above 999 -o none.h5")
    Path("list.txt").write_text("none.h5\r\n\r\none.h5\tfirst\r\n")
    assert run("field-convert --gather list.txt --format csv").stdout.splitlines()[1].startswith("first,")
    Path("list.txt").write_text("one.h5\nabsent.h5\n")
    refuses("field-convert --gather list.txt", "absent.h5")


def test_an_array_survives_a_corrupt_file_and_a_killed_task(run, cluster):
    # Whichever task meets 20.h5 first stays there until it is killed.
    Path("slow").write_text(
        '#!/bin/sh\n[ "$input" = runs/20.h5 ] && [ -e trap ] && rm trap && echo $SLURM_JOB_ID > caught && sleep 100\nexec deconv-ista "$@"\n'
    )
    recordings(run, 40, "SHARPEN_SOUND = sh slow")
    run(
        "mv runs/33.h5 whole.h5; head -c 5000 whole.h5 > runs/33.h5; make -k THREADS=1 RESULTS=serial; touch trap; test -s serial/maps/20.h5.h5"
    )
    run("make submit TASKS=4")
    slurm.wait_for(lambda: Path("caught").exists() and Path("caught").read_text(), "task at the trap")
    run("scancel --signal=KILL --full $(cat caught)")
    slurm.wait_for(lambda: not run("squeue -h").stdout, "end of the jobs")
    missing = dict(line.split("\t") for line in Path("results/missing.txt").read_text().splitlines())
    assert "runs/20.h5" in missing
    assert "beamform: runs/33.h5" in missing["runs/33.h5"]
    assert len(missing) <= 11

    times = {path: path.stat().st_mtime_ns for path in Path("results").glob("*/*.h5.*") if path.suffix != ".log"}
    assert "runs/33.h5" in run("make submit TASKS=4 WAIT=1", 2).stdout
    assert [line.split("\t")[0] for line in Path("results/missing.txt").read_text().splitlines()] == ["runs/33.h5"]
    assert all(path.stat().st_mtime_ns == time for path, time in times.items())
    for folder in ("maps", "sound-plots"):
        assert len(os.listdir(f"results/{folder}")) == 39
        run(f"diff -r serial/{folder} results/{folder}")
    run("make RESULTS=serial gather && cmp serial/sources.csv results/sources.csv")


def test_a_preempted_training_resumes(run, cluster):
    run(
        "field-synth --kind machinery --count 60 --size 32x32 | tee f.h5 | irforward --emissivity 1 --psf gaussian:1 --noise 0.3 -o g.h5"
    )
    job = run(
        f"sbatch --parsable -o log {ROOT}/share/slurm/train.sbatch net-train g.h5 --truth f.h5 --iterations 500 --batch 8 -v -o net.h5"
    ).stdout.strip()
    slurm.wait_for(lambda: Path("log").exists() and "step" in Path("log").read_text(), "first check")
    run(f"scontrol requeue {job}")
    slurm.wait_for(lambda: not run("squeue -h").stdout, "end of the job")
    assert "the training continues from net.h5.checkpoint" in Path("log").read_text()
    assert read("net.h5", "step")[-1] == pytest.approx(500, abs=1)
    run("net-apply --model net.h5 g.h5 -o found.h5")


@needs_mpi
def test_two_ranks_give_one_process_s_model(run):
    random = np.random.default_rng(0)
    x = random.uniform(size=(2, 60001))
    for name, part in (("rows.h5", slice(0, 40001)), ("more.h5", slice(40001, None))):
        y = np.sin(6 * x[0, part]) * x[1, part] + 0.1 * random.normal(size=x[0, part].shape)
        np.savetxt("rows.csv", np.c_[x.T[part], y], delimiter=",", header="a,b,y", comments="")
        run(f"field-convert rows.csv -o {name}")
    for prefix, option, name in (("", "", "one"), ("mpiexec -n 2", "--mpi", "two")):
        said = run(f"{prefix} gp-fit rows.h5 --y y --kernel se --inducing 24 --threads 1 {option} -o first.h5").stderr
        assert said.count("40001 rows") == 1
        assert "60001 rows" in run(f"{prefix} gp-fit more.h5 --update first.h5 --threads 1 {option} -o model.h5").stderr
        run(f"gp-predict --model model.h5 --grid a=0:1:0.1,b=0:1:0.1 -o {name}.h5")
    for variable in ("y", "y_std"):
        np.testing.assert_allclose(read("two.h5", variable), read("one.h5", variable), rtol=1e-7, atol=1e-9)

    fit = "gp-fit --y y --kernel se --inducing 24 --threads 1 --mpi -o lost.h5"
    assert "absent.h5" in run(f"! timeout 60 mpiexec -n 1 {fit} rows.h5 : -n 1 {fit} absent.h5").stderr
    assert "the ranks differ" in run(f"! timeout 60 mpiexec -n 1 {fit} rows.h5 : -n 1 {fit} more.h5").stderr
    assert not Path("lost.h5").exists()


def commands_of(page):
    lines = page.read_text().replace("\\-", "-").replace("\\(aq", "'").replace("\\(ha", "^").splitlines()
    tools = tuple(path.stem + " " for path in (ROOT / "tools").glob("*.cpp"))
    for block in re.findall(r"^\.EX\n(.*?)^\.EE", "\n".join(lines), re.M | re.S):
        assert not any(line.startswith(tools) for line in block.splitlines()), "a command needs its prompt"
    return [line[2:] for line in lines if line.startswith("$ ")]


@pytest.mark.parametrize(
    "page", [page for page in sorted((ROOT / "man").glob("man[57]/*")) if commands_of(page)], ids=lambda page: page.name
)
def test_the_manual_s_commands_run(run, request, page):
    y, x = np.mgrid[:48, :64]
    PIL.Image.new("RGB", (64, 48), "grey").save("visible.jpg")
    scene = 20 + 40 * np.exp(-((x - 30) ** 2 + (y - 20) ** 2) / 50)
    Path("photo.jpg").write_bytes(flir_jpeg(scene, visible=Path("visible.jpg").read_bytes()))
    write_table("train.csv", x=x[0] / 20, y=np.sin(x[0] / 10))
    left_out = []
    for command in commands_of(page):
        if (command.startswith("make submit") and slurm.unavailable()) or (
            command.startswith("mpiexec") and not HAS_MPI
        ):
            left_out.append(command)
            continue
        if command.startswith("make submit"):
            request.getfixturevalue("cluster")
        run(command)
    if left_out:
        pytest.skip(f"Slurm or MPI is missing for: {left_out}")


def test_the_reproduction_sets_published_values_beside_ours(run):
    printed = run(
        f"make -f {ROOT}/share/workflows/reproduce.mk EXAMPLES='hpm-schroedinger hpm-schroedinger-noisy'"
    ).stdout
    rows = re.findall(r"^(\S+) +(\S+) +Schroedinger: . = (\S+) \+- (\S+),", printed, re.M)
    assert [row[1] for row in rows] == ["0.506", "0.995", "0.476", "0.999"]
    estimate, std = np.array([row[2:] for row in rows], float).T
    assert (abs(estimate - [0.5, 1, 0.5, 1]) < np.maximum(3 * std, 0.01)).all()
    assert len(list(Path("reproduction").glob("*/*.png"))) == 2
    planned = run(f"make -n -f {ROOT}/share/workflows/reproduce.mk OUT=all").stdout
    assert all(script.name in planned for script in (ROOT / "share/workflows").glob("*-*.sh"))
