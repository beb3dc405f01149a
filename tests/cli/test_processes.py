"""gp-fit and gp-predict, against scikit-learn, closed forms and real data."""

import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT
from references import parameters, read, rms, write_table
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as k


@pytest.fixture
def predict(run):
    """The mean and standard deviation of a model m.h5 at these points."""

    def at(name="y", options="", **inputs):
        write_table("at.csv", **inputs)
        run(f"gp-predict --model m.h5 at.csv {options} -o p.h5")
        return read("p.h5", name), read("p.h5", f"{name}_std")

    return at


def forrester(x):
    return (6 * x - 2) ** 2 * np.sin(12 * x - 4)


def only(values, rows):
    """The values in these rows, and empty cells elsewhere."""
    kept = np.full(len(values), np.nan)
    kept[rows] = values[rows]
    return kept


LENGTHS = "amplitude=2,length.a=0.7,length.b=30"


@pytest.mark.parametrize(
    ("kernel", "fixed", "peer"),
    [
        ("se", LENGTHS, 4 * k.RBF([0.7, 30])),
        ("matern12", LENGTHS, 4 * k.Matern([0.7, 30], nu=0.5)),
        ("matern32", LENGTHS, 4 * k.Matern([0.7, 30], nu=1.5)),
        ("Matern52", LENGTHS, 4 * k.Matern([0.7, 30], nu=2.5)),
        ("rq", "amplitude=2,length=9,shape=0.6", 4 * k.RationalQuadratic(9, 0.6)),
        ("linear", "amplitude=2,length=40,centre=0", 4 / 1600 * k.DotProduct(0)),
        (
            "se + se*periodic",
            "amplitude=2,length=0.8,se_2.length=5,se_2.amplitude=1,period=1.3",
            4 * k.RBF(0.8) + k.RBF(5) * k.ExpSineSquared(0.8, 1.3),
        ),
    ],
)
def test_fixed_hyperparameters_give_scikit_learn(run, kernel, fixed, peer):
    random = np.random.default_rng(0)
    x, new = (random.normal(size=(count, 2)) * [1, 40] for count in (300, 50))
    x[7] = x[8]
    y = np.sin(x[:, 0]) + x[:, 1] / 50 + 0.1 * random.normal(size=300)
    noise = only(random.uniform(0.05, 0.3, 300), slice(0, 150))
    write_table("d.csv", a=x[:, 0], b=x[:, 1], y=y, y_std=noise)
    write_table("new.csv", b=new[:, 1], a=new[:, 0])
    inputs = 1 if "periodic" in kernel else 2
    run(
        f"gp-fit d.csv --x {'a,b'[: 2 * inputs - 1]} --y y --kernel '{kernel}' --fix {fixed} --fix mean=0,noise=0.1 -o m.h5"
    )
    run("gp-predict --model m.h5 new.csv --covariance -o p.h5")
    process = GaussianProcessRegressor(peer, alpha=np.nan_to_num(noise, nan=0.1) ** 2, optimizer=None).fit(
        x[:, :inputs], y
    )
    mean, covariance = process.predict(new[:, :inputs], return_cov=True)
    assert abs(read("p.h5") - mean).max() < 1e-8
    assert abs(read("p.h5", "y_std") - np.sqrt(np.diag(covariance))).max() < 1e-8
    assert abs(read("p.h5", "y_covariance") - covariance).max() < 1e-8
    inverse = np.linalg.inv(process.L_ @ process.L_.T)
    with h5py.File("m.h5") as model:
        assert model.attrs["log_likelihood"] == pytest.approx(process.log_marginal_likelihood_value_, abs=1e-7)
        assert model.attrs["leave_one_out_error"] == pytest.approx(rms(inverse @ y / np.diag(inverse)), rel=1e-8)


def test_neural_network_kernel_is_its_formula(run, predict):
    x, new = np.linspace(-1, 1, 20), np.array([-0.33, 0.04, 2])
    write_table("d.csv", x=x, y=np.sign(x))
    run("gp-fit d.csv --kernel nn --fix amplitude=1,bias=0.5,length=0.1,centre=0,mean=0,noise=0.1 -o m.h5")

    def kernel(a, b):
        return (
            2
            / np.pi
            * np.arcsin(2 * (0.25 + 100 * np.outer(a, b)) / np.sqrt(np.outer(1.5 + 200 * a**2, 1.5 + 200 * b**2)))
        )

    assert predict(x=new)[0] == pytest.approx(
        kernel(new, x) @ np.linalg.solve(kernel(x, x) + 0.01 * np.eye(20), np.sign(x)), abs=1e-9
    )


