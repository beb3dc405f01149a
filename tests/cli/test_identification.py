"""hpm-identify on systems, walls, inputs and the plane, and the talk's own schemes."""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.special
from conftest import ROOT
from references import PUBLISHED, identify_pairs, parameters, read, rms, write_table
from scipy.integrate import solve_ivp

FLOW = "u_t + a*(u*u_x + v*u_y) = -p_x + nu*(u_xx + u_yy); v_t + a*(u*v_x + v*v_y) = -p_y + nu*(v_xx + v_yy); u_x + v_y = 0"


@pytest.fixture
def identify(run):
    """Relative errors and standard scores of the coefficients in `truth`."""

    def fit(problem, truth, options="", **columns):
        if columns:
            write_table("d.csv", **columns)
        run(f"hpm-identify d.csv -e '{problem}' {options} -o c.h5")
        found = parameters("c.h5")
        errors = np.array([abs(found[name][0] - value) for name, value in truth.items()])
        return errors / np.abs(list(truth.values())), errors / [found[name][1] for name in truth]

    return fit


def noisy(values, random, share=0.01):
    return values + share * values.std() * random.normal(size=values.shape)


def assert_honest(fits, within):
    errors, scores = np.moveaxis(fits, 1, 0)
    assert errors.max() < within
    assert np.mean(scores < 1.96) >= 0.85 and np.median(scores) > 0.2


def held_end(t, x):
    """A rod of 0.3 m, insulated at its far end, whose near end is held at 100 from t = 0."""
    rates = (np.arange(400)[:, None] + 0.5) * np.pi / 0.3
    return 100 - 80 * (2 / 0.3 / rates * np.sin(rates * x) * np.exp(-1.1e-4 * rates**2 * t)).sum(0)


@pytest.mark.parametrize(
    "walls", ["", "; x in [0, 0.3]; T = 100 at x = 0; T_x = 0 at x = 0.3", "; x in [0, 0.3]; T_x = 0 at x = 0.3"]
)
def test_rod_with_five_sensors(identify, walls):
    t, x = (each.ravel() for each in np.meshgrid(np.arange(1, 121) * 5.0, np.linspace(0.03, 0.27, 5)))
    fits = [
        identify(f"T_t = k*T_xx{walls}", {"k": 1.1e-4}, t=t, x=x, T=noisy(held_end(t, x), np.random.default_rng(seed)))
        for seed in range(8)
    ]
    assert_honest(fits, 0.02)


def test_rod_with_a_heater_and_an_unknown_loss(run, identify):
    problem = "T_t = k*T_xx - h*(T - 20); x in [0, 0.3]; T_x = -g*P at x = 0; T_x = 0 at x = 0.3"
    run(
        f"pde-solve -e '{problem}; let k = 1e-4; let h = 2e-3; let g = 50; let P = 10*sin(t/100)^2; T = 20 at t = 0' --grid t=0:900:5,x=0.02:0.26:0.06 -o u.h5"
    )
    x, t = (each.ravel() for each in np.meshgrid(read("u.h5", "x"), read("u.h5", "t")))
    truth = {"k": 1e-4, "h": 2e-3, "g": 50}
    fits = [
        identify(
            f"{problem}; input P",
            truth,
            "--smooth",
            t=t,
            x=x,
            P=10 * np.sin(t / 100) ** 2,
            T=noisy(read("u.h5").ravel(), np.random.default_rng(seed)),
        )
        for seed in range(5)
    ]
    assert_honest(fits, 0.02)


def test_driven_oscillator(identify):
    def force(t):
        return np.sin(1.3 * t) + 0.7 * np.cos(2.9 * t + 1) + 0.5 * np.sin(0.3 * t * t / 10)

    fits = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        t = np.sort(random.uniform(0, 40, 500)) if seed % 2 else np.linspace(0, 40, 500)
        q = solve_ivp(
            lambda t, u: [u[1], (force(t) - 0.6 * u[1] - 8 * u[0]) / 2],
            (0, 40),
            [0.3, 0],
            "DOP853",
            t,
            rtol=1e-10,
            atol=1e-10,
        ).y[0]
        fits.append(
            identify(
                "input F; m*q_tt + c*q_t + k*q = F",
                {"m": 2, "c": 0.6, "k": 8},
                t=t,
                q=noisy(q, random),
                F=noisy(force(t), random, 0.01 * (seed < 6)),
            )
        )
    assert_honest(fits, 0.02)


