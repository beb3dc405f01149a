import os
import re
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from conftest import ROOT
from network_cases import FRESH, SLAB, TUNED, heated_slab
from numpy import cos, exp, sin
from references import read, rms, table, write_table
from scipy.integrate import solve_ivp
from scipy.optimize import curve_fit

SHOCK = ROOT / "share/problems/burgers-shock.pde"
DECAY = "u_t = -u; u = 1 at t = 0; t in [0, 2]"


def estimates(path):
    return read(path, "estimate"), read(path, "std")


def applied(run, arguments, status=0):
    return table(run(f"net-apply --model m.h5 {arguments} --format csv", status).stdout)


@pytest.mark.parametrize("name", TUNED | FRESH)
def test_known_solutions(run, name):
    case = (TUNED | FRESH)[name]
    run(
        f"pinn-train -e '{case.text()}' --tolerance 1e-5 --iterations {900 if 'cycles' in name else 300 if 'breather' in name else 150} -o m.h5"
    )
    assert case.error(run, "m.h5") < 1e-3


def test_burgers_shock_forward_and_inverse(run, data):
    stored = scipy.io.loadmat(data / "equations/burgers_shock.mat")
    x, t = (axis.ravel() for axis in np.meshgrid(stored["x"], stored["t"], indexing="ij"))
    u = stored["usol"].ravel()
    write_table("all.csv", x=x, t=t)
    run(f"pinn-train -f {SHOCK} --tolerance 2e-5 -o m.h5")
    assert rms(applied(run, "all.csv")["u"] - u) < 2e-5 * rms(u)

    rows = np.random.default_rng(0).choice(len(u), 2000, replace=False)
    write_table("d.csv", x=x[rows], t=t[rows], u=u[rows])
    run("pinn-train d.csv -e 'unknown g(u); u_t + g(u)*u_x = b*u_xx' --tolerance 1e-4 -o m.h5")
    assert read("m.h5", "estimate") == pytest.approx(0.01 / np.pi, rel=1e-3)
    law = applied(run, "--grid u=-1.5:1.5:0.125")
    assert (law["g_supported"] == (abs(law["u"]) <= 1)).all()
    assert abs(law["g"] - law["u"])[abs(law["u"]) <= 1].max() < 1e-3


def test_viscosity_of_a_cavity_without_its_pressure(run, data):
    x, y, u, v, _ = (
        np.random.default_rng(0)
        .permutation(np.loadtxt(data / "equations/lid_driven_a4.dat", comments="%", encoding="utf-8"))[:500]
        .T
    )
    write_table("d.csv", x=x, y=y, u=u, v=v)
    flow = "u*u_x + v*u_y = -p_x + nu*(u_xx + u_yy); u*v_x + v*v_y = -p_y + nu*(v_xx + v_yy); u_x + v_y = 0"
    run(f"pinn-train d.csv -e '{flow}' --iterations 200 -o m.h5")
    assert read("m.h5", "estimate") == pytest.approx(0.01, rel=0.01)


@pytest.mark.parametrize(
    ("problem", "curve", "truth", "times"),
    [
        ("u_t = -(u - c)/tau", lambda t, c, tau, a: c + a * exp(-t / tau), [300, 1e-6, 50], (0, 3e-6)),
        (
            "u_tt + c*u_t + k*u = 0",
            lambda t, c, k, a, phase: a * exp(-c * t / 2) * cos(np.sqrt(k - c * c / 4) * t + phase),
            [0.1, 4, 1, 0.3],
            (0, 30),
        ),
        ("u_t = a*cos(w*t)", lambda t, a, w, c: a / w * sin(w * t) + c, [-2, 7, 1], (0, 5)),
    ],
)
def test_estimates_and_errors_are_those_of_a_fit_in_closed_form(run, problem, curve, truth, times):
    t = np.linspace(*times, 300)
    u = curve(t, *truth)
    u += 0.03 * u.std() * np.random.default_rng(0).normal(size=300)
    write_table("d.csv", t=t, u=u)
    run(f"pinn-train d.csv -e '{problem}' -o m.h5")
    best, covariance = curve_fit(curve, t, u, truth)
    found, std = estimates("m.h5")
    assert (abs(found - best[:2]) < 0.5 * std).all()
    assert std == pytest.approx(np.sqrt(np.diag(covariance))[:2], rel=0.25)