def test_training_reaches_the_likelihood_of_scikit_learn_in_any_units(run, predict):
    random = np.random.default_rng(1)
    x = random.uniform(size=(250, 3))
    y = np.sin(6 * x[:, 0]) * x[:, 1] + x[:, 2] ** 2 + 0.05 * random.normal(size=250)
    peer = GaussianProcessRegressor(k.ConstantKernel() * k.RBF([1, 1, 1]) + k.WhiteKernel(0.1)).fit(x, y - y.mean())
    write_table("d.csv", a=x[:, 0], b=x[:, 1], c=x[:, 2], y=y)
    run("gp-fit d.csv --kernel se -o m.h5")
    with h5py.File("m.h5") as model:
        assert model.attrs["log_likelihood"] > peer.log_marginal_likelihood_value_ - 0.3
    plain = parameters("m.h5")
    mean, std = predict(a=x[:, 0], b=x[:, 1], c=x[:, 2])
    scaled = {"a": 1e9 + 1e3 * x[:, 0], "b": 1e-12 * x[:, 1], "c": x[:, 2], "same": np.full(250, 7)}
    write_table("d.csv", **scaled, y=1e-9 * (y + 300))
    assert "ignored: same" in run("gp-fit d.csv --kernel se -o m.h5").stderr
    for name, factor in {"se.length.a": 1e3, "se.length.b": 1e-12, "noise": 1e-9}.items():
        assert parameters("m.h5")[name][0] == pytest.approx(factor * plain[name][0], rel=1e-4)
    del scaled["same"]
    assert predict(**scaled)[0] * 1e9 - 300 == pytest.approx(mean, abs=1e-5)
    assert predict(**scaled)[1] * 1e9 == pytest.approx(std, rel=1e-3)


def test_evidence_chooses_the_kernel(run):
    random = np.random.default_rng(2)
    x = np.sort(random.uniform(0, 30, 500))
    noise = 0.02 * random.normal(size=500)
    walk = np.cumsum(np.sqrt(np.diff(x, prepend=0)) * random.normal(size=500))
    season = np.exp(np.sin(2 * np.pi * x / 1.7)) + np.sin(x / 4)
    for y, kernel in (np.exp(-x / 9), "se"), (walk, "matern12"), (season, "se + se*periodic"):
        write_table("d.csv", x=x, y=y + noise)
        run("gp-fit d.csv -o m.h5")
        assert read("m.h5", "kernel")[0].decode() == kernel
    assert parameters("m.h5")["periodic.period.x"][0] == pytest.approx(1.7, rel=1e-3)


def test_fine_detail_in_many_rows_is_not_taken_for_noise(run, predict):
    random = np.random.default_rng(3)
    x, new = random.uniform(size=3000), random.uniform(size=300)

    def curve(x):
        return 3 * x + 0.3 * np.sin(900 * x + 300 * x**2)

    write_table("d.csv", x=x, y=curve(x) + 0.02 * random.normal(size=3000))
    run("gp-fit d.csv -o m.h5")
    assert rms(predict(x=new)[0] - curve(new)) < 0.02


def test_awkward_tables(run, predict):
    x, new = np.linspace(0, 1, 40), np.linspace(0, 1, 333)
    write_table("d.csv", x=np.r_[x, x, np.nan, 0.5], y=np.r_[forrester(x), forrester(x), 3, np.nan])
    assert "1 row with an empty input" in run("gp-fit d.csv -o m.h5").stderr
    mean, std = predict(x=np.r_[new, np.nan], number=np.arange(334))
    assert abs(mean[:-1] - forrester(new)).max() < 2e-5
    assert (std[:-1] > 0).all() and std[:-1].max() < 1e-4 and np.isnan([mean[-1], std[-1]]).all()

    noisy = np.sin(5 * x) + 0.2 * np.random.default_rng(0).normal(size=40)
    write_table("d.csv", x=np.r_[x, x], y=np.r_[noisy, noisy])
    run("gp-fit d.csv -o m.h5")
    assert 0.12 < parameters("m.h5")["noise"][0] < 0.25, "copies of rows are no proof of zero noise"
    for rows in 2, 40:
        write_table("d.csv", x=x[:rows], y=np.full(rows, 5))
        run("gp-fit d.csv -o m.h5")
        assert predict(x=new)[0] == pytest.approx(5)