def test_pendulum_in_several_experiments_and_a_wrong_model(run, identify):
    t = np.linspace(0, 12, 150)
    swings = [
        solve_ivp(lambda t, u: [u[1], -9 * np.sin(u[0]) - 0.2 * u[1]], (0, 12), [start, 0], "DOP853", t, rtol=1e-10).y[
            0
        ]
        for start in (0.5, 1.5, 2.8)
    ]
    columns = {"experiment": np.repeat([1, 2, 3], 150), "t": np.tile(t, 3)}
    truth = {"w2": -9, "c": 0.2}
    fits = [
        identify(
            "th_tt = w2*sin(th) - c*th_t",
            truth,
            **columns,
            th=noisy(np.concatenate(swings), np.random.default_rng(seed)),
        )
        for seed in range(8)
    ]
    assert_honest(fits, 0.01)
    run(
        "for n in 1 2 3; do field-convert d.csv --select experiment=$n -o $n.csv; done; hpm-identify [123].csv -e 'th_tt = w2*sin(th) - c*th_t' -o e.h5"
    )
    assert read("e.h5") == pytest.approx(read("c.h5"))
    assert "does not explain" in run("hpm-identify d.csv -e 'th_tt = w2*th - c*th_t' -o c.h5", 3).stderr
    assert (
        "cannot tell m, k, c apart" in run("hpm-identify d.csv -e 'm*th_tt + k*sin(th) + c*th_t = 0' -o c.h5", 3).stderr
    )


def test_epidemic_with_a_field_that_is_never_observed(identify):
    t = np.arange(60.0)
    s, i = solve_ivp(
        lambda t, u: [-4e-4 * u[0] * u[1], 4e-4 * u[0] * u[1] - 0.1 * u[1]], (0, 60), [990, 10], "DOP853", t, rtol=1e-10
    ).y
    problem = "S_t = -b*S*I; I_t = b*S*I - g*I; S = 990 at t = 0"
    fits = [
        identify(problem, {"b": 4e-4, "g": 0.1}, "--smooth", t=t, I=noisy(i, np.random.default_rng(seed)))
        for seed in range(8)
    ]
    assert_honest(fits, 0.02)
    assert abs(read("c.h5", "S") - s).max() < 4 * read("c.h5", "S_std").max() < 10


def test_wave_equation_and_coupled_fields(run, identify):
    circle = "x in [0, 10] periodic"
    run(
        f"pde-solve -e 'u_tt = 2*u_xx - 0.3*u_t; {circle}; u = exp(-(x - 5)^2) at t = 0; u_t = 0 at t = 0' --grid t=0:3:0.2 -o u.h5"
    )
    fits = []
    for seed in range(6):
        run(f"field-convert u.h5 --noise 1% --sample 40 --sample-by t --seed {seed} -o d.csv")
        fits.append(identify(f"u_tt = c2*u_xx - g*u_t; {circle}", {"c2": 2, "g": 0.3}, "--grid x=0:9.9:0.1"))
    assert_honest(fits, 0.02)
    run(
        f"pde-solve -e 'u_tt = 2*u_xx - 0.3*u_t; {circle}; u = exp(-(x - 5)^2) at t = 0; u_t = 0 at t = 0' --grid t=0:3:0.2,x=0:9.9:0.1 -o u.h5"
    )
    scores = abs(read("c.h5", "u") - read("u.h5")) / read("c.h5", "u_std")
    assert np.mean(scores < 2) > 0.85 and np.median(scores) > 0.2

    system = f"u_t = d*u_xx + u - u^3 - v; v_t = e*v_xx + r*(u - v); {circle}"
    run(
        f"pde-solve -e '{system}; let d = 0.1; let e = 0.5; let r = 0.3; u = sin(pi*x/5)^3 at t = 0; v = cos(0.6*pi*x)/30 at t = 0' --grid t=0:4:0.5,x=0:9.8:0.2 -o u.h5"
    )
    x, t = (each.ravel() for each in np.meshgrid(read("u.h5", "x"), read("u.h5", "t")))
    truth, fits = {"d": 0.1, "e": 0.5, "r": 0.3}, []
    for random in map(np.random.default_rng, range(6)):
        fits.append(
            identify(
                system,
                truth,
                t=t,
                x=x,
                u=noisy(read("u.h5", "u").ravel(), random, 0.003),
                v=noisy(read("u.h5", "v").ravel(), random, 0.03),
            )
        )
    assert_honest(fits, 0.05)
    assert identify(system, truth, t=t, x=x, u=read("u.h5", "u").ravel())[0].max() < 1e-3