def test_conductivity_and_flux_from_two_thermocouples(run):
    x, t = np.repeat([0.01, 0.04], 100), np.tile(np.linspace(6, 600, 100), 2)
    write_table("d.csv", x=x, t=t, u=heated_slab(x, t) + 0.1 * np.random.default_rng(0).normal(size=200))
    run(f"pinn-train d.csv -e '{SLAB}; x in [0, 0.05]; t in [0, 600]; unknown k > 0' --iterations 300 -o m.h5")
    found, std = estimates("m.h5")
    assert (abs(found - [45, 5e4]) < 3 * std).all() and (std < [0.2, 20]).all()


def test_hidden_field_measured_input_and_rows_of_different_noise(run):
    t = np.linspace(0, 10, 200)
    force = sin(t) + cos(2.3 * t)
    exact = solve_ivp(
        lambda t, y: [y[1], sin(t) + cos(2.3 * t) - 3 * y[0] - 0.4 * y[1]],
        [0, 10],
        [1, 0],
        t_eval=t,
        rtol=1e-10,
        atol=1e-10,
    ).y
    std = np.where(np.arange(200) % 2, 0.3, 0.003)
    write_table("d.csv", t=t, q=exact[0] + std * np.random.default_rng(0).normal(size=200), q_std=std, F=force)
    run("pinn-train d.csv -e 'input F; q_t = v; v_t = F - k*q - c*v' -o m.h5")
    found, errors = estimates("m.h5")
    assert (abs(found - [3, 0.4]) < 3 * errors).all() and (errors < 0.005).all()
    assert rms(applied(run, "d.csv")["v"] - exact[1]) < 0.005


def test_a_function_leaves_the_coefficients_all_that_they_explain(run):
    t = np.linspace(0, 3, 200)
    u, rate = 2 - 1.5 * exp(-t) + 0.05 * sin(5 * t), 1.5 * exp(-t) + 0.25 * cos(5 * t)
    write_table("d.csv", t=t, u=u)
    summary = run("pinn-train d.csv -e 'unknown f(t, u); u_t = a*u + b + f(t, u)' --tolerance 1e-5 -o m.h5").stderr
    assert "f to the term of a, f to the term of b" in summary
    line = np.polyfit(u, rate, 1)
    assert read("m.h5", "estimate") == pytest.approx(line, rel=1e-3)
    for arguments in "d.csv", "d.csv --function f":
        values = applied(run, arguments)
        assert abs(values["f"] - (rate - np.polyval(line, u))).max() < 2e-3 and values["f_supported"].all()
    assert list(applied(run, "--grid t=0:3:3,u=0.5:1.95:1.45")["f_supported"]) == [1, 0, 0, 1]


def test_a_conductivity_that_varies_in_space(run):
    x = np.random.default_rng(0).uniform(0, 1, 60)
    write_table("d.csv", x=x, u=np.log1p(x))
    run("pinn-train d.csv -e 'unknown k(x); D(k(x)*u_x, x) = 0; k(x)*u_x = 1 at x = 0; x in [0, 1.5]' -o m.h5")
    values = applied(run, "--grid x=0.1:1.5:0.2 --derivative k_x")
    assert abs(values["k_x"] - 1)[:5].max() < 0.01
    assert abs(values["k"] - 1 - values["x"])[:5].max() < 1e-3 and list(values["k_supported"]) == [1] * 5 + [0] * 3


def test_plain_fit_smooths_the_noise_of_any_columns(run):
    random = np.random.default_rng(0)
    load, speed = random.uniform(1e3, 2e3, 400), random.uniform(0, 1e-3, 400)
    wear = sin(load / 200) * exp(1e3 * speed)
    write_table("d.csv", wear=wear + 0.1 * random.normal(size=400), load=load, speed=speed)
    run("pinn-train d.csv --y Wear -o m.h5")
    values = applied(run, "d.csv --derivative speed")
    assert rms(values["wear"] - wear) < 0.04 and rms(values["wear_speed"] / 1e3 - wear) < 0.3


