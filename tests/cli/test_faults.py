"""Full disks, closed pipes, kills and damaged files, for every tool and format."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import PIL.Image
import pytest
import scipy.io
import tifffile
import xarray
from conftest import ROOT
from references import flir_jpeg, read, write

HEAT = "u_t = 0.1*u_xx; x in [0, 1] periodic"
# The tool: (its input, its options).
JOBS = {
    "arrayforward": (None, "--source z=1 --duration 0.01"),
    "beamform": ("recording.h5", "--grid x=0:1:0.5,y=0,z=1 --block 64 --freq 2000"),
    "deconv-bayes": ("picture.h5", ""),
    "deconv-ista": ("picture.h5", ""),
    "field-compare": ("picture.h5", "picture.tif --format h5"),
    "field-convert": ("picture.h5:signal", ""),
    "field-info": ("picture.h5", "--format h5"),
    "field-peaks": ("temperature.h5", ""),
    "field-plot": ("picture.h5", "--format png"),
    "field-synth": (None, "--size 32x32"),
    "gp-fit": ("points.csv", "--kernel se"),
    "gp-predict": ("points.csv", "--model gp-exact.h5"),
    "hpm-identify": ("points.csv", f"-e '{HEAT.replace('0.1', 'k')}'"),
    "irforward": ("temperature.h5", ""),
    "irinvert": ("picture.h5", ""),
    "lista-train": ("pairs.h5:g", "--truth pairs.h5:f --matrix pairs.h5:H --structure steps --iterations 2"),
    "net-apply": ("picture.h5", "--model net-bht.h5"),
    "net-train": ("pairs.h5:g", "--truth pairs.h5:f --matrix pairs.h5:H --iterations 2"),
    "ngp-step": ("state.h5", "--to 0.3"),
    "pde-solve": (None, f"-e '{HEAT}; t in [0, 1]; u = sin(2*pi*x) at t = 0'"),
    "pinn-train": ("points.csv", "--hidden 6 --iterations 30"),
    "vib-spectrum": ("recording.h5", "--block 64"),
}


@pytest.fixture
def inputs(run, monkeypatch):
    shutil.copytree(ROOT / "tests/stored", ".", dirs_exist_ok=True)
    monkeypatch.setenv("TMPDIR", os.getcwd())


def test_every_tool_has_a_job():
    assert set(JOBS) == {path.stem for path in (ROOT / "tools").glob("*.cpp")}


@pytest.mark.parametrize("tool", JOBS)
def test_output_appears_whole_or_not_at_all(run, refuses, inputs, tool):
    command = f"{tool} {JOBS[tool][0] or ''} {JOBS[tool][1]}"
    start = time.perf_counter()
    run(f"{command} -o whole.h5; cp whole.h5 kept.h5; touch cut.h5")
    seconds = time.perf_counter() - start
    files = set(os.listdir())
    refuses(f"ulimit -f 1; {command}", "File too large")
    assert "File too large" in run(f"ulimit -f 1; {command} > cut.h5", 1).stderr
    assert os.path.getsize("cut.h5") == 0
    assert "No space" in run(f"{command} > /dev/full", 1).stderr
    assert "set TMPDIR" in run(f"TMPDIR=nowhere {command} | cat", 1).stderr
    reading, writing = os.pipe()
    os.close(reading)
    assert subprocess.run(["bash", "-c", command], stdout=writing, stderr=subprocess.DEVNULL).returncode in (-13, 141)
    os.close(writing)
    for share in (0.3, 0.5, 0.7):
        job = subprocess.Popen(["bash", "-c", f"exec {command} -q -o kept.h5"])
        time.sleep(share * seconds)
        job.kill()
        job.wait()
        assert Path("kept.h5").read_bytes() in (b"old", Path("whole.h5").read_bytes())
    # Only between its last two system calls does a result have a hidden name, and then it is whole.
    assert all(Path(name).read_bytes() == Path("whole.h5").read_bytes() for name in set(os.listdir()) - files)


@pytest.mark.parametrize("tool", [tool for tool, (source, _) in JOBS.items() if source])
def test_input_is_never_lost_and_its_failure_is_passed_on(run, refuses, inputs, tool):
    source, options = JOBS[tool]
    path = source.split(":")[0]
    before = Path(path).read_bytes()
    form = "" if "--format" in options else "--format h5"
    run(f"ln {path} other-name")
    for output in (path, "other-name"):
        assert "is an input" in run(f"{tool} {source} {options} {form} -o {output}", 2).stderr
    assert Path(path).read_bytes() == before
    refuses(f"false | {tool} - {options}", "did the command before this one fail")
    refuses(f"head -c 3000 picture.h5 | {tool} - {options}", "cut short")


def test_files_that_options_name_are_not_lost(run, inputs):
    run("field-plot picture.h5 -o photo.png")
    run("field-plot picture.h5 --photo photo.png -o photo.png", 2)
    run("net-apply picture.h5 --model net-bht.h5 -o net-bht.h5", 2)
    run("irinvert -o picture.h5 < picture.h5", 2)
    run(f"echo '{HEAT}' > heat; ngp-step points.csv -f heat --to 1 -o heat", 2)
    run("echo quiet > settings; field-synth --config settings -o settings", 2)
    # These results hold all that the file did.
    run("gp-fit points.csv --update gp-parametric.h5 -o gp-parametric.h5")
    run("field-convert picture.h5 picture.h5 -o picture.h5")
    assert read("picture.h5").shape == (2, 32, 32)


def test_closed_streams_spoil_nothing(run, inputs):
    run("field-convert picture.h5 -o a.csv 2>&- <&-; field-convert picture.h5 -o b.csv; cmp a.csv b.csv")
    run("field-convert picture.h5 >&-", 1)


def test_checksum_of_compressed_matlab_is_read(refuses):
    scipy.io.savemat("a.mat", {"u": np.arange(500.0)}, do_compression=True)
    Path("a.mat").write_bytes(flip(os.path.getsize("a.mat") - 1)(Path("a.mat").read_bytes()))
    refuses("field-convert a.mat", "damaged")


def outcomes(name, damages, form="json"):
    """For each damage, whether the file is refused, or read as if it were whole, or else read wrongly."""

    def convert(content):
        command = ["field-convert", "-q", "--threads", "1", "--format", form]
        return subprocess.run(command, input=content, capture_output=True, timeout=60)

    whole = Path(name).read_bytes()
    expected = convert(whole)
    assert expected.returncode == 0, expected.stderr
    found = []
    for damage in damages:
        done = convert(damage(bytearray(whole)))
        assert done.returncode in (0, 1), done.stderr
        assert done.returncode == 0 or (done.stderr.startswith(b"field-convert: ") and not done.stdout)
        found.append("refused" if done.returncode else "same" if done.stdout == expected.stdout else "wrong")
    return found


def flip(position, bit=1):
    return lambda content: content[:position] + bytes([content[position] ^ bit]) + content[position + 1 :]


@pytest.mark.parametrize("name", ["a.h5", "a.tif", "a.json", "b.h5", "b.nc", "b.mat", "b.tif", "b.png", "b.jpg"])
def test_cut_is_noticed_and_no_damage_is_a_crash(run, name):
    values = np.random.default_rng(0).uniform(10, 40, (12, 14))
    run(
        "field-synth --size 9x9 | irforward --psf gaussian:1 -o a.h5; field-convert a.h5 -o a.tif; field-convert a.h5 -o a.json"
    )
    with h5py.File("b.h5", "w") as file:
        file.create_dataset("v", data=values, compression="gzip").attrs["units"] = "K"
    xarray.DataArray(values, {"y": np.arange(12), "x": np.arange(14)}, name="u").to_netcdf("b.nc")
    scipy.io.savemat("b.mat", {"run": {"u": values}})
    tifffile.imwrite("b.tif", np.stack([values, values]), compression="zlib")
    PIL.Image.fromarray(values.astype("u1")).save("b.png")
    Path("b.jpg").write_bytes(flir_jpeg(values))
    size = os.path.getsize(name)
    assert "wrong" not in outcomes(name, [lambda content, end=end: content[:end] for end in range(7, size, size // 20)])
    random = np.random.default_rng(1)
    flips = [flip(position, 1 << random.integers(8)) for position in random.integers(size, size=60)]
    assert "wrong" not in outcomes(name, flips) or name != "a.h5"


def test_damage_to_any_part_of_our_file_is_noticed(run, refuses):
    run("field-synth --size 400x400 --count 3 -o a.h5")
    whole = Path("a.h5").read_bytes()
    for place in (whole.index(b"degC"), whole.index(b"field-synth"), len(whole) // 2):
        Path("b.h5").write_bytes(flip(place)(whole))
        refuses("field-convert b.h5", "damaged")
    index = whole.index(b"TREE")  # of the chunks, where not every byte is in use
    found = outcomes("a.h5", [flip(place) for place in range(index + 24, index + 130, 4)], "h5")
    assert "wrong" not in found
    assert "refused" in found
    refuses("cat a.h5 a.h5 | field-convert", "several results")


def test_file_that_its_user_changed_is_not_damaged(run):
    run("field-synth --size 9x9 -o a.h5; cp a.h5 b.h5")
    with h5py.File("a.h5", "r+") as file:
        file["temperature"].attrs.modify("units", "degF")
        file["temperature"][0, 0] = 5
    with netCDF4.Dataset("b.h5", "a") as file:
        file["temperature"].units = "K"
    assert "degF  min 5," in run("field-info a.h5").stdout
    assert " K  min" in run("field-info b.h5").stdout


def test_library_that_crashes_or_loops_is_a_message(refuses):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("v", data=[1.0, 2]).attrs["units"] = "K"
    whole = Path("a.h5").read_bytes()
    Path("a.h5").write_bytes(flip(whole.index(b"GCOL") + 24, 16)(whole))  # the length of the first text in the heap
    refuses("timeout 60 field-convert a.h5", "damaged")
    scipy.io.savemat("a.mat", {"r": {"u": np.eye(2)}})
    Path("a.mat").write_bytes(flip(152, 4)(Path("a.mat").read_bytes()))
    refuses("field-convert a.mat", "a.mat: ")


def test_sizes_past_all_memory_are_refused_at_once(refuses):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("v", (2, 10**7, 10**7), "f4", chunks=(1, 100, 100))
    for tool in ("field-convert", "field-plot --format png", "deconv-ista", "deconv-bayes", "field-peaks"):
        refuses(f"timeout 20 {tool} a.h5", "GB")
    refuses("BACKSOLVE_MEMORY_GB=0.1 field-synth --size 9000x9000", "this job has 0.1 GB")
    Path("a.json").write_text('{"_backsolve": ' + "[" * 10**6 + "]" * 10**6 + "}")
    refuses("field-convert a.json", "nests more than 64")
    nested = np.eye(2)
    for _ in range(40):
        nested = {"a": nested}
    scipy.io.savemat("a.mat", nested)
    refuses("field-convert a.mat", "nest more than 32")


def test_no_other_file_is_opened(run, refuses):
    os.mkfifo("trap")  # opening it would wait for ever
    layout = h5py.VirtualLayout((3,), "f8", maxshape=(None,))
    layout[0 : h5py.h5s.UNLIMITED] = h5py.VirtualSource("trip", "s", (3,), maxshape=(None,))[0 : h5py.h5s.UNLIMITED]
    with h5py.File("a.h5", "w") as file:
        file.create_virtual_dataset("v", layout)
        file["linked"] = h5py.ExternalLink("trap", "s")
    os.link("trap", "trip")
    refuses("timeout 20 field-convert a.h5", "other files")
    entity = '<!DOCTYPE MicArray [<!ENTITY e SYSTEM "trap">]>'
    Path("a.xml").write_text(entity + '<MicArray><pos x="&e;" y="0" z="0"/></MicArray>')
    refuses("timeout 20 field-convert a.xml", "'&e;'")


def test_more_small_results_than_open_files(run, refuses):
    run("field-synth --size 9x9 | field-peaks --count 1 -o a.h5; field-synth --size 200x200 -o b.h5")
    Path("small.txt").write_text("a.h5\n" * 100)
    Path("large.txt").write_text("b.h5\n" * 100)
    run("ulimit -n 40; field-convert --gather small.txt -o all.h5")
    assert len(read("all.h5")) == 100 * len(read("a.h5"))
    refuses("ulimit -n 40; field-convert --gather large.txt", "ulimit -n")


def test_names_stay_text_in_pictures_and_tables(run):
    name = '=<b>&"x"\n]]><script>'
    write("a.h5", **{name: np.arange(20.0), "x": np.arange(20.0)})
    run("field-plot a.h5 --title '</svg><script>' -o a.svg")
    assert "<script" not in Path("a.svg").read_text()
    assert run("field-convert a.h5 --format csv").stdout.startswith('"\'=<b>&""x"" ]]><script>",x\n')
