"""pde-solve beyond the periodic line, and ngp-step, against closed forms and SciPy."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.special
from conftest import ROOT
from references import read, rms, viscous_burgers, write_table
from scipy.integrate import solve_ivp

PI = np.pi
PLANE = "x in [0, 2*pi] periodic; y in [0, 2*pi] periodic"
NAVIER_STOKES = (
    "u_t + u*u_x + v*u_y = -p_x + nu*(u_xx + u_yy); v_t + u*v_x + v*v_y = -p_y + nu*(v_xx + v_yy); u_x + v_y = 0"
)


def on_grid(path):
    """The coordinates of the main variable, each at every point."""
    axes = {1: "t", 2: "tx", 3: "tyx"}[read(path).ndim]
    return dict(zip(axes, np.meshgrid(*(read(path, axis) for axis in axes), indexing="ij"), strict=True))


@pytest.mark.parametrize(
    ("problem", "exact"),
    [
        (
            "q_tt + 0.4*q_t + 4.04*q = 0; q = 1 at t = 0; q_t = -0.2 at t = 0",
            lambda t: np.exp(-0.2 * t) * np.cos(2 * t),
        ),
        ("u_t = -1e6*(u - cos(t)) - sin(t); u = 1 at t = 0", lambda t: np.cos(t)),
        ("complex h; h_t = (2*i - 1)*h; h = 1 + i at t = 0", lambda t: (1 + 1j) * np.exp((2j - 1) * t)),
        (
            "u_t = u_xx; x in [0, 1]; u = sin(pi*x/2) at t = 0; u = 0 at x = 0; u_x = 0 at x = 1",
            lambda t, x: np.exp(-(PI**2) * t / 4) * np.sin(PI * x / 2),
        ),
        (
            "u_t = u_xx; x in [0, 1]; u = exp(x) at t = 0; u_x - u = 0 at x = 0; u^2 = exp(2*t + 2) at x = 1",
            lambda t, x: np.exp(t + x),
        ),
        (
            "u_tt = u_xx; x in [0, 1]; u = sin(3*pi*x) at t = 0; u_t = 0 at t = 0; u = 0 at boundary",
            lambda t, x: np.sin(3 * PI * x) * np.cos(3 * PI * t),
        ),
        (
            "u_tt = -u_xxxx; x in [0, pi]; u = sin(2*x) at t = 0; u_t = 0 at t = 0; u = 0 at boundary; u_xx = 0 at boundary",
            lambda t, x: np.sin(2 * x) * np.cos(4 * t),
        ),
        ("u_t + u_x = 0; x in [0, 1]; u = sin(5*x) at t = 0; u = -sin(5*t) at x = 0", lambda t, x: np.sin(5 * (x - t))),
        (
            "complex h; i*h_t + h_xx = 0; x in [0, pi]; h = sin(2*x) at t = 0; h = 0 at boundary",
            lambda t, x: np.exp(-4j * t) * np.sin(2 * x),
        ),
        (
            "complex h; i*h_t + 0.5*h_xx + abs(h)^2*h = 0; x in [-8*pi, 8*pi] periodic; h = sech(x)*exp(i*x) at t = 0",
            lambda t, x: np.exp(1j * x) / np.cosh(x - t),
        ),
        (
            f"u_t + u_x - 2*u_y = -fraclap(u, 1)/5; {PLANE}; u = sin(3*x + 4*y) at t = 0",
            lambda t, y, x: np.exp(-t) * np.sin(3 * x + 4 * y + 5 * t),
        ),
        (
            "u_t = (u_xx + u_yy)/10; x in [0, 1]; y in [0, 1]; u = sin(pi*x)*sin(2*pi*y) at t = 0; u = 0 at boundary",
            lambda t, y, x: np.exp(-(PI**2) * t / 2) * np.sin(PI * x) * np.sin(2 * PI * y),
        ),
        (
            "u_t + u_y = u_xx; x in [0, pi]; y in [0, 2*pi] periodic; u = cos(x)*sin(y) at t = 0; u_x = 0 at boundary",
            lambda t, y, x: np.exp(-t) * np.cos(x) * np.sin(y - t),
        ),
    ],
)
def test_solutions_match_closed_forms(run, problem, exact):
    run(f"pde-solve -e '{problem}; t in [0, 2]' -o u.h5")
    truth = exact(**on_grid("u.h5"))
    assert abs(read("u.h5") - truth).max() < 2e-6 * abs(truth).max()


def test_end_that_is_heated_suddenly(run):
    run(
        "pde-solve -e 'T_t = 1e-4*T_xx; x in [0, 1]; t in [0, 100]; T = 20 at t = 0; T = 100 at x = 0; T = 20 at x = 1' -o u.h5"
    )
    t, x = (values[1:] for values in on_grid("u.h5").values())
    assert abs(read("u.h5")[1:] - 20 - 80 * scipy.special.erfc(x / np.sqrt(4e-4 * t))).max() < 2e-4


def test_lorenz_system(run):
    run(
        "pde-solve -e 'x_t = 10*(y - x); y_t = x*(28 - z) - y; z_t = x*y - 8/3*z; t in [0, 5]' -e 'x = 1 at t = 0; y = 1 at t = 0; z = 1 at t = 0' -o u.h5"
    )
    peer = solve_ivp(
        lambda t, u: [10 * (u[1] - u[0]), u[0] * (28 - u[2]) - u[1], u[0] * u[1] - 8 / 3 * u[2]],
        (0, 5),
        [1, 1, 1],
        "DOP853",
        read("u.h5", "t"),
        rtol=1e-12,
        atol=1e-12,
    )
    assert abs(read("u.h5", "z") - peer.y[2]).max() < 5e-5


def test_navier_stokes(run):
    start = "u = 1 + sin(x)*cos(y) at t = 0; v = -cos(x)*sin(y) at t = 0"
    run(f"pde-solve -e '{NAVIER_STOKES}; let nu = 0.1; {PLANE}; t in [0, 1]; {start}' -o u.h5")
    t, y, x = on_grid("u.h5").values()
    assert abs(read("u.h5", "v") + np.exp(-0.2 * t) * np.cos(x - t) * np.sin(y)).max() < 2e-6
    assert abs(read("u.h5", "p") - np.exp(-0.4 * t) * (np.cos(2 * (x - t)) + np.cos(2 * y)) / 4).max() < 2e-6

    # A flow of several modes, against the vorticity equation in numpy.
    start = "u = sin(y) + 2*cos(x + 2*y) at t = 0; v = cos(2*x) - cos(x + 2*y) at t = 0"
    run(f"pde-solve -e '{NAVIER_STOKES}; let nu = 0.1; {PLANE}; {start}' --grid t=0.5 -o u.h5")
    x, y = np.meshgrid(read("u.h5", "x"), read("u.h5", "y"))
    kx, ky = np.meshgrid(*[1j * np.fft.fftfreq(64, 1 / 64)] * 2)
    laplacian = kx**2 + ky**2 - 1e-30

    def derivative(symbol, values):
        return np.fft.ifft2(symbol * np.fft.fft2(values.reshape(64, 64))).real

    def rate(_, w):
        u, v = derivative(-ky / laplacian, w), derivative(kx / laplacian, w)
        return (0.1 * derivative(laplacian, w) - u * derivative(kx, w) - v * derivative(ky, w)).ravel()

    vorticity = -2 * np.sin(2 * x) + 5 * np.sin(x + 2 * y) - np.cos(y)
    last = solve_ivp(rate, (0, 0.5), vorticity.ravel(), "DOP853", rtol=1e-9, atol=1e-9).y[:, -1]
    assert abs(read("u.h5", "u")[0] - derivative(-ky / laplacian, last)).max() < 1e-5


def test_real_solutions_are_reproduced(run, data):
    shock = scipy.io.loadmat(data / "equations/burgers_shock.mat")
    run(
        f"pde-solve -e '{CASES['burgers'][0]}; u = -sin(pi*x) at t = 0' --grid t=0:0.99:0.01,x=-1:1:{2 / 255} --tolerance 1e-5 -o u.h5"
    )
    assert abs(read("u.h5") - shock["usol"].T).max() < 2e-5


# The talk's cases: (problem, exact u and u_t, points and noise of each, step, end, scheme, published error)
CASES = {
    "burgers": (
        "u_t + u*u_x = 0.01/pi*u_xx; x in [-1, 1]; u = 0 at boundary",
        {"u": viscous_burgers},
        [(24, 0.15)],
        0.01,
        1,
        "backward-euler",
        0.03,
    ),
    "wave": (
        "u_tt = u_xx; x in [0, 1]; u = 0 at boundary",
        {
            "u": lambda t, x: np.sin(PI * x) * np.cos(PI * t) / 2 + np.sin(3 * PI * x) * np.sin(3 * PI * t) / 3,
            "u_t": lambda t, x: PI * np.sin(3 * PI * x) + 0 * t,
        },
        [(24, 0.1), (26, 0.5)],
        0.01,
        1.5,
        "trapezoid",
        0.013,
    ),
    "advection": (
        "u_t + u_x = 0; x in [0, 1] periodic",
        {"u": lambda t, x: np.sin(2 * PI * (x - t))},
        [(20, 0.2)],
        0.1,
        99,
        "gauss-legendre",
        0.13,
    ),
    "heat": (
        "u_t = u_xx + u_yy; x in [0, 1]; y in [0, 1]; u = 0 at x = 0; u = 0 at x = 1; u = 0 at y = 0; u_y = 0 at y = 1",
        {"u": lambda t, y, x: np.exp(-5 * PI**2 * t / 4) * np.sin(PI * x) * np.sin(PI * y / 2)},
        [(40, 0.2)],
        0.01,
        0.2,
        "trapezoid-rk",
        0.004,
    ),
}


def write_initial_data(name, noisy, seed):
    _, exact, samples, *_ = CASES[name]
    random = np.random.default_rng(seed)
    total = sum(count for count, _ in samples)
    places = {axis: random.uniform(-(name == "burgers"), 1, total) for axis in ("xy" if name == "heat" else "x")}
    columns, first = {}, 0
    for (field, formula), (count, noise) in zip(exact.items(), samples, strict=True):
        values = formula(t=np.zeros(total), **places) + noisy * noise * random.normal(size=total)
        columns[field] = np.where((np.arange(total) - first) // count == 0, values, np.nan)
        first += count
    write_table("initial.csv", **places, **columns)


def step_errors(run, name, options):
    """The relative error at the end, and all errors in standard deviations."""
    problem, exact, _, step, end, *_ = CASES[name]
    options += "" if "--dt" in options else f" --dt {step}"
    options += "" if "--to" in options else f" --to {end}"
    run(f"ngp-step initial.csv -e '{problem}' {options} -o u.h5")
    later = slice(None, 0, -max(1, len(read("u.h5", "t")) // 5))
    truth = exact["u"](**{axis: values[later] for axis, values in on_grid("u.h5").items()})
    error = abs(read("u.h5")[later] - truth)
    return rms(error[0]) / rms(truth[0]), error / (read("u.h5", "u_std")[later] + 1e-12)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("as_published", [False, True])
def test_talks_cases(run, name, as_published):
    *_, scheme, published = CASES[name]
    options = f"--scheme {scheme}" if as_published else ""
    write_initial_data(name, False, 0)
    error, scores = step_errors(run, name, options)
    assert error < published * (1.1 if as_published else 0.1)
    assert np.mean(scores < 2) >= 0.85
    scores = []
    for seed in range(6):
        write_initial_data(name, True, seed)
        scores += list(step_errors(run, name, options + (" --to 3" if name == "advection" else ""))[1].ravel())
    assert np.mean(np.array(scores) < 2) >= 0.85 and np.median(scores) > 0.2


@pytest.mark.parametrize(
    ("name", "scheme", "order", "step", "end"),
    [
        ("wave", "backward-euler", 1, 0.002, 0.2),
        ("wave", "trapezoid", 2, 0.01, 0.2),
        ("advection", "gauss-legendre", 4, 0.1, 1),
        ("heat", "trapezoid-rk", 2, 0.04, 0.2),
    ],
)
def test_schemes_converge_at_their_orders(run, name, scheme, order, step, end):
    write_initial_data(name, False, 0)
    coarse, fine = (step_errors(run, name, f"--scheme {scheme} --dt {dt} --to {end}")[0] for dt in (step, step / 2))
    assert np.log2(coarse / fine) == pytest.approx(order, abs=0.25)


@pytest.mark.parametrize("scheme", ["flow", "gauss-legendre"])
def test_continued_run_is_the_whole_one_and_measurements_narrow_it(run, scheme):
    write_initial_data("wave", True, 0)
    start = f"ngp-step initial.csv -e '{CASES['wave'][0]}' --scheme {scheme} --dt 0.02 --grid x=0:1:0.02"
    run(f"{start} --to 1 -o whole.h5; {start} --to 0.5 -o half.h5; ngp-step --to 1 -o rest.h5 < half.h5")
    assert read("rest.h5", "t") == pytest.approx(read("whole.h5", "t")[25:])
    assert abs(read("rest.h5") - read("whole.h5")[25:]).max() < 0.1 * read("whole.h5", "u_std")[-1].max()
    assert (
        abs(read("rest.h5", "u_std") - read("whole.h5", "u_std")[25:]).max() < 0.1 * read("whole.h5", "u_std")[-1].max()
    )

    random = np.random.default_rng(0)
    t, x = np.repeat([0.55, 0.63, 0.7], 30), random.uniform(size=90)
    write_table("later.csv", t=t, x=x, u=CASES["wave"][1]["u"](t, x) + 0.005 * random.normal(size=90))
    run("ngp-step half.h5 --to 1 --measurements later.csv -o u.h5")
    error = abs(read("u.h5") - CASES["wave"][1]["u"](**on_grid("u.h5")))[-10:]
    assert rms(read("u.h5", "u_std")[-1]) < rms(read("whole.h5", "u_std")[-1]) / 8
    assert np.mean(error < 2.5 * read("u.h5", "u_std")[-10:] + 1e-12) > 0.85


def test_bands_of_a_system_are_those_of_many_solutions(run):
    def rate(_, u):
        return [u[0] * (1 - u[1]), u[1] * (u[0] - 1)]

    write_table("initial.csv", H=[2], H_std=[0.01], L=[1], L_std=[0.02])
    run("ngp-step initial.csv -e 'H_t = H*(1 - L); L_t = L*(H - 1)' --to 8 -o u.h5")
    starts = np.random.default_rng(0).normal([2, 1], [0.01, 0.02], (400, 2))
    ends = np.array([solve_ivp(rate, (0, 8), start, rtol=1e-8).y[0, -1] for start in starts])
    assert read("u.h5", "H_std")[-1] == pytest.approx(ends.std(), rel=0.1)
    assert read("u.h5", "H")[-1] == pytest.approx(ends.mean(), abs=0.2 * ends.std())


def test_complex_field_and_stated_rate(run):
    x = np.random.default_rng(0).uniform(0, 2 * PI, 30)
    write_table("initial.csv", x=x, h_re=np.cos(2 * x), h_im=np.sin(2 * x))
    run("ngp-step initial.csv -e 'complex h; i*h_t + h_xx + abs(h)^2*h = 0; x in [0, 2*pi] periodic' --to 1 -o u.h5")
    t, x_out = on_grid("u.h5").values()
    assert abs(read("u.h5", "h") - np.exp(2j * x_out - 3j * t)).max() < 2e-4
    write_table("initial.csv", x=x, u=np.sin(x))
    run(
        "ngp-step initial.csv -e 'u_tt = u_xx; u_t = 0 at t = 0; u = 5 at t = 0; x in [0, 2*pi] periodic; t in [0, 1]' -o u.h5"
    )
    assert abs(read("u.h5") - np.sin(x_out) * np.cos(t)).max() < 2e-4
    with h5py.File("u.h5") as file:
        assert file["model/state"].attrs["time"] == 1


def test_steps_that_cannot_be_taken(run, refuses):
    write_initial_data("advection", False, 0)
    circle = "x in [0, 1] periodic"
    refuses(f"ngp-step initial.csv -e 'u_t = 5*u^2; {circle}' --to 1", "blows up")
    refuses(f"ngp-step initial.csv -e 'u_t = 5*u^2; {circle}' --to 1 --scheme trapezoid", "blows up")
    refuses(f"ngp-step initial.csv -e 'w_t = w_xx; {circle}' --to 1", "no column 'w'")
    refuses(f"ngp-step initial.csv -e 'u_tt = u_xx; {circle}' --to 1", "u_t has neither data nor")
    refuses("ngp-step initial.csv -e 'u_t = u_xx' --to 1", "needs a condition at x =")
    refuses(f"ngp-step initial.csv -e 'u_t = k*u_xx; {circle}' --to 1", "'k' has no value", 2)
    refuses(f"ngp-step initial.csv -e 'u_t = u_xx; {circle}'", "how long", 2)
    refuses("ngp-step initial.csv --to 1", "needs an equation", 2)
    refuses(
        f"ngp-step -q initial.csv -e 'u_t = u_x; {circle}' --to 1 | ngp-step --to 0.5", "must lie after the start", 2
    )


def test_workflow(run):
    errors = dict(
        line.split(": error ") for line in run(f"{ROOT}/share/workflows/ngp-cases.sh here").stdout.splitlines()
    )
    for name, (*_, scheme, published) in CASES.items():
        assert float(errors[f"{name}, {scheme}"]) < 1.1 * published and float(errors[f"{name}, flow"]) < published / 10
        assert Path(f"here/ngp-cases-{name}.png").exists()


@pytest.mark.parametrize(
    ("source", "exact"),
    [
        ("-u/50 + 20*(sign(t - 50.33) - sign(t - 50.38))", 2000 * (np.exp(-49.62 / 50) - np.exp(-49.67 / 50))),
        ("exp(-((t - 50.3)/0.01)^2)/0.01", np.sqrt(PI)),
        ("max(0, 1e-3 - abs(t - 7.77))", 1e-6),
    ],
)
def test_brief_sources_are_not_stepped_over(run, source, exact):
    run(f"pde-solve -e 'u_t = {source}; u = 0 at t = 0' --grid t=0:100:50 -o u.h5")
    assert read("u.h5")[-1] == pytest.approx(exact, rel=1e-5)


def test_band_that_straddles_two_fates_stays_wide(run):
    write_table("d.csv", u=[0.01], u_std=[0.1])
    run("ngp-step d.csv -e 'u_t = u - u^3' --to 10 -o u.h5")
    assert 0.7 < read("u.h5", "u_std")[-1] < 2  # nearly half of the starts end at -1, and the rest at 1


def test_measurements_that_contradict_the_state_are_not_taken_for_noise(run):
    random = np.random.default_rng(0)
    x = np.sort(random.uniform(0, 1, 30))
    write_table("d.csv", x=x, u=np.sin(2 * PI * x) + 0.02 * random.normal(size=30))
    command = "ngp-step d.csv -e 'u_t + u_x = 0; x in [0, 1] periodic' --to 1 --measurements m.csv -o u.h5"
    write_table("m.csv", x=x, u=np.sin(2 * PI * x) + 0.2 * random.normal(size=30))
    run(command)
    write_table("m.csv", x=x, u=np.cos(2 * PI * x) + 0.02 * random.normal(size=30))
    assert "outside the bands" in run(command, status=3).stderr