def test_derivatives_residuals_and_the_domain(run):
    run(f"pinn-train -e '{TUNED['Poisson on a disc'].text()}' --tolerance 1e-5 -o m.h5")
    done = run(
        "net-apply --model m.h5 --grid x=-1:1:0.25,y=-1:1:0.25 --derivative u_xy --derivative y,y --residual -o u.h5"
    )
    x, y = np.meshgrid(read("u.h5", "x"), read("u.h5", "y"))
    inside = x * x + y * y <= 1
    assert (np.isfinite(read("u.h5")) == inside).all() and "32 points outside" in done.stderr
    for name, exact in (
        ("u_xy", -6 * cos(3 * x) * sin(2 * y)),
        ("u_yy", -4 * sin(3 * x) * cos(2 * y)),
        ("residual", 0 * x),
    ):
        assert abs(read("u.h5", name) - exact)[inside].max() < 2e-3


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ("--optimiser adam --iterations 3000", 1e-2),
        ("--optimiser lbfgs --iterations 1000", 1e-3),
        ("--windows 3", 1e-6),
    ],
)
def test_settings_by_hand(run, options, error):
    run(f"pinn-train -e '{DECAY}' --layers 7,6 --points 64 --condition-weight 2 {options} -o m.h5")
    values = applied(run, "--grid t=0:2:0.1")
    assert abs(values["u"] - exp(-values["t"])).max() < error
    assert read("m.h5", "layer_width").tolist() == [[7, 6]] * (3 if "windows" in options else 1)


def test_what_is_not_to_be_trusted(run):
    def doubt(arguments):
        return run(f"pinn-train {arguments} -o m.h5", 3).stderr

    assert "far from a solution" in doubt(f"-f {SHOCK} --iterations 5")
    assert "far from a solution" in doubt(
        "-e 'u_xx = 1; x in [0, 1]; u = 0 at x = 0; u = 0 at x = 1; u_x = 3 at x = 1' --layers 9"
    )
    assert "reaches only t = " in doubt("-e 'u_t = u^2; u = 1 at t = 0; t in [0, 2]' --iterations 800")
    assert np.isnan(applied(run, "--grid t=0.5:2:1.5", 3)["u"]).tolist() == [False, True]
    assert "far from" in doubt(
        "-e 'u_tt = -u; u = 1 at t = 0; u_t = 0 at t = 0; t in [0, 3000]' --windows 1 --layers 9,9 --iterations 300"
    )
    t = np.linspace(0, 3, 200)
    noise = 0.01 * np.random.default_rng(0).normal(size=200)
    write_table("wave.csv", t=t, u=sin(3 * t) + noise)
    write_table("decay.csv", t=t, u=2 - exp(-t) + noise)
    assert "unexplained" in doubt("wave.csv -e 'u_t = a*u + b'")
    assert "cannot tell b, c apart" in doubt("decay.csv -e 'u_t = a*u + b + c'")


def test_a_small_residual_is_not_taken_for_a_solution(run):
    front = "u_t = 0.01*u_xx + u*(1 - u); x in [0, 10]; t in [0, 20]; u = 1/(1 + exp(4*(x - 2)))^2 at t = 0; u_x = 0 at boundary"
    assert "far from" in run(f"pinn-train -e '{front}' --windows 1 --iterations 60 -o m.h5", 3).stderr
    unstable = "u_t = 3*tanh(u - sin(t)) + cos(t); u = 0 at t = 0; t in [0, 12]"
    assert "still change" in run(f"pinn-train -e '{unstable}' --windows 6 -o m.h5", 3).stderr
    run("pinn-train -e 'u_t = u; u = 1 at t = 0; t in [0, 25]' --tolerance 1e-5 -o m.h5")
    values = applied(run, "--grid t=0:25:5")
    assert values["u"] == pytest.approx(exp(values["t"]), rel=0.01)


