from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.special
from conftest import ROOT
from references import PUBLISHED, identify_pairs, integrate, read, table, write_snapshots

CIRCLE = "x in [0, 2*pi] periodic; t in [0, 2]"
BURGERS = "u_t + a*u*u_x = b*u_xx"


@pytest.mark.parametrize(
    ("problem", "exact"),
    [
        ("u_t + 2*u_x = 0.1*u_xx; u = sin(3*x) at t = 0", lambda t, x: np.exp(-0.9 * t) * np.sin(3 * (x - 2 * t))),
        ("u_tt = 4*u_xx; u = cos(x) at t = 0; u_t = 0 at t = 0", lambda t, x: np.cos(x) * np.cos(2 * t)),
        ("u_t = v_x; v_t = u_x; u = sin(x) at t = 0; v = sin(x) at t = 0", lambda t, x: np.sin(x + t)),
        ("u_t + fraclap(u, 1.5) = 0; u = cos(2*x) at t = 0", lambda t, x: np.exp(-(2**1.5) * t) * np.cos(2 * x)),
        ("u_t + D(u, x, 0.5) = 0; u = cos(x) at t = 0", lambda t, x: np.exp(1j * x - t * 1j**0.5).real),
        ("u_t - u_xxt + u_x = 0; u = cos(2*x) at t = 0", lambda t, x: np.cos(2 * x - 0.4 * t)),
        (
            "u_t + u*u_x = 0.2*u_xx; u = 0.4*sin(x)/(1.1 + cos(x)) at t = 0",
            lambda t, x: 0.4 * np.sin(x) / (1.1 * np.exp(0.2 * t) + np.cos(x)),
        ),
        (
            "let w = 2 + sin(x - t); u_t = D(u*u_x, x) + w_t - D(w*w_x, x); u = w at t = 0",
            lambda t, x: 2 + np.sin(x - t),
        ),
        ("u_t = sin(t)*cos(x); u = 0 at t = 0", lambda t, x: (1 - np.cos(t)) * np.cos(x)),
    ],
)
def test_solutions_match_closed_forms(run, problem, exact):
    run(f"pde-solve -e '{problem}' -e '{CIRCLE}' -o u.h5")
    np.testing.assert_allclose(read("u.h5", "u"), exact(read("u.h5", "t")[:, None], read("u.h5", "x")), atol=2e-6)


def test_initial_state_with_a_jump(run):
    run(f"pde-solve -e 'u_t = u_xx; u = x at t = 0; {CIRCLE}' --grid t=0.05:1:0.05 -o u.h5")
    t, x = read("u.h5", "t")[:, None], read("u.h5", "x")
    exact = np.pi - sum(2 / n * np.exp(-n * n * t) * np.sin(n * x) for n in range(1, 60))
    np.testing.assert_allclose(read("u.h5"), exact, atol=2 * np.pi * 2e-6)


def test_problems_that_cannot_be_solved(run, refuses):
    start = "u = 1 + sin(x) at t = 0"
    refuses(f"pde-solve -e 'u_t = u^2; {start}; {CIRCLE}'", "blows up or stops being real near t = 0.5")
    refuses(f"pde-solve -e 'u_t = 2u; {start}'", "did you mean 2*u", 2)
    refuses(f"pde-solve -e 'u_t = nu*u_xx; {start}; {CIRCLE}'", "'nu' has no value", 2)
    refuses(f"pde-solve -e 'u_t = u_xx; {CIRCLE}'", "needs one initial condition")
    refuses(f"pde-solve -e 'u_t = u_xx; {start}; x in [0, 1]; t in [0, 1]'", "u needs a condition at x = 0")
    refuses(f"pde-solve -e 'u_t = u_x; {start}; u = 0 at boundary; x in [0, 1]; t in [0, 1]'", "need 1 condition")
    refuses(f"pde-solve -e 'u_t = u_zz; {start}; {CIRCLE}'", "other coordinates")
    refuses(f"pde-solve -e 'u_t = w_xx; w = u^3; {start}; {CIRCLE}'", "let w")
    refuses("pde-solve -e 'u_t = u^2; u = 1 at t = 0; t in [0, 2]'", "blows up or stops being real near t = 1")
    refuses(f"pde-solve -e 'u_t = u_xx; {start}; {CIRCLE}' --grid x=0:1:1e-7,t=0:1:1e-7", "GB of memory")


