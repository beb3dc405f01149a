"""Files that other programs wrote, and other programs reading ours."""

import json
import os
import re
import shutil
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import pytest
import scipy.io
import scipy.io.wavfile
import tables
import tifffile
import xarray
from references import read, write

RANDOM = np.random.default_rng(0)


def test_xarray_and_netcdf_see_named_axes(run):
    run("arrayforward --source z=1 --duration 0.1 | beamform --grid x=0:1:0.5,y=0:1:1,z=1 --freq 1000:1100 -o a.nc")
    with xarray.open_dataset("a.nc") as maps:
        assert dict(maps.power.sizes) == {"frequency": 3, "y": 2, "x": 3}
        assert list(maps.frequency) == [1000, 1050, 1100]
        assert maps.power.units == "Pa^2"
    with netCDF4.Dataset("a.nc") as file:
        assert file["model"].stages == "array beamformer"
        assert file["model/beamformer/line_offset"].dimensions == ("frequency", "line", "y", "x")


def test_netcdf_with_packed_values(run):
    values = xarray.DataArray([[1.5, np.nan], [2.5, 4]], {"t": [0, 2], "x": [5.0, 6.0]}, name="u")
    values.to_netcdf("a.nc", encoding={"u": {"dtype": "i2", "scale_factor": 0.5, "add_offset": 1, "_FillValue": -9}})
    assert run("field-convert a.nc --format csv").stdout == "t,x,u\n0,5,1.5\n0,6,nan\n2,5,2.5\n2,6,4\n"


@pytest.mark.parametrize("dtype", [">f4", "f8", "f2", "u1", ">i2", "i8", "c8", "c16", "?"])
@pytest.mark.parametrize(
    "storage",
    [
        {},
        {"compression": "gzip"},
        {"compression": "lzf", "shuffle": True},
        {"fletcher32": True, "chunks": (4, 30, 700)},
    ],
)
def test_foreign_hdf5(run, dtype, storage):
    values = (RANDOM.uniform(0, 100, (10, 30, 700)) * (1 + 1j if "c" in dtype else 1)).astype(dtype)
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("run/one/values", data=values, **storage)
    run("cat a.h5 | field-convert -:/run/one/values -o b.h5")
    np.testing.assert_array_equal(read("b.h5", "values"), values)


def test_pytables_records_and_filters(run):
    rows = np.rec.fromarrays([np.arange(300.0), np.arange(300, dtype="i2"), [b"pump"] * 300], names="x,n,name")
    for library in ("zlib", "blosc", "lzo"):
        with tables.open_file(f"{library}.h5", "w") as file:
            file.create_table("/", "run", obj=rows, filters=tables.Filters(5, library))
    for library in ("zlib", "blosc", "lzo"):
        done = run(f"field-convert {library}.h5:run --format csv || test $? = 1")
        is_plugged_in = library == "blosc" and list(Path("/usr/lib").glob("*/hdf5/serial/plugins/*blosc*"))
        if done.stdout or library == "zlib" or (is_plugged_in and "CONDA_PREFIX" not in os.environ):
            assert done.stdout.startswith("x,n,name\n0,0,pump\n1,1,pump\n")
        else:
            assert f"({library}), which is not installed" in done.stderr


def test_other_files_are_not_read_behind_the_back(run, refuses):
    write("secret.h5", s=np.arange(3.0))
    with h5py.File("a.h5", "w") as file:
        file["linked"] = h5py.ExternalLink("secret.h5", "s")
        file["indirect"] = h5py.SoftLink("/linked")
        file.create_dataset("stored", (8,), "u1", external=[("secret.h5", 0, 8)])
    assert "linked" not in run("field-info a.h5 --brief").stdout
    refuses("field-convert a.h5", "other files")


def test_ambiguous_variable_and_newer_format(run, refuses):
    write("a.h5", one=np.ones((4, 4)), two=np.ones((4, 4)))
    refuses("field-peaks a.h5", "several variables (one, two)")
    with h5py.File("a.h5", "r+") as file:
        file.attrs["backsolve_format"] = 2
    refuses("field-convert a.h5", "upgrade")


@pytest.mark.parametrize(
    "options", [{}, {"tile": (16, 16)}, {"compression": "zlib", "byteorder": ">"}, {"bigtiff": True}]
)
@pytest.mark.parametrize("dtype", ["u2", "i4", "f4", "f8"])
def test_foreign_tiff(run, options, dtype):
    values = RANDOM.uniform(0, 1000, (5, 21, 37)).astype(dtype)
    tifffile.imwrite("a.tif", values, **options)
    run("cat a.tif | field-convert -o b.h5")
    np.testing.assert_array_equal(read("b.h5"), values)


@pytest.mark.parametrize("extension", ["tif", "json"])
def test_round_trip_keeps_the_model(run, extension):
    run("field-synth --size 40x30 --count 2 | irforward --emissivity 0.7 --psf gaussian:1 -o a.h5")
    run(f"field-convert a.h5 -o a.{extension}; deconv-ista a.h5 | irinvert -o b.h5")
    run(f"deconv-ista a.{extension} | irinvert | field-compare - b.h5 --tolerance 0")
    stored = tifffile.imread("a.tif") if extension == "tif" else json.loads(Path("a.json").read_text())["signal"]
    np.testing.assert_array_equal(np.float32(stored), read("a.h5"))


