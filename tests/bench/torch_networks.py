"""The product's networks in PyTorch, with the same layers and sizes."""

import torch
from torch import nn
from torch.nn import functional


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.second = nn.Conv2d(width, width, 3, padding=1, bias=False)

    def forward(self, x):
        return x + self.second(functional.relu(self.first(x), inplace=True))


class Level(nn.Module):
    def __init__(self, widths):
        super().__init__()
        self.encoder = Block(widths[0])
        self.below = Level(widths[1:]) if widths[1:] else None
        if self.below:
            self.down = nn.Conv2d(widths[0], widths[1], 2, 2, bias=False)
            self.up = nn.ConvTranspose2d(widths[1], widths[0], 2, 2, bias=False)
            self.decoder = Block(widths[0])

    def forward(self, x):
        x = self.encoder(x)
        return self.decoder(x + self.up(self.below(self.down(x)))) if self.below else x


class EncoderDecoder(nn.Module):
    """It is given its two planes, and so is spared the Gaussian estimate that the product solves for."""

    def __init__(self):
        super().__init__()
        self.input = nn.Conv2d(2, 32, 4, 2, 1, bias=False)
        self.levels = Level([32, 48, 64])
        self.output = nn.ConvTranspose2d(32, 1, 4, 2, 1, bias=False)

    def forward(self, planes):
        return planes[:, :1] + self.output(self.levels(self.input(planes)))


class Lista(nn.Module):
    """ISTA with a step and a threshold for each layer, and with `free` also the matrices."""

    def __init__(self, matrix, weight, layers, free):
        super().__init__()
        self.matrix = matrix
        self.safe_step = 1 / (1.02 * torch.linalg.matrix_norm(matrix, 2) ** 2)
        self.log_steps = nn.Parameter(torch.zeros(layers))
        self.log_thresholds = nn.Parameter(torch.full((layers,), weight / 2).log())
        self.input = nn.Parameter(matrix.clone()) if free else None
        self.normals = nn.ParameterList(matrix.T @ matrix for _ in range(layers - 1 if free else 0))

    def forward(self, g):
        steps, thresholds = self.safe_step * self.log_steps.exp(), self.safe_step * self.log_thresholds.exp()
        bias = g @ (self.matrix if self.input is None else self.input)
        f = None
        for k, (step, threshold) in enumerate(zip(steps, thresholds, strict=True)):
            if f is None:
                v = step * bias
            elif self.input is None:
                v = f + step * (torch.addmm(g, f, self.matrix.T, alpha=-1) @ self.matrix)
            else:
                v = f + step * torch.addmm(bias, f, self.normals[k - 1], alpha=-1)
            f = v - v.clamp(-threshold, threshold)
        return f
