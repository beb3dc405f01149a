"""Problems for pinn-train with known solutions, for the tests and benchmarks."""

from dataclasses import dataclass

import numpy as np
from numpy import cos, cosh, exp, pi, sin, sqrt
from references import read, rms, write
from scipy.integrate import solve_ivp


@dataclass
class Case:
    statements: str
    ranges: dict
    exact: object  # of u
    keep: object = None
    periodic: str = ""

    def text(self):
        ranges = [f"{c} in [{a!r}, {b!r}]" + " periodic" * (c in self.periodic) for c, (a, b) in self.ranges.items()]
        return "; ".join([self.statements, *ranges])

    def error(self, shell, model):
        """The root mean square at random points, over the solution's spread."""
        random = np.random.default_rng(0)
        points = {name: random.uniform(*ends, 4000) for name, ends in self.ranges.items()}
        if self.keep:
            points = {name: values[self.keep(**points)] for name, values in points.items()}
        write("points.h5", **points)
        shell(f"net-apply -q --model {model} points.h5 -o values.h5")
        exact = self.exact(**points)
        return rms(abs(read("values.h5", "u") - exact)) / exact.std()


def heated_slab(x, t):
    """Steel, 5 cm thick, with 50 kW/m² on one face and the other insulated."""
    depth, time, n = x / 0.05, t * 45 / (7800 * 470) / 0.05**2, np.arange(1, 400)[:, None]
    waves = (cos(n * pi * depth) * exp(-((n * pi) ** 2) * time) / n**2).sum(0)
    return 293 + 5e4 * 0.05 / 45 * (time + 1 / 3 - depth + depth**2 / 2 - 2 / pi**2 * waves)


def breather(x, t):
    return (
        4 * exp(0.5j * t) * (cosh(3 * x) + 3 * exp(4j * t) * cosh(x)) / (cosh(4 * x) + 4 * cosh(2 * x) + 3 * cos(4 * t))
    )


def prey(t):
    def rates(_, y):
        return [1.5 * y[0] - y[0] * y[1], y[0] * y[1] - 3 * y[1]]

    return solve_ivp(rates, [0, 20], [1, 1], "DOP853", dense_output=True, rtol=1e-12, atol=1e-12).sol(t)[0]


SQUARE = {"x": (-1, 1), "y": (-1, 1)}
SLAB = "7800*470*u_t = k*u_xx; u = 293 at t = 0; -k*u_x = q at x = 0; u_x = 0 at x = 0.05"
SCHROEDINGER = "complex u; i*u_t + 0.5*u_xx + abs(u)^2*u = 0; u = 2*sech(x) at t = 0"

TUNED = {
    "Poisson on a disc": Case(
        "u_xx + u_yy = -13*sin(3*x)*cos(2*y); inside x^2 + y^2 < 1; u = sin(3*x)*cos(2*y) at boundary",
        SQUARE,
        lambda x, y: sin(3 * x) * cos(2 * y),
        lambda x, y: x * x + y * y < 1,
    ),
    "Poisson on an L": Case(
        "u_xx + u_yy = -2*pi^2*sin(pi*x)*sin(pi*y); inside min(x, y) < 0; u = 0 at boundary",
        SQUARE,
        lambda x, y: sin(pi * x) * sin(pi * y),
        lambda x, y: np.minimum(x, y) < 0,
    ),
    "heat flux in SI units": Case(f"{SLAB}; let k = 45; let q = 5e4", {"x": (0, 0.05), "t": (0, 600)}, heated_slab),
    "Schroedinger breather": Case(SCHROEDINGER, {"x": (-15, 15), "t": (0, pi / 2)}, breather, periodic="x"),
    "flow round a hole": Case(
        "let w = x + 0.09*x/(x^2 + y^2); u_xx + u_yy = 0; inside x^2 + y^2 > 0.09; x*u_x + y*u_y = 0 at edge;"
        "u = w at x = -1; u = w at x = 1; u = w at y = -1; u = w at y = 1",
        SQUARE,
        lambda x, y: x + 0.09 * x / (x * x + y * y),
        lambda x, y: x * x + y * y > 0.09,
    ),
    "a narrow pulse of heat": Case(
        "u_t = 0.01*u_xx; u = exp(-((x - 3.3)/0.03)^2) at t = 0; u = 0 at boundary",
        {"x": (0, 10), "t": (0, 1)},
        lambda x, t: exp(-((x - 3.3) ** 2) / (9e-4 + 0.04 * t)) * sqrt(9e-4 / (9e-4 + 0.04 * t)),
    ),
    "Lotka-Volterra, 6 cycles": Case(
        "u_t = 1.5*u - u*v; v_t = u*v - 3*v; u = 1 at t = 0; v = 1 at t = 0", {"t": (0, 20)}, prey
    ),
}