# (equation, coefficients, rate, first state, length, times)
IN_SI_UNITS = {
    "solute": (
        "u_t + v*u_x = D*u_xx",
        (2e-6, 1e-9),
        lambda d, x, t: -2e-6 * d(1) + 1e-9 * d(2),
        lambda x: 1e-3 * np.exp(-(((x - 0.004) / 5e-4) ** 2)),
        0.01,
        (0, 200, 300),
    ),
    "cooling fin": (
        "u_t = k/(7800*450)*u_xx - (u - 293)/tau",
        (45, 300),
        lambda d, x, t: 45 / 7800 / 450 * d(2) - (d(0) - 293) / 300,
        lambda x: 293 + 50 * np.exp(-(((x - 0.25) / 0.03) ** 2)),
        0.5,
        (0, 20, 60),
    ),
    "bacteria": (
        "u_t = D*u_xx + r*u*(1 - u/K)",
        (1e-9, 1e-4, 1e6),
        lambda d, x, t: 1e-9 * d(2) + 1e-4 * d(0) * (1 - d(0) / 1e6),
        lambda x: 3e5 * np.exp(-(((x - 0.05) / 0.008) ** 2)),
        0.1,
        (0, 1e4, 2e4, 3e4),
    ),
    "nonlinear diffusion": (
        "u_t = D(a*u*u_x, x) + s*cos(x/1000*2*pi)",
        (1e6, 40),
        lambda d, x, t: 1e6 * (d(0) * d(2) + d(1) ** 2) + 40 * np.cos(x / 1000 * 2 * np.pi),
        lambda x: 1 + 0.7 * np.sin(2 * np.pi * x / 1000) ** 3,
        1000,
        (0, 1e-3, 3e-3),
    ),
}


@pytest.mark.parametrize("name", IN_SI_UNITS)
def test_coefficients_in_si_units_need_no_guess(run, name):
    equation, truth, rate, start, length, times = IN_SI_UNITS[name]
    x, u = integrate(rate, start, length, times)
    random = np.random.default_rng(1)
    rows = range(1, len(times))
    scores = []
    for noise in [0] + [0.01] * 12:
        write_snapshots("s.csv", times, x, u, rows, [90] * len(rows), noise, random)
        fit = table(run(f"hpm-identify s.csv -e '{equation}' --format csv").stdout)
        assert fit["estimate"] == pytest.approx(truth, rel=0.2 if noise else 2e-4)
        scores += list(abs(fit["estimate"] - truth) / fit["std"]) if noise else []
    assert np.mean(np.array(scores) < 1.96) >= 0.85
    assert np.median(scores) > 0.3


def cooling_rod(t, x):
    return 20 + sum(
        size * np.exp(-1.1e-4 * (n * np.pi / 0.3) ** 2 * t) * np.sin(n * np.pi * x / 0.3)
        for n, size in ((1, 40), (2, 15), (3, 8))
    )


@pytest.mark.parametrize(
    ("equation", "truth", "exact", "t", "x"),
    [
        ("u_t = k*u_xx", [1.1e-4], cooling_rod, np.arange(50) * 2.0, np.linspace(0.01, 0.29, 8)),
        ("u_t = k*u_xx", [1.1e-4], cooling_rod, np.arange(50) * 2.0, np.linspace(0, 0.3, 31)),
        (
            "u_t = k*u_xx",
            [1e-9],
            lambda t, x: scipy.special.erfc(x / np.sqrt(4e-9 * t)),
            np.array([1e3, 2e3, 4e3]),
            np.linspace(0, 8e-3, 60),
        ),
        (BURGERS, [1, 0.3], lambda t, x: 1 - np.tanh((x - t) / 0.6), np.array([0.0, 1, 2]), np.linspace(-5, 7, 70)),
    ],
)
def test_ends_that_matter(run, equation, truth, exact, t, x):
    write_snapshots(
        "s.csv", t, x, exact(t[:, None], x), range(len(t)), [len(x)] * len(t), 0.005, np.random.default_rng(0)
    )
    fit = table(run(f"hpm-identify s.csv -e '{equation}' --format csv").stdout)
    assert (abs(fit["estimate"] - truth) < 3.5 * fit["std"]).all()
    assert fit["estimate"] == pytest.approx(truth, rel=0.03)


@pytest.fixture
def burgers(run):
    run(f"pde-solve -f {ROOT}/share/problems/burgers.pde -o u.h5")
    run("field-convert u.h5 --slice t=20:41:10 --noise 0.5% --sample 80 --sample-by t -o s.csv")