def test_bands_cover_functions_drawn_at_random(run, predict):
    covered = []
    for seed in range(24):
        random = np.random.default_rng(seed)
        waves, phases, heights = (
            3 * random.normal(size=(2, 200)),
            random.uniform(0, 7, 200),
            random.normal(size=200) / 10,
        )
        x = random.uniform(size=(240, 2))
        truth = np.cos(x @ waves + phases) @ heights
        write_table("d.csv", a=x[:40, 0], b=x[:40, 1], y=truth[:40] + 0.1 * random.normal(size=40))
        run("gp-fit d.csv -o m.h5")
        mean, std = predict(a=x[:, 0], b=x[:, 1])
        covered.append(np.mean(abs(mean - truth) < 1.96 * std))
    assert 0.9 < np.mean(covered) < 0.99


def test_derivatives_samples_and_grids(run):
    x, y = np.random.default_rng(0).uniform(size=(2, 150))
    Path("d.csv").write_text(
        "x (m),y (m),T (K)\n" + "".join(f"{a},{b},{np.sin(3 * a) * b**2}\n" for a, b in zip(x, y, strict=True))
    )
    run(
        "gp-fit d.csv | gp-predict --model - --grid x=0.1:0.9:0.1,y=0.2:0.8:0.2 --derivative x --derivative x,y -o p.h5"
    )
    x, y = np.meshgrid(read("p.h5", "x"), read("p.h5", "y"))
    for name, truth in {
        "T": np.sin(3 * x) * y**2,
        "T_x": 3 * np.cos(3 * x) * y**2,
        "T_xy": 6 * np.cos(3 * x) * y,
    }.items():
        assert (abs(read("p.h5", name) - truth) < 5 * read("p.h5", f"{name}_std")).all()
        assert read("p.h5", f"{name}_std").max() < 2e-3
    with h5py.File("p.h5") as file:
        assert file["T_xy"].attrs["units"] == "K/m/m"
        assert file.attrs["history"].startswith("gp-fit d.csv\n")

    write_table("d.csv", x=[0, 1, 2, 4, 5], y=[0, 1, 0, 2, 1])
    run("gp-fit d.csv --kernel matern52 --fix length=1,noise=0.1 -o m.h5")
    run("gp-predict --model m.h5 --grid x=0:5:0.01 --derivative x --covariance --samples 3000 -o p.h5")
    samples, covariance = read("p.h5", "y_sample"), read("p.h5", "y_covariance")
    assert abs(samples.mean(0) - read("p.h5")).max() < 0.1 * covariance.max() ** 0.5
    assert abs(np.cov(samples.T) - covariance).max() < 0.12 * covariance.max()
    assert np.diag(covariance) == pytest.approx(read("p.h5", "y_std") ** 2)
    assert rms(np.gradient(samples, 0.01, axis=1) - read("p.h5", "y_x_sample")) < 0.02 * rms(read("p.h5", "y_x_sample"))


def test_three_levels_that_are_not_nested(run, predict):
    random = np.random.default_rng(0)
    new = np.linspace(0, 1, 200)
    places = [random.uniform(size=120), np.linspace(0, 1, 25), np.linspace(0.03, 0.97, 8)]
    curves = [
        lambda x: np.sin(25 * x),
        lambda x: -3 * np.sin(25 * x) + np.cos(4 * x),
        lambda x: 50 - 6 * np.sin(25 * x) + 2 * np.cos(4 * x) + x,
    ]
    values = [
        curve(x) + noise * random.normal(size=len(x))
        for curve, x, noise in zip(curves, places, (0.05, 0.02, 0.01), strict=True)
    ]
    write_table("d.csv", x=np.concatenate(places), y=np.concatenate(values), level=np.repeat([0, 1, 5], [120, 25, 8]))
    run("gp-fit d.csv --fidelity level -o m.h5")
    found = parameters("m.h5")
    assert found["level1.rho"][0] == pytest.approx(-3, rel=0.03) and found["level5.rho"][0] == pytest.approx(
        2, rel=0.03
    )
    assert found["level0.noise"][0] == pytest.approx(0.05, rel=0.2)
    for level, curve in zip((0, 1, 5), curves, strict=True):
        mean, std = predict(options=f"--level {level}", x=new)
        assert rms(mean - curve(new)) < 0.02 * curve(new).std()
        assert np.mean(abs(mean - curve(new)) < 2 * std) > 0.8