@pytest.mark.parametrize("order", [2**0.5, 2])
def test_order_of_a_random_flight_from_histograms(identify, order):
    fits = []
    for random in map(np.random.default_rng, range(4)):
        angle, wait = random.uniform(-np.pi / 2, np.pi / 2, (2, 10**6)), random.exponential(size=(2, 10**6))
        jumps = (
            np.sin(order * angle)
            / np.cos(angle) ** (1 / order)
            * (np.cos((1 - order) * angle) / wait) ** (1 / order - 1)
        )
        edges = np.linspace(-1, 1, 101)
        density = [
            np.histogram(own * time ** (1 / order), edges)[0] / 2e4
            for own, time in zip(jumps, (0.04, 0.05), strict=True)
        ]
        columns = {"t": np.repeat([0.04, 0.05], 100), "x": np.tile(edges[1:] - 0.01, 2), "u": np.concatenate(density)}
        fits.append(identify("u_t + fraclap(u, alpha) = 0", {"alpha": order}, **columns))
    errors, scores = np.moveaxis(fits, 1, 0)
    assert errors.max() * order < 0.015 and np.median(errors) * order < 0.01 and scores.max() < 3


@pytest.fixture(scope="module")
def flow_file(tmp_path_factory):
    return tmp_path_factory.mktemp("flow") / "flow.h5"


@pytest.mark.parametrize(
    ("noise", "scheme", "within"), [(0, "", 0.002), (0.001, "", 0.5), (0, "--scheme backward-euler", 0.5)]
)
def test_navier_stokes_with_its_pressure(run, identify, flow_file, noise, scheme, within):
    start = "let s = cos(x + 1)*sin(2*y) + sin(2*x + y)/2 + cos(3*x - y + 2)/3 + sin(x - 3*y)/4; u = s_y at t = 0; v = -s_x at t = 0"
    plane = "x in [0, 2*pi] periodic; y in [0, 2*pi] periodic; let a = 1; let nu = 0.01"
    run(
        f"test -e {flow_file} || pde-solve -e '{FLOW}; {plane}; {start}' --grid t=0.2:0.22:0.02,x=1:3:0.0625,y=2:4:0.0625 -o {flow_file}"
    )
    random = np.random.default_rng(0)
    t, y, x = np.meshgrid(*(read(flow_file, axis) for axis in "tyx"), indexing="ij")
    rows = np.r_[random.choice(1089, 250, False), 1089 + random.choice(1089, 250, False)]
    columns = {"t": t, "x": x, "y": y} | {name: noisy(read(flow_file, name), random, noise) for name in "uv"}
    errors, scores = identify(
        FLOW,
        {"a": 1, "nu": 0.01},
        f"{scheme} --grid x=1:3:0.0625,y=2:4:0.0625",
        **{name: values.ravel()[rows] for name, values in columns.items()},
    )
    assert errors.max() < within and scores.max() < 2.5
    pressure = read(flow_file, "p").mean(0)
    assert rms(read("c.h5", "p")[0] - pressure + pressure.mean()) < (0.002 if within < 0.1 else 0.1) * pressure.std()


