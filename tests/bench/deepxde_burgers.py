"""DeepXDE on viscous Burgers, with the settings of its examples `Burgers` (stock) and `Burgers_RAR` (adaptive).

Arguments: stock or adaptive, a seed, and the file for the solution on the grid of burgers_shock.mat.
"""

import sys
import time

import deepxde
import numpy as np


def residual(points, u):
    u_x, u_t = (deepxde.grad.jacobian(u, points, j=axis) for axis in (0, 1))
    return u_t + u * u_x - 0.01 / np.pi * deepxde.grad.hessian(u, points)


def train(model, iterations, **more):
    model.compile("adam", lr=1e-3)
    model.train(iterations=iterations, **more)
    model.compile("L-BFGS")
    model.train()


def main(kind, seed, output):
    deepxde.config.set_random_seed(int(seed))
    start = time.perf_counter()
    domain = deepxde.geometry.GeometryXTime(deepxde.geometry.Interval(-1, 1), deepxde.geometry.TimeDomain(0, 0.99))
    conditions = [
        deepxde.icbc.DirichletBC(domain, lambda _: 0, lambda _, is_wall: is_wall),
        deepxde.icbc.IC(domain, lambda points: -np.sin(np.pi * points[:, :1]), lambda _, is_first: is_first),
    ]
    inner, walls, iterations = (2540, 80, 15000) if kind == "stock" else (2500, 100, 10000)
    problem = deepxde.data.TimePDE(domain, residual, conditions, inner, walls, 160)
    model = deepxde.Model(problem, deepxde.nn.FNN([2, 20, 20, 20, 1], "tanh", "Glorot normal"))
    train(model, iterations)
    pool = domain.random_points(100_000)
    while kind == "adaptive":
        misses = abs(model.predict(pool, operator=residual))
        problem.add_anchors(pool[misses.argmax()])
        patience = deepxde.callbacks.EarlyStopping(min_delta=1e-4, patience=2000)
        train(model, 10000, disregard_previous_best=True, callbacks=[patience])
        if misses.mean() <= 0.005:
            break
    seconds = time.perf_counter() - start
    x, t = np.meshgrid(np.linspace(-1, 1, 256), np.arange(100) / 100)
    np.savez(output, seconds=seconds, u=model.predict(np.column_stack([x.ravel(), t.ravel()])).reshape(x.shape))


if __name__ == "__main__":
    main(*sys.argv[1:])