def test_two_good_points_are_not_overconfident(run, predict):
    x = np.linspace(0, 1, 21)
    for rows in [2, 15], [6, 9], [0, 20]:
        write_table("d.csv", x=x, LF=0.5 * forrester(x) + 10 * x, HF=only(forrester(x), rows))
        run("gp-fit d.csv --y LF,HF -o m.h5")
        mean, std = predict("HF", x=x)
        assert np.mean(abs(mean - forrester(x)) < 2 * std) > 0.9


def test_network_finds_a_slanted_jump(run, predict):
    random = np.random.default_rng(0)
    (a, b), (new_a, new_b) = random.uniform(size=(2, 300)), random.uniform(size=(2, 2000))

    def step(a, b):
        return np.sin(3 * a) * b + 2 * (a + 0.5 * b > 0.7)

    write_table("d.csv", a=a, b=b, y=step(a, b) + 0.01 * random.normal(size=300))
    errors = []
    for option in "", "--deep":
        run(f"gp-fit d.csv {option} -o m.h5")
        errors.append(np.mean(abs(predict(a=new_a, b=new_b)[0] - step(new_a, new_b))))
    assert errors[1] < errors[0] / 4
    predict(options="--derivative a", a=[0.1, 0.9], b=[0.5, 0.5])
    assert read("p.h5", "y_a") == pytest.approx(1.5 * np.cos([0.3, 2.7]), abs=0.15)


def test_fractional_order_from_twenty_points(run):
    for seed in range(8):
        x = np.random.default_rng(seed).uniform(size=20)
        wave = (2 * np.pi + 1j) * np.exp(2j * np.pi * x)
        write_table(
            "d.csv",
            x=x,
            u=only((wave / ((2j * np.pi) ** 2**0.5 - 1)).real, slice(10)),
            F=only(wave.real, slice(10, 20)),
        )
        run("gp-fit d.csv -e 'D(u, x, alpha) - u = f' -o m.h5")
        estimate, std = parameters("m.h5")["alpha"]
        assert abs(estimate - 2**0.5) < min(1.5e-4 * 2**0.5, 4 * std)


def test_fractional_laplacian_in_the_plane(run, predict):
    x, y = np.random.default_rng(0).uniform(size=(2, 80))
    first, second = np.sin(2 * x + 3 * y), np.cos(4 * x - y)
    forcing = 13**0.65 * first + 17**0.65 * second
    write_table("d.csv", x=x, y=y, u=only(first + second, slice(40)), f=only(forcing, slice(40, 80)))
    run("gp-fit d.csv -e 'fraclap(u, alpha) = f' -o m.h5")
    assert parameters("m.h5")["alpha"][0] == pytest.approx(1.3, abs=1e-3)
    assert rms(predict("f", x=x, y=y)[0] - forcing) < 0.02


def test_coefficients_in_si_units_lie_within_their_errors(run):
    scores = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        t = random.uniform(0, 0.02, 80)
        rates = 1j * np.array([300, 700])
        waves = 1e-4 * np.exp(np.outer(t, rates))
        q, force = waves.imag.sum(1), (waves * (0.02 * rates**2 + 3 * rates + 5e3)).imag.sum(1)
        q, force = (values + 0.02 * values.std() * random.normal(size=80) for values in (q, force))
        write_table("d.csv", t=t, q=only(q, slice(40)), F=only(force, slice(40, 80)))
        run("gp-fit d.csv -e 'input F; m*q_tt + c*q_t + k*q = F' -o m.h5")
        for name, truth in {"m": 0.02, "c": 3, "k": 5e3}.items():
            estimate, std = parameters("m.h5")[name]
            assert std < 0.04 * truth
            scores.append(abs(estimate - truth) / std)
    assert np.mean(np.array(scores) < 2) > 0.8 and 0.3 < np.median(scores) < 1.1