def test_scalar_equation_in_the_plane(run, identify):
    fits = []
    for random in map(np.random.default_rng, range(5)):
        t, (x, y) = np.repeat([0, 0.1, 0.25, 0.3], 150), random.uniform(-2, 2, (2, 600))
        u = np.exp(-((x - 0.5 * t) ** 2 + (y + 0.8 * t) ** 2) / (1 + 1.2 * t)) / (1 + 1.2 * t)
        fits.append(
            identify(
                "u_t + a*u_x + b*u_y = D*(u_xx + u_yy)",
                {"a": 0.5, "b": -0.8, "D": 0.3},
                t=t,
                x=x,
                y=y,
                u=noisy(u, random),
            )
        )
    assert_honest(fits, 0.1)
    assert "does not explain" in run("hpm-identify d.csv -e 'u_t + a*u_x = b*u_yy' -o c.h5", 3).stderr


def test_real_lynx_and_hare(run, data):
    run(
        f"hpm-identify {data}/equations/hudson-bay-lynx-hare.csv --rename Year=t,Hare=H,Lynx=L -e 'H_t = a*H - b*H*L; L_t = d*H*L - c*L' -o c.h5"
    )
    for name, published in {"a": 0.55, "b": 0.028, "c": 0.80, "d": 0.024}.items():
        estimate, std = parameters("c.h5")[name]
        assert abs(estimate - published) < 1.96 * std < 0.25 * published


@pytest.mark.parametrize("noise", [0, 0.01])
def test_real_schroedinger(run, data, noise):
    stored = scipy.io.loadmat(data / "equations/nls.mat")
    t, x, h = stored["t"].ravel(), stored["x"].ravel(), stored["usol"]
    fits = []
    for random in map(np.random.default_rng, range(30)):
        rows, places = (
            np.repeat(random.integers(500) + np.arange(2), 50),
            np.r_[random.choice(512, 50, False), random.choice(512, 50, False)],
        )
        write_table(
            "d.csv",
            t=t[rows],
            x=x[places],
            h_re=noisy(h.real, random, noise)[rows, places],
            h_im=noisy(h.imag, random, noise)[rows, places],
        )
        run("hpm-identify d.csv -e 'complex h; i*h_t + a*h_xx + b*abs(h)^2*h = 0' -o c.h5 || test $? = 3")
        fits.append([abs(read("c.h5") / [0.5, 1] - 1), abs(read("c.h5") - [0.5, 1]) / read("c.h5", "std")])
    errors, scores = np.moveaxis(fits, 1, 0)
    assert np.median(errors, 0).max() < (0.5 if noise else 0.005)
    assert np.mean(scores < 1.96) >= 0.85 and np.median(scores) > 0.2 * (noise > 0)


@pytest.mark.parametrize(("name", "published"), [("Burgers", 4.5), ("KdV", 4.9), ("Kuramoto-Sivashinsky", 7.4)])
def test_real_pairs_by_the_talks_schemes(run, data, name, published):
    for scheme, least, most in ("backward-euler", published / 3, 2 * published), ("midpoint", 0, published / 8):
        errors, scores = identify_pairs(lambda command: run(command).stdout, data, name, 0, 8, 1, f"--scheme {scheme}")
        assert least < np.median(errors, axis=0).max() < most
        assert np.mean(scores < 1.96) >= 0.85


@pytest.mark.parametrize(("name", "within"), [("Burgers", 0.15), ("KdV", 0.05)])
def test_real_records_from_sparse_noisy_points(run, data, name, within):
    file, field, _, equation, truth, counts, _ = PUBLISHED[name]
    run(
        f"field-convert {data}/equations/{file}:{field} --axes x,t --rename {field}=u --noise 1% --sample {counts[0]} --sample-by t | hpm-identify -e '{equation}' -o c.h5"
    )
    assert 100 * abs(read("c.h5") / truth - 1).max() < within
    assert (abs(read("c.h5") - truth) < 3 * read("c.h5", "std")).all()