def test_matlab_both_generations(run, refuses):
    values = RANDOM.normal(size=(4, 3)) + 1j * RANDOM.normal(size=(4, 3))
    scipy.io.savemat(
        "a.mat", {"run": {"u": values, "note": "x"}, "x": np.arange(4.0), "tt": [[1, 2, 4]]}, do_compression=True
    )
    with h5py.File("b.mat", "w", userblock_size=512) as file:
        file["run/u"] = np.ascontiguousarray(values.T).view([("real", "f8"), ("imag", "f8")])
        file.update(x=np.arange(4.0)[:, None], tt=[[1.0, 2, 4]])
        for name in ("run/u", "x", "tt"):
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    for name in ("a.mat", "b.mat"):
        run(f"cat {name} | field-convert -:run.u --axes x,t=tt --rename u=h -o c.h5")
        np.testing.assert_array_equal(read("c.h5", "h"), values)
        assert list(read("c.h5", "t")) == [1, 2, 4]
    refuses("field-convert a.mat:run.u --axes t=tt,x", "check the order")
    refuses("head -c -20 a.mat | field-convert", "cut short")


def test_wav(run):
    run("arrayforward --source z=1 --mics spiral:5:1 --duration 0.1 -o a.h5; field-convert a.h5 -o a.wav")
    rate, samples = scipy.io.wavfile.read("a.wav")
    assert rate == 51200
    np.testing.assert_array_equal(samples, read("a.h5"))
    run("cat a.wav | field-compare - a.h5 --tolerance 0")


CLEAN = "t,x,u\n0,1.5,-2.25\n1,1000.5,nan\n2,3,0.04\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("u\n", "u\ns,m,-\n").replace("nan", "#DIV/0!"),
        "\ufeff" + CLEAN.replace("nan", "NA").replace("-", "\u2212"),
        CLEAN.replace(",", ";").replace(".", ",").replace("nan", ""),
        CLEAN.replace(",", "\t").replace("\n", "\t\n"),
        CLEAN.replace(",", "   "),
        "# " + CLEAN.replace(",", " "),
        "Run 7 of 2 May,,\n\n# a note\n" + CLEAN.replace("\n1", "\n,,\n\n1"),
        re.sub(r"([^,\n]+)", r'"\1"', CLEAN),
        CLEAN.replace("t,x,u", "t (s), x [m], u"),
        CLEAN.replace("nan", "#NV").replace("-", "\u2013"),
        "".join(f"{index},{line}\n" for index, line in zip(["", 0, 1, 2], CLEAN.splitlines(), strict=True)),
        CLEAN.replace("u\n", "u\n[s],[m],[K]\n"),
    ],
)
def test_tables_as_people_save_them(run, text):
    Path("a.txt").write_bytes(text.encode())
    assert run("cat a.txt | field-convert --format csv").stdout == CLEAN


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN + "3,4\n", "line 5 has 2 cells"),
        (CLEAN.replace("1.5", "1.5x"), "line 2, column x: '1.5x'"),
        ('a,b\n"1,234",2\n"5,678",3\n', "decimals or thousands"),
        ("u\n1,5\n2,5\n", "decimal comma"),
        ("a,a\n1,2\n", "two columns 'a'"),
        ("3,4\n1,2,3\n4,5,6\n", "promises 4 rows"),
        ("only words\n", "no table"),
        ("Frame 1,5,a\n,7,b\nFrame 2,5,c\n,7,d\n", "frames hold words"),
    ],
)
def test_tables_that_cannot_be_trusted(refuses, text, words):
    Path("a.csv").write_text(text)
    refuses("field-convert a.csv", words)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-8-sig"])
def test_text_as_windows_saves_it(run, encoding):
    def save(name, text):
        Path(name).write_bytes(
            (("\ufeff" if encoding == "utf-16-be" else "") + text.replace("\n", "\r\n")).encode(encoding)
        )

    save("a.txt", "Prüfung – 2\nHöhe (µm)\tT (°C)\tOrt\n1,5\t20\tKöln\n2,5\t21\tZürich\n")
    run("cat a.txt | field-convert -o a.h5")
    assert run("field-convert a.h5 --format csv").stdout == "Höhe,T,Ort\n1.5,20,Köln\n2.5,21,Zürich\n"
    assert "degC" in run("field-info a.h5:T").stdout
    minus = "-" if encoding == "cp1252" else "\u2212"
    save("a.pde", f"# kühlt ab\nu_t = {minus}20e{minus}1*u\nt in [0, 1]\nu = 1 at t = 0\n")
    run("pde-solve -f a.pde -o u.h5")
    assert read("u.h5")[-1] == pytest.approx(np.exp(-2), rel=1e-5)
    save("a.xml", '<MicArray name="groß"><pos x="0.5" y="1" z="0"/></MicArray>')
    assert run("field-convert a.xml --format csv").stdout == "x,y,z\n0.5,1,0\n"