def test_variable_and_measured_coefficients(run):
    x, y = np.random.default_rng(0).uniform(size=(2, 120))
    u = np.sin(2 * x) * np.cos(3 * y)
    f = -13 * (1 + 0.5 * x) * u + np.cos(2 * x) * np.cos(3 * y) - 4 * u
    write_table("d.csv", x=x, y=y, u=only(u, slice(60)), f=only(f, slice(60, 120)))
    run("gp-fit d.csv -e 'D((1 + b*x)*u_x, x) + (1 + b*x)*u_yy - u/tau = f' -o m.h5")
    assert [parameters("m.h5")[name][0] for name in ("b", "tau")] == pytest.approx([0.5, 0.25], rel=1e-4)
    write_table(
        "d.csv",
        x=x,
        u=only(np.sin(4 * x), slice(20)),
        w=only(y, slice(20, 50)),
        f=only(y * np.cos(4 * x), slice(20, 50)),
    )
    run("gp-fit d.csv -e 'input w; a*w*u_x = f' -o m.h5")
    assert parameters("m.h5")["a"][0] == pytest.approx(0.25, rel=1e-4)


def test_equations_without_a_forcing(run, predict):
    random = np.random.default_rng(0)
    t, x = random.uniform(0, 600, 60), random.uniform(0, 0.3, 60)
    heat = 293 + 40 * np.exp(-1.2e-3 * t) * np.sin(10 * x) + 10 * np.exp(-7.5e-3 * t) * np.cos(25 * x)
    write_table("d.csv", t=t, x=x, T=heat + 0.2 * random.normal(size=60))
    run("gp-fit d.csv -e 'T_t = k*T_xx' -o m.h5")
    estimate, std = parameters("m.h5")["k"]
    assert abs(estimate - 1.2e-5) < 3 * std < 0.04 * 1.2e-5
    assert "not to be trusted" in run("gp-fit d.csv -e 'T_t = k*T_x' -o m.h5", 3).stderr
    assert "cannot determine a, b" in run("gp-fit d.csv -e 'T_t = a*b*T_xx' -o m.h5", 3).stderr

    t = random.uniform(0, 10, 40)
    write_table("d.csv", t=t, u=np.exp(-0.2 * t) * np.cos(2 * t))
    run("gp-fit d.csv -e 'u_t = v; v_t + c*v + k*u = 0; field v' -o m.h5")
    assert [parameters("m.h5")[name][0] for name in "ck"] == pytest.approx([0.4, 4.04], rel=1e-4)
    assert predict("v", t=[5])[0] == pytest.approx(-np.exp(-1) * (0.2 * np.cos(10) + 2 * np.sin(10)), abs=1e-4)


def test_solution_on_a_disc_from_its_forcing_and_a_condition(run, predict):
    x, y = np.random.default_rng(0).uniform(-1, 1, (2, 150))
    write_table("d.csv", x=x, y=y, f=(-3 - x * x - y * y - 4 * x) * np.exp(x))
    run(
        "gp-fit d.csv -e 'u_xx + u_yy = f; inside x^2 + y^2 < 1; x in [-1, 1]; y in [-1, 1]; u = 0 at boundary' -o m.h5"
    )
    x, y = 0.7 * x, 0.7 * y
    mean, std = predict("u", x=x, y=y)
    error = abs(mean - (1 - x * x - y * y) * np.exp(x))
    assert error.max() < 1e-4 and np.mean(error < 2 * std) > 0.9


@pytest.mark.parametrize(("rim", "noise"), [(0, 0), (0, 1e-3), (293, 0)])
def test_solution_on_a_square_from_boundary_rows_and_noisy_forcing(run, predict, rim, noise):
    random = np.random.default_rng(0)
    edge, zero = np.arange(12) / 12, np.zeros(12)
    x = np.r_[edge, zero + 1, 1 - edge, zero, random.uniform(size=30)]
    y = np.r_[zero, edge, zero + 1, 1 - edge, random.uniform(size=30)]
    u = (np.sin(np.pi * x) * np.sin(np.pi * y)).round(12)
    f = -2 * np.pi**2 * u + 0.3 * random.normal(size=78)
    write_table(
        "d.csv", x=x, y=y, u=only(rim + u + noise * random.normal(size=78), slice(48)), f=only(f, slice(48, 78))
    )
    run("gp-fit d.csv -e 'u_xx + u_yy = f' -o m.h5")
    mean, std = predict("u", x=x[48:], y=y[48:])
    error = abs(mean - rim - u[48:])
    assert error.max() < 0.02 and np.mean(error < 3 * std) > 0.8