@pytest.mark.parametrize(
    "name", ["pairs", "records", "schroedinger", "navier-stokes", "levy", "laboratory", "lynx-hare"]
)
def test_workflow(run, name):
    lines = re.findall(r"= (\S+) \+- (\S+), truth (\S+)", run(f"{ROOT}/share/workflows/hpm-{name}.sh here").stdout)
    estimate, std, truth = np.array(lines, float).T
    assert (abs(estimate - truth) < 3 * std + 1e-6 * truth).all() and (std < 0.3 * truth).all()
    assert list(Path("here").glob(f"hpm-{name}*.png"))


def test_what_the_data_cannot_tell_is_named(run):
    random = np.random.default_rng(0)

    def doubt(problem, **columns):
        write_table("d.csv", **columns)
        return run(f"hpm-identify d.csv -e '{problem}' -o c.h5", status=3).stderr

    t, x = np.repeat(np.arange(5) / 2, 40), random.uniform(0, 2 * np.pi, 200)
    one_wave = noisy(np.exp(-0.3 * t) * np.sin(x), random)
    assert "tell b, c apart" in doubt("u_t = b*u_xx - c*u; x in [0, 2*pi] periodic", t=t, x=x, u=one_wave)

    t = np.linspace(0, 15, 40)
    blood = noisy(np.exp(-0.2 * t) - np.exp(-1.5 * t), random)
    assert "as well" in doubt("A_t = -ka*A; C_t = ka*A - ke*C; C = 0 at t = 0", t=t, C=blood)

    # In a Taylor-Green vortex the pressure balances any amount of advection.
    t, (x, y) = np.repeat([0, 0.1], 100), random.uniform(0, 5, (2, 200))
    u, v = np.exp(-0.2 * t) * [np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y)]
    assert "cannot determine a" in doubt(FLOW, t=t, x=x, y=y, u=noisy(u, random), v=noisy(v, random))


def test_frequency_and_phase_of_a_drive(identify):
    t = np.arange(0, 30, 0.05)
    motion = solve_ivp(
        lambda t, y: [y[1], np.cos(3.3 * t + 0.4) - 0.2 * y[1] - 4 * y[0]],
        (0, 30),
        [0, 0],
        t_eval=t,
        rtol=1e-9,
        atol=1e-11,
    )
    truth = {"c": 0.2, "k": 4, "A": 1, "w": 3.3, "p": 0.4}
    _, scores = identify(
        "u_tt + c*u_t + k*u = A*cos(w*t + p)", truth, t=t, u=noisy(motion.y[0], np.random.default_rng(1))
    )
    assert scores.max() < 3


def test_experiments_with_noises_of_their_own(identify):
    random = np.random.default_rng(2)
    t, first = np.tile(np.arange(0, 10, 0.1), 3), np.repeat([0.01, 0.5, 4], 100)
    u = 1 / (0.5 + (1 / first - 0.5) * np.exp(-0.8 * t)) + np.repeat([0.002, 0.002, 0.2], 100) * random.normal(size=300)
    errors, scores = identify("u_t = r*u*(1 - u/K)", {"r": 0.8, "K": 2}, experiment=first, t=t, u=u)
    assert errors.max() < 0.003 and scores.max() < 3


def test_hidden_field_on_a_line_and_heavy_tails(identify):
    random = np.random.default_rng(3)
    t, x = np.repeat(np.arange(8) / 5, 50), random.uniform(0, 2 * np.pi, 400)
    u = noisy(np.sin(x) * np.cos(2 * t) + 0.5 * np.cos(2 * x) * np.cos(4 * t), random)
    assert identify("u_t = a*v_x; v_t = u_x; x in [0, 2*pi] periodic", {"a": 4}, t=t, x=x, u=u)[0].max() < 0.003

    t, x = np.repeat([1, 1.5, 2], 100), np.tile(np.arange(-9.9, 10, 0.2), 3)
    cauchy = noisy(t / np.pi / (t**2 + x**2), random, 0.002)
    assert identify("u_t = -c*fraclap(u, alpha)", {"c": 1, "alpha": 1}, t=t, x=x, u=cauchy)[0].max() < 0.005