def test_locale_changes_nothing(run):
    if not (shutil.which("localedef") and Path("/usr/share/i18n/locales/de_DE").exists()):
        pytest.skip("there is no German locale to compile")
    run("localedef -i de_DE -f ISO-8859-1 ./de")
    german = "export LOCPATH=$PWD LC_ALL=de;"
    assert run(f"{german} /usr/bin/printf %.1f 2").stdout == "2,0"
    Path("a.csv").write_text(CLEAN)
    for command in ("field-convert --noise 0.5 --format csv", "field-info", "field-plot --format svg"):
        assert run(f"{german} {command} a.csv").stdout == run(f"{command} a.csv").stdout


def test_row_that_begins_with_a_spreadsheet_error_is_no_comment(run):
    Path("a.csv").write_text("a,b\n#VALUE!,1\n#Note, 2\n3,4\n")
    assert run("field-convert a.csv --format csv").stdout == "a,b\nnan,1\n3,4\n"


def test_picture_as_pandas_saves_it(run):
    picture = "1.5,2,3,4,5\nnan,7,8,9,1\n"
    for text in ("0,1,2,3,4\n" + picture.replace("nan", "#NV"), ",0,1,2,3,4\n0,1.5,2,3,4,5\n1,,7,8,9,1\n"):
        Path("a.csv").write_text(text)
        assert run("field-convert a.csv --format csv").stdout == picture


def test_xarray_curves_dates_and_directions(run, refuses):
    def save(name, start, step):
        times = np.datetime64(start) + np.arange(16) * np.timedelta64(step, "s")
        xarray.Dataset({"u": ("t", np.sin(np.arange(16) * step / 300))}, {"t": times}).to_netcdf(name)

    save("a.nc", "2020-01-01T10:00", 60)
    save("b.nc", "2020-01-01T10:01", 30)
    assert "t counts minutes since" in run("gp-fit a.nc -o gp.h5").stderr
    run("gp-predict --model gp.h5 b.nc -o u.h5; vib-spectrum b.nc --block 8 -o s.h5")
    np.testing.assert_allclose(read("u.h5", "u"), np.sin((60 + 30 * np.arange(16)) / 300), atol=1e-3)
    assert read("s.h5", "frequency")[-1] == pytest.approx(1 / 60)
    picture = xarray.DataArray(np.full((2, 3), 0.9), {"y": [0, 1], "x": [0, 1, 2]}, name="e")
    picture.to_netcdf("a.nc")
    picture[::-1].to_netcdf("b.nc")
    refuses("irinvert a.nc --apparent --units C --emissivity b.nc", "the other way")


def test_text_stays_text(run):
    assert run("echo 'a,#1' '\n1,2' | field-convert | field-convert --format csv").stdout == 'a,"#1"\n1,2\n'
    text = 'name,"a, ""b"""\n\'=1+1,1\n"x;y",2\n'
    Path("a.csv").write_text(text)
    assert run("field-convert a.csv | field-convert --format csv").stdout == text
    assert json.loads(run("field-convert a.csv --format json").stdout)["name"] == ["=1+1", "x;y"]


def test_long_table_spills_to_disk(run):
    rows = np.arange(1_500_000)
    Path("a.csv").write_text("a,b\n" + "".join(f"{i},-{i}.5\n" for i in rows))
    run("field-convert a.csv -o a.h5")
    np.testing.assert_array_equal(read("a.h5", "a"), rows)
    np.testing.assert_array_equal(read("a.h5", "b"), -rows - 0.5)
    assert "line 1234569, column b: 'x'" in run("sed '1234569s/,.*/,x/' a.csv | field-convert -o a.h5", 1).stderr


def test_real_tiffs(run, data):
    listed = re.findall(r"\| `(\S+\.tiff?)` \| \(([\d, ]+)\) \| ([\d.]+) \|", (data / "SOURCES.md").read_text())
    assert len(listed) == len(list((data / "tiff").iterdir()))
    for name, shape, total in listed:
        run(f"cat {data}/tiff/{name} | field-convert -o a.h5")
        assert read("a.h5").shape == tuple(map(int, shape.split(","))), name
        assert read("a.h5").sum(dtype=float) == pytest.approx(float(total), rel=1e-10), name


def test_real_tables_and_matlab(run, data):
    for name in ("concrete.txt", "co2_mm_mlo.txt"):
        run(f"field-convert {data}/tables/{name} -o a.tif")
        np.testing.assert_array_equal(tifffile.imread("a.tif"), np.float32(np.loadtxt(data / "tables" / name)))
    run(f"field-convert {data}/equations/hudson-bay-lynx-hare.csv --rename Year=t,Hare=H -o a.h5")
    assert read("a.h5", "H")[0] == 30
    run(f"field-convert {data}/infrared/optris_pi450_aerial.csv -o a.tif")
    assert tifffile.imread("a.tif").shape == (288, 382)
    run(f"field-convert {data}/vibration/InnerRaceFault_vload_1.mat:bearing.gs -o a.h5")
    assert read("a.h5").std() == pytest.approx(1.7999, abs=1e-4)