def test_columns_in_any_case_with_gaps_and_known_noise(run, burgers):
    expected = table(run(f"hpm-identify s.csv -e '{BURGERS}' --format csv").stdout)
    assert (abs(expected["estimate"] - [1, 0.1]) < 3 * expected["std"]).all()
    rows = Path("s.csv").read_text().splitlines()[1:]
    Path("odd.csv").write_text(
        "\n".join(["T,X,U,U_std"] + [row + ",1" for row in rows[::-1]] + ["2,0,,1", "3,0.01,50,1e6"])
    )
    found = table(run(f"hpm-identify odd.csv -e '{BURGERS}' --format csv").stdout)
    assert (abs(found["estimate"] - expected["estimate"]) < 0.2 * expected["std"]).all()


def test_bounds_and_fixed_coefficients(run, burgers):
    found = table(
        run(f"hpm-identify s.csv -e '{BURGERS} + c*u; let a = 1; unknown c in [1e-4, 1]' --format csv").stdout
    )
    assert list(found["parameter"]) == ["c", "b"]
    assert found["estimate"][0] >= 1e-4


@pytest.mark.parametrize(
    ("equation", "words"),
    [
        ("u_t = b*u_xx", "does not explain"),
        ("u_t + a*u_x = b*u_xx", "does not explain"),
        (f"r*{BURGERS}", "cannot tell r, a, b apart"),
    ],
)
def test_fits_not_to_be_trusted_end_with_status_3(run, burgers, equation, words):
    assert words in run(f"hpm-identify s.csv -e '{equation}' -o c.h5", 3).stderr
    assert words in run("field-info c.h5", 3).stdout


def test_every_point_at_a_time_of_its_own(run):
    run(
        f"pde-solve -f {ROOT}/share/problems/burgers.pde --grid t=0:4:0.005 | field-convert --noise 1% --sample 400 -o s.csv"
    )
    fit = table(run(f"hpm-identify s.csv -e '{BURGERS}' --format csv").stdout)
    assert fit["estimate"] == pytest.approx([1, 0.1], rel=0.03)


def test_chaotic_record_from_sparse_noisy_points(run):
    run(f"pde-solve -f {ROOT}/share/problems/kuramoto-sivashinsky.pde --tolerance 1e-4 -o u.h5")
    run("field-convert u.h5 --slice t=30: --noise 1% --sample 150 --sample-by t -o s.h5")
    equation = PUBLISHED["Kuramoto-Sivashinsky"][3]
    fit = table(run(f"hpm-identify s.h5 -e '{equation}; x in [0, 32*pi] periodic' --format csv").stdout)
    assert (abs(fit["estimate"] - 1) < 3.5 * fit["std"]).all()
    assert fit["std"].max() < 2e-3


def test_bad_input(run, refuses, burgers):
    refuses("hpm-identify s.csv -e 'w_t = a*w_xx'", "no column 'w'")
    refuses("hpm-identify s.csv -e 'u_t = u_xx'", "no unknown")
    refuses("hpm-identify s.csv -e 'u_tt = a*u_xx' --scheme midpoint", "needs u_t as a column")
    refuses(f"field-convert s.csv --select t=2 | hpm-identify -e '{BURGERS}'", "two times")
    scipy.io.savemat("a.mat", {"u": np.ones((20, 3)) * (1 + 1j), "x": np.arange(20), "t": np.arange(3)})
    refuses(f"hpm-identify a.mat:u -e '{BURGERS}'", "no coordinates")
    refuses(f"hpm-identify a.mat:u --axes x,t -e '{BURGERS}'", "is complex")


@pytest.mark.parametrize("name", PUBLISHED)
@pytest.mark.parametrize("noisy", [False, True])
def test_published_data_and_point_counts(run, data, name, noisy):
    errors, scores = identify_pairs(
        lambda command: run(command).stdout, data, name, 0.01 * noisy, 150 if noisy else 40, seed=1
    )
    assert np.median(errors, axis=0).max() < PUBLISHED[name][-1][noisy]
    assert np.mean(scores < 1.96) >= 0.85
    assert np.median(scores) > 0.2


def test_real_records_whole_and_reproduced(run, data):
    converted = f"field-convert {data}/equations/burgers.mat:usol --axes x,t --rename usol=u"
    fit = table(run(f"{converted} | hpm-identify -e '{BURGERS}' --format csv").stdout)
    assert fit["estimate"] == pytest.approx([1, 0.1], rel=1e-6)
    run(f"pde-solve -f {ROOT}/share/problems/burgers.pde -o u.h5; {converted} | field-compare - u.h5 --tolerance 1e-6")