def test_parametric_process_is_the_talks_update_and_keeps_no_rows(run, predict):
    random = np.random.default_rng(0)
    x = random.uniform(size=400)
    y = x * np.sin(12 * x) + 0.1 * random.normal(size=400)
    write_table("first.csv", x=x[:250], y=y[:250])
    write_table("second.csv", x=x[250:], y=y[250:])
    run("gp-fit first.csv --kernel se --inducing 7 --fix amplitude=1,length=0.15,noise=0.1,mean=0 -o old.h5")
    run("gp-fit second.csv --update old.h5 --inducing 7 -o m.h5")
    z, kernel = read("m.h5", "Z"), k.RBF(0.15)
    m, s = np.zeros(7), kernel(z)
    for place, value in zip(x, y, strict=True):
        weights = np.linalg.solve(kernel(z), kernel(z, [[place]]))[:, 0]
        gain = s @ weights / (1 - weights @ kernel(z) @ weights + weights @ s @ weights + 0.01)
        m, s = m + gain * (value - weights @ m), s - np.outer(gain, weights @ s)
    assert read("m.h5", "m") == pytest.approx(m, abs=1e-7) and read("m.h5", "S") == pytest.approx(s, abs=1e-9)
    assert predict(x=z[:, 0])[0] == pytest.approx(m, abs=1e-7)
    with h5py.File("m.h5") as model:
        assert max(variable.size for variable in model.values()) == 49


def test_big_table_turns_parametric_and_takes_new_ground(run, predict):
    random = np.random.default_rng(0)
    for name, start in ("first.csv", 0), ("second.csv", 1):
        a, b = random.uniform(size=(2, 150_000))
        write_table(name, a=a + start, b=b, y=np.sin(5 * (a + start)) * b + 0.1 * random.normal(size=150_000))
    assert "too many for exact inference" in run("gp-fit first.csv -o m.h5").stderr
    assert parameters("m.h5")["noise"][0] == pytest.approx(0.1, rel=0.02)
    a, b = 2 * a[:2000] - 0.0, b[:2000]
    assert predict(a=[2], b=[1])[1] > 0.05
    run("gp-fit second.csv --update m.h5 -o m.h5")
    mean, std = predict(a=a, b=b)
    assert rms(mean - np.sin(5 * a) * b) < 0.003 and std.max() < 0.02


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("regression", lambda error: error < 0.06),
        ("multi-fidelity", lambda error, alone: error < 0.08 < alone),
        ("deep-multi-fidelity", lambda error, plain: error < plain / 2),
        ("fractional-equation", lambda order, std, truth: abs(order - truth) < min(1.5e-4 * truth, 3 * std)),
        ("multi-fidelity-equation", lambda error, alone: error < alone / 5),
        ("big-data", lambda error: error < 0.01),
    ],
)
def test_workflow(run, name, check):
    printed = run(f"{ROOT}/share/workflows/gp-{name}.sh here").stdout
    assert check(*map(float, re.findall(r"\d[\d.e-]*", printed)))
    assert Path(f"here/gp-{name}.png").stat().st_size > 10_000


def test_refusals(run, refuses):
    Path("d.csv").write_text("x,site,u,f\n0,north,1,2\n1,south,2,1\n2,south,0,4\n")
    run(
        "gp-fit d.csv --x x --y u --kernel matern32 -o m.h5; echo -e 'u,w\\n1,2' > other.csv; head -c 3000 m.h5 > cut.h5"
    )
    refuses("gp-fit d.csv", "'site' holds text ('north')")
    refuses("gp-fit d.csv --x x --y v", "no column 'v'")
    refuses("gp-fit d.csv --x x --y u --kernel 'se + mattern'", "at 'mattern'", 2)
    refuses("gp-fit d.csv --x x --y u --fix lenght=1", "'lenght' names no parameter", 2)
    refuses("gp-fit d.csv -e 'u*u_x = f'", "not linear")
    refuses("gp-fit d.csv -e 'U2_xx = f'", "U2 has no column")
    refuses("gp-fit d.csv -e 'u_xx = f' --kernel matern32", "no derivative of order 2", 2)
    refuses("gp-fit d.csv --x x --inducing 9000000", "GB of memory")
    refuses("gp-fit d.csv --update m.h5", "made with --inducing", 2)
    refuses("gp-predict --model m.h5 other.csv", "no column 'x', which is an input")
    refuses("gp-predict --model m.h5 --grid w=0:1:0.1", "no input 'w'", 2)
    refuses("gp-predict --model m.h5 --grid x=0:1:0.000001 --samples 2", "GB of memory")
    refuses("gp-predict --model d.csv d.csv", "d.csv: it is not a model")
    refuses("gp-predict --model cut.h5 d.csv", "cut short")
    assert "extension" in run("gp-fit d.csv -o m.csv", 2).stderr
    assert run("gp-predict --model m.h5 d.csv --format csv").stdout.splitlines()[1].startswith("0,north,2,")