# The method was not tuned on these.
FRESH = {
    "clamped plate": Case(
        "let w = ((1 - x^2)*(1 - y^2))^2*exp(x); let bend(f) = D(f, x, 4) + 2*D(f, x, x, y, y) + D(f, y, 4);"
        "bend(u) = bend(w); u = 0 at boundary; u_x = 0 at x = -1; u_x = 0 at x = 1; u_y = 0 at y = -1; u_y = 0 at y = 1",
        SQUARE,
        lambda x, y: ((1 - x * x) * (1 - y * y)) ** 2 * exp(x),
    ),
    "catenoid on a ring": Case(
        "(1 + u_y^2)*u_xx - 2*u_x*u_y*u_xy + (1 + u_x^2)*u_yy = 0; inside 1.5 < x^2 + y^2 < 9;"
        "u = acosh(sqrt(x^2 + y^2)) at boundary",
        {"x": (-3, 3), "y": (-3, 3)},
        lambda x, y: np.arccosh(np.hypot(x, y)),
        lambda x, y: (x * x + y * y > 1.5) & (x * x + y * y < 9),
    ),
    "Ginzburg-Landau, Robin ends": Case(
        "complex u; let w = 0.8*exp(i*(0.6*x - 2*t)); u_t = u + (1 + 2*i)*u_xx - (1 + 2*i)*abs(u)^2*u; u = w at t = 0;"
        "u_x - u = (0.6*i - 1)*w at x = 0; u_x + u = (0.6*i + 1)*w at x = 10",
        {"x": (0, 10), "t": (0, 3)},
        lambda x, t: 0.8 * exp(1j * (0.6 * x - 2 * t)),
    ),
    "two species in the plane": Case(
        "let a = 2 + cos(pi*x)*sin(y)*exp(-t); let b = 1e-3*(1 + x^2*cos(y)*sin(t));"
        "let first(f, g) = D(f, t) - 0.1*(D(f, x, 2) + D(f, y, 2)) + 500*f*g;"
        "let second(f, g) = D(g, t) - D(g, x, 2) - D(g, y, 2) - f*g; first(u, v) = first(a, b); second(u, v) = second(a, b);"
        "field u, v; u = a at t = 0; v = b at t = 0; u_x = 0 at boundary; v = b at boundary",
        {"x": (0, 1), "y": (0, 2 * pi), "t": (0, 2)},
        lambda x, y, t: 2 + cos(pi * x) * sin(y) * exp(-t),
        periodic="y",
    ),
    "screened charge in a 5 nm ball": Case(
        "let w = 0.03*sin(4e8*x)*exp(2e8*y)*cos(3e8*z); inside x^2 + y^2 + z^2 < 25e-18; u = w at boundary;"
        "u_xx + u_yy + u_zz - 1e16*sinh(u/0.0257) = -21e16*w - 1e16*sinh(w/0.0257)",
        dict.fromkeys("xyz", (-5e-9, 5e-9)),
        lambda x, y, z: 0.03 * sin(4e8 * x) * exp(2e8 * y) * cos(3e8 * z),
        lambda x, y, z: x * x + y * y + z * z < 25e-18,
    ),
    "sine-Gordon, any speed": Case(
        "let w = 4*atan(exp((x - c*t)/sqrt(1 - c^2))); u_tt = u_xx - sin(u); u = w at t = 0; u_t = D(w, t) at t = 0;"
        "u = w at boundary",
        {"x": (-6, 8), "t": (0, 4), "c": (0.1, 0.7)},
        lambda x, t, c: 4 * np.arctan(exp((x - c * t) / sqrt(1 - c * c))),
    ),
}