def test_one_wave_cannot_tell_diffusion_from_decay(run):
    random = np.random.default_rng(0)
    x, t = random.uniform(0, 1, (2, 400))
    write_table("d.csv", x=x, t=t, u=exp(-t) * sin(np.pi * x) + 0.002 * random.normal(size=400))
    assert "the data cannot" in run("pinn-train d.csv -e 'u_t = a*u_xx - b*u' --iterations 200 -o m.h5", 3).stderr


def test_few_points_tell_a_right_equation_from_a_wrong_one(run):
    t = np.linspace(0, 5, 14)
    write_table("d.csv", t=t, q=exp(-0.2 * t) * cos(2 * t) + 0.03 * np.random.default_rng(0).normal(size=14))
    run("pinn-train d.csv -e 'q_tt + c*q_t + k*q = 0' -o m.h5")
    found, std = estimates("m.h5")
    assert (abs(found - [0.4, 4.04]) < 3 * std).all()
    assert "unexplained" in run("pinn-train d.csv -e 'q_t = c' -o m.h5", 3).stderr
    write_table("d.csv", t=np.arange(200), F=np.random.default_rng(0).normal(size=200))
    assert "too rough" in run("pinn-train d.csv -e 'input F; u_t = F - u; u = 0 at t = 0' -o m.h5", 3).stderr


def test_plain_fit_in_many_inputs_does_not_follow_the_noise(run):
    random = np.random.default_rng(0)
    inputs = dict(zip("abcde", random.uniform(0, 1, (5, 300)), strict=True))
    write_table("d.csv", **inputs, y=sum(inputs.values()) + 0.3 * random.normal(size=300))
    run("pinn-train d.csv -o m.h5")
    assert rms(applied(run, "d.csv")["y"] - sum(inputs.values())) < 0.15


