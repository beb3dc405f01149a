"""Gaussian-process peers, each as a function from training data to a predictor. They get standardised data."""

import gpytorch
import numpy as np
import torch
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from smt.applications import MFK


def standardised(fit):
    def scaled_fit(x, y, **options):
        centre, spread = x.mean(0), x.std(0)
        predict = fit((x - centre) / spread, (y - y.mean()) / y.std(), **options)
        return lambda new: predict((new - centre) / spread) * y.std() + y.mean()

    return scaled_fit


@standardised
def scikit_learn(x, y):
    kernel = ConstantKernel() * RBF(np.ones(x.shape[1])) + WhiteKernel(0.1)
    return GaussianProcessRegressor(kernel).fit(x, y).predict


class TorchProcess(gpytorch.models.ExactGP):
    def __init__(self, x, y, inducing):
        super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
        self.mean = gpytorch.means.ConstantMean()
        self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=x.shape[1]))
        self.kernel.base_kernel.lengthscale = 2.0
        self.likelihood.noise = 0.1
        if inducing:
            self.kernel = gpytorch.kernels.InducingPointKernel(self.kernel, x[:inducing].clone(), self.likelihood)

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))


@standardised
def gpytorch_fit(x, y, inducing=0, iterations=100, dtype=torch.float64):
    """Cholesky and L-BFGS, which reach a given likelihood sooner than its conjugate gradients and Adam."""
    x, y = torch.tensor(x, dtype=dtype), torch.tensor(y, dtype=dtype)
    model = TorchProcess(x, y, inducing).to(dtype)
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    optimiser = torch.optim.LBFGS(
        model.parameters(), max_iter=iterations, tolerance_change=1e-5, line_search_fn="strong_wolfe"
    )

    def loss():
        optimiser.zero_grad()
        value = -likelihood(model(x), y)
        value.backward()
        return value

    with gpytorch.settings.max_cholesky_size(800 if inducing else 10**6):
        optimiser.step(loss)
    model.eval()

    def predict(new):
        with torch.no_grad(), gpytorch.settings.max_cholesky_size(800 if inducing else 10**6):
            return model(torch.tensor(new, dtype=dtype)).mean.numpy()

    return predict


def smt_fit(low, high, noisy):
    """Each level is (x, y)."""
    model = MFK(theta0=[1.0] * low[0].shape[1], eval_noise=noisy, print_global=False, hyper_opt="Cobyla")
    model.set_training_values(*low, name=0)
    model.set_training_values(*high)
    model.train()
    return lambda new: model.predict_values(new).ravel()
