"""The product's networks in PyTorch, with the same layers and sizes."""

import h5py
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
    """From two planes to the correction."""

    def __init__(self):
        super().__init__()
        self.input = nn.Conv2d(2, 32, 4, 2, 1, bias=False)
        self.levels = Level([32, 48, 64])
        self.output = nn.ConvTranspose2d(32, 1, 4, 2, 1, bias=False)

    def forward(self, planes):
        return self.output(self.levels(self.input(planes)))


class Lista(nn.Module):
    """ISTA with a step and a threshold for each layer, and with `free` also the matrices."""

    def __init__(self, matrix, weight, layers, free):
        super().__init__()
        self.matrix, self.normal = matrix, matrix.T @ matrix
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
            else:
                v = f + step * torch.addmm(bias, f, self.normals[k - 1] if self.normals else self.normal, alpha=-1)
            f = v - v.clamp(-threshold, threshold)
        return f


def stored_blocks(path):
    """A model's weights by name, each as (items, rows, columns, channels)."""
    with h5py.File(path) as file:
        shapes = file["block_shape"][()].astype(int)
        parts = torch.tensor(file["network_weight"][()]).split(shapes.prod(1).tolist())
        return {
            name.decode(): part.reshape(*shape)
            for name, part, shape in zip(file["block_name"], parts, shapes, strict=True)
        }


def load_lista(path, matrix, free):
    blocks = stored_blocks(path)
    network = Lista(matrix, 1.0, len(blocks["log_step"]), free)
    network.safe_step = blocks["safe_step"].item()
    network.log_steps.data, network.log_thresholds.data = blocks["log_step"].ravel(), blocks["log_threshold"].ravel()
    if free:
        network.input.data = blocks["input"][0, 0]
        for k, normal in enumerate(network.normals):
            normal.data = blocks[f"normal_{k + 1}"][0, 0]
    return network


def load_encoder_decoder(path):
    blocks = stored_blocks(path)
    network = EncoderDecoder()

    def put(layer, name):
        first, second, side, _ = layer.weight.shape
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = blocks[name].reshape(side, side, second, first).permute(3, 2, 0, 1)
        else:
            layer.weight.data = blocks[name].reshape(first, side, side, second).permute(0, 3, 1, 2)

    put(network.input, "input")
    put(network.output, "output")
    level = network.levels
    for k in range(3):
        for part in ("encoder", "decoder")[: 2 if level.below else 1]:
            put(getattr(level, part).first, f"level_{k}_{part}_first")
            put(getattr(level, part).second, f"level_{k}_{part}_second")
        if level.below:
            put(level.down, f"level_{k}_down")
            put(level.up, f"level_{k}_up")
        level = level.below
    return network.to(memory_format=torch.channels_last), blocks