def test_same_bytes_and_more_training(run):
    run(f"pinn-train -f {SHOCK} --iterations 80 -o a.h5; pinn-train -f {SHOCK} --iterations 80 > b.h5; cmp a.h5 b.h5")
    run(f"pinn-train -f {SHOCK} --iterations 40 --resume a.h5 -o b.h5")
    assert read("b.h5", "training")[0, 0] < 0.7 * read("a.h5", "training")[0, 0]
    assert sorted(os.listdir()) == ["a.h5", "b.h5"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_training_goes_on(run, stop):
    command = ["pinn-train", "-f", str(SHOCK), "-o", "m.h5"]
    if stop != signal.SIGINT:
        Path("m.h5").write_text("old")
    with subprocess.Popen(
        [*command, "--verbose", "--max-seconds", "200"], stderr=subprocess.PIPE, text=True
    ) as training:
        for line in training.stderr:
            if Path("m.h5.checkpoint").exists() if stop == signal.SIGKILL else re.search(r"misfit \S+e-04", line):
                break
        training.send_signal(stop)
        rest = training.stderr.read()
    if stop != signal.SIGKILL:
        assert training.returncode == 3 and "a signal ended" in rest
    if stop != signal.SIGINT:
        assert Path("m.h5").read_text() == "old"
    run(f"net-apply --model m.h5{'.checkpoint' * (stop != signal.SIGINT)} --grid x=0.5,t=0.5 -o u.h5", 3)
    assert "continues from" in run(" ".join([*command, "--iterations", "1"])).stderr
    assert read("m.h5", "training")[0, 0] < 2e-3 and not Path("m.h5.checkpoint").exists()


def test_refusals(run, refuses):
    def lacks(problem, words, status=1):
        refuses(f"pinn-train -e '{problem}'", words, status)

    box = "x in [0, 1]; t in [0, 1]"
    lacks(f"u_t = u_xx; {box}; u = 0 at boundary", "add one such as 'u = ... at t = 0'")
    lacks(f"u_t = u_xx; {box}; u = x at t = 0; u = 0 at x = 0", "add one such as 'u = ... at x = 1'")
    lacks(f"u_t = u_xx; {box}; u = x at t = 0; u = 0 at x = 0; u_x = 1 at x = 0", "the end x = 1 has no condition")
    lacks(f"u_t + u_x = 0; {box}; u = x at t = 0; u = 1 - t at x = 1", "the inflow at x = 0")
    lacks("u_tt = -u; t in [0, 1]; u = 1 at t = 0; 2*u = 2 at t = 0", "needs 2 initial conditions in t and has 1")
    lacks("D((2 + sign(x))*u_x, x) = 0; x in [-1, 1]; u = x at boundary", "derivative of a jump", 2)
    lacks("u_xx = 0; x in [-1, 1]; u = x at edge", "there is none", 2)
    lacks(f"u_tt = u_xx; {box}; u = 0 at boundary; u = x at t = 0", "'u_t = ... at t = 0'")
    lacks("u_t = v; v_t = -u; t in [0, 1]; u = 1 at t = 0", "'v = ... at t = 0'")
    lacks("u_xx = 0; x in [0, 1]; u_x = 1 at boundary", "any constant can be added to u")
    lacks("u_t = v_t; t in [0, 1]; u = 1 at t = 0", "need an equation each")
    lacks("u_t = -u; u = 1 at t = 0", "t has no range")
    lacks("u_t = -u; u = 1 at t = 0; t in [1, 2]", "lies outside t in [1, 2]")
    lacks("u_t = -k*u; u = 1 at t = 0; t in [0, 1]", "k is unknown, and there is no data")
    lacks("unknown g(u); u_t = g(u); u = 1 at t = 0; t in [0, 1]", "g is unknown, and there is no data")
    lacks("u_t = sqrt(t - 5); u = 1 at t = 0; t in [0, 1]", "has no value at most points")
    lacks(f"u_t = -fraclap(u, 1.5); {box}", "hpm-identify")
    write_table("d.csv", x=[0, 0.5, 0.9, 0.2], y=[0, 0.5, 0.9, 0.1], u=[1, 2, 3, 4])
    refuses("pinn-train d.csv -e 'u_xx + u_yy = a; x in [0, 0.7]'", "row 3 (x = 0.9) lies outside")
    refuses("pinn-train d.csv -e 'u_xx + u_yy = a; inside x^2 + y^2 < 1'", "(0.9, 0.9) lies outside the region")
    refuses("pinn-train d.csv -e 'w_xx + w_yy = a'", "no column 'w'")
    refuses("pinn-train d.csv -e 'a*u_xx + b*u_yy = 0'", "any multiple of them fits")
    refuses("pinn-train d.csv -e 'unknown k(x); D(k(x)*u_x, x) = 0'", "any multiple of them fits")
    refuses("pinn-train", "needs an equation", 2)

    run(f"pinn-train -e '{DECAY}' --tolerance 1e-3 -o m.h5; gp-fit d.csv -o gp.h5; cp m.h5 broken.h5")
    with h5py.File("broken.h5", "r+") as file:
        file["layer_width"][0, 0] = 11
    refuses(f"pinn-train -f {SHOCK} --resume m.h5", "another problem", 2)
    refuses(f"pinn-train -e '{DECAY}' --checkpoint m.h5", "it is not a checkpoint")
    refuses("net-apply --model m.h5 d.csv", "no column 't'")
    refuses("net-apply --model m.h5 --grid x=0:1:0.5", "which are t", 2)
    refuses("net-apply --model m.h5 --grid t=1 --derivative u_x", "no input 'x'", 2)
    refuses("net-apply --model gp.h5 d.csv", "gp-predict applies it")
    refuses("net-apply --model broken.h5 --grid t=1", "damaged")


@pytest.mark.parametrize("name", ["coefficients", "function", "both", "transport"])
def test_workflow(run, name):
    printed = run(f"{ROOT}/share/workflows/pinn-{name}.sh here").stdout
    assert printed
    for line in printed.splitlines():
        if found := re.search(r"= (\S+) \+- (\S+), truth (\S+)", line):
            estimate, std, truth = map(float, found.groups())
            assert abs(estimate - truth) < 3 * std < 0.1 * abs(truth)
        elif "plain" not in line:
            assert float(line.split("error ")[1]) < (1e-6 if name == "transport" else 0.02)
    assert Path(f"here/pinn-{name}.png").stat().st_size > 10_000