@pytest.mark.parametrize(("name", "published"), [("concrete", 5.97), ("power", 3.97), ("protein", 4.40)])
def test_real_tables_beat_the_published_errors(run, data, name, published):
    lines = np.array([line for line in (data / f"tables/{name}.txt").read_text().splitlines() if line.strip()])
    errors, covered = [], []
    for seed in range(5 if name == "concrete" else 1):  # make bench has five of each
        test, train = np.split(np.random.default_rng(seed).permutation(lines), [len(lines) // 10])
        Path("train.txt").write_text("\n".join(train))
        Path("test.txt").write_text("\n".join(test))
        run("gp-fit train.txt | gp-predict --model - test.txt --observed -o p.h5")
        truth = np.loadtxt("test.txt")
        error = read("p.h5") - truth[:, -1]
        errors.append(rms(error))
        covered.append(np.mean(abs(error) < 1.96 * read("p.h5", f"{truth.shape[1]}_std")))
    assert np.mean(errors) < published and 0.9 < np.mean(covered) < 0.98


def test_real_period_and_fidelities(run, data):
    for option in "", "--kernel 'se + se*periodic'":
        run(f"gp-fit {data}/tables/co2_mm_mlo.txt --x 3 --y 4 {option} -o m.h5")
        assert parameters("m.h5")["periodic.period.3"][0] == pytest.approx(1, abs=1e-3)
    header, *lines = (data / "tables/cofs_multifidelity.csv").read_text().splitlines()
    cells = [line.split(",") for line in lines]
    truth = np.array([float(row[-2]) for row in cells])
    Path("few.csv").write_text(
        "\n".join([header] + [",".join([*row[:-2], "" if i % 12 else row[-2], row[-1]]) for i, row in enumerate(cells)])
    )
    run("gp-fit few.csv --y LF,HF | gp-predict --model - few.csv --observed -o p.h5")
    error = read("p.h5", "HF") - truth
    assert rms(error) < 0.35 * truth.std() and 0.85 < np.mean(abs(error) < 1.96 * read("p.h5", "HF_std")) < 0.995


def test_unequal_ends_and_the_size_of_a_source(run, predict):
    x = np.linspace(0.05, 0.95, 12)
    write_table("d.csv", x=x, f=-np.sin(3 * x))
    run("gp-fit d.csv -e 'u_xx = f; x in [0, 1]; u = 2 at x = 0; u = -1 at x = 1' -o m.h5")
    assert predict("u", x=x)[0] == pytest.approx(np.sin(3 * x) / 9 + 2 - (3 + np.sin(3) / 9) * x, abs=1e-4)

    write_table("d.csv", x=x, u=5 * np.sin(3 * x) / 9 + x)
    run("gp-fit d.csv -e 'u_xx + a*sin(3*x) = 0' -o m.h5")
    assert parameters("m.h5")["a"][0] == pytest.approx(5, rel=1e-3)


def test_update_with_rows_that_contradict_the_model(run):
    random = np.random.default_rng(0)
    x = random.uniform(0, 6, 500)
    write_table("d.csv", x=x, y=np.sin(x) + 0.05 * random.normal(size=500))
    write_table("later.csv", x=x, y=np.cos(x) + 0.05 * random.normal(size=500))
    run("gp-fit d.csv --inducing 12 -o m.h5")
    assert "not to be trusted" in run("gp-fit later.csv --update m.h5 -o new.h5", 3).stderr
