"""Independent implementations and inputs, in numpy, for the tests and benchmarks."""

import io
import struct
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import scipy.ndimage
from scipy.integrate import solve_ivp


def read(path, name=None):
    with h5py.File(path, "r") as file:
        return file[name or file.attrs["main"]][()]


def write(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def table(text):
    return np.atleast_1d(np.genfromtxt(io.StringIO(text), delimiter=",", names=True, dtype=None, encoding="utf-8"))


def rms(values):
    return np.sqrt(np.mean(np.square(values, dtype=float)))


def gaussian_psf(sigma):
    profile = np.exp(-(np.arange(-np.ceil(4 * sigma), np.ceil(4 * sigma) + 1) ** 2) / (2 * sigma**2))
    return np.outer(profile, profile) / profile.sum() ** 2


def blurred_crop(scene, sigma, noise, random):
    """A picture whose borders hold light from beyond them, and the truth under it."""
    g = scipy.ndimage.gaussian_filter(scene, sigma) + noise * random.normal(size=scene.shape)
    return g[8:-8, 8:-8], scene[8:-8, 8:-8]


def tuned_wiener_error(g, truth, sigma):
    """Of scikit-image's filter, written out, on a mirrored margin and with its best weight."""
    spectrum = np.fft.fft2(np.pad(g, 32, "symmetric"))
    waves = [2 * np.pi * np.fft.fftfreq(n) for n in spectrum.shape]
    gain = np.outer(*(np.exp(-((sigma * omega) ** 2) / 2) for omega in waves))
    laplacian = np.add.outer(*(2 - 2 * np.cos(omega) for omega in waves))
    filters = (gain / (gain**2 + weight * laplacian**2) for weight in np.logspace(-5, 1, 25))
    return min(rms(np.fft.ifft2(spectrum * each).real[32:-32, 32:-32] - truth) for each in filters)


def planck(kelvin, r1=1e6, r2=1, b=1430, f=1, o=0):
    return r1 / (r2 * (np.exp(b / kelvin) - f)) - o


def flir_block(celsius, order="<", emissivity=1, reflected=20, visible=b""):
    """The FFF block of a black body at no distance, whatever its settings say."""
    constants = {"r1": 15000, "r2": 0.0125, "b": 1400, "f": 1, "o": -6000}
    counts = np.round(planck(celsius + 273.15, **constants)).astype(order + "u2")
    image = struct.pack(order + "3H26x", 2, *counts.shape[::-1]) + counts.tobytes()
    camera = bytearray(0x470)
    struct.pack_into(order + "H", camera, 0, 2)
    struct.pack_into(order + "6f4xf", camera, 0x20, emissivity, 0, reflected + 273.15, 293.15, 293.15, 1, 50)
    struct.pack_into(order + "3f12x5f", camera, 0x58, 15000, 1400, 1, 0.006569, 0.01262, -0.002276, -0.00667, 1.9)
    struct.pack_into(order + "if", camera, 0x308, -6000, 0.0125)
    records = [(1, 2, image), (0x20, 1, bytes(camera)), *[(0x0E, 5, bytes(32) + visible)] * bool(visible)]
    block = struct.pack(">4s16x3I32x", b"FFF\0", 100, 64, len(records))
    offset = 64 + 32 * len(records)
    for kind, subtype, record in records:
        block += struct.pack(">2H8x2I12x", kind, subtype, offset, len(record))
        offset += len(record)
    return block + b"".join(record for *_, record in records)


def flir_jpeg(*arguments, **settings):
    block = flir_block(*arguments, **settings)
    pieces = [block[start : start + 5000] for start in range(0, len(block), 5000)]
    segments = [
        struct.pack(">2H6s2B", 0xFFE1, len(piece) + 10, b"FLIR\0\1", index, len(pieces) - 1) + piece
        for index, piece in enumerate(pieces)
    ]
    return b"\xff\xd8" + b"".join(segments) + b"\xff\xda\0\2\xff\xd9"


def cross_spectra(samples, block, hop, window):
    starts = range(0, len(samples) - block + 1, hop)
    spectra = np.array([np.fft.rfft(window[:, None] * samples[start : start + block], axis=0) for start in starts])
    matrices = np.einsum("kfm,kfn->fmn", spectra, spectra.conj()) * 2 / (block * np.sum(window**2) * len(spectra))
    matrices[[0, -1] if block % 2 == 0 else [0]] /= 2
    return matrices


def delay_and_sum(matrix, frequency, microphones, points, steering="true-level", diagonal=False):
    r = np.linalg.norm(points[:, None] - microphones, axis=2)
    r0 = np.linalg.norm(points, axis=1)[:, None]
    a = r0 / r * np.exp(-2j * np.pi * frequency / 343 * (r - r0))
    count, energy = len(microphones), np.sum(abs(a) ** 2, axis=1)[:, None]
    divisors = {
        "classic": count * abs(a),
        "inverse": count * abs(a) ** 2,
        "true-level": energy,
        "true-location": np.sqrt(count * energy),
    }
    h = a / divisors[steering]
    if not diagonal:
        matrix = (matrix - np.diag(np.diag(matrix))) * count / (count - 1)
    return np.maximum(0, np.einsum("pm,mn,pn->p", h.conj(), matrix, h).real)


def integrate(rate, start, length, times):
    """u(t, x) for u_t = rate(d, x, t), where d(n) is the n-th derivative, by a method unlike the product's."""
    x = np.arange(256) * length / 256
    symbol = 2j * np.pi * np.fft.rfftfreq(256, length / 256)
    initial = start(x)

    def slope(t, u):
        return rate(lambda order: np.fft.irfft(np.fft.rfft(u) * symbol**order), x, t)

    tolerance = 1e-11 * abs(initial).max()
    return x, solve_ivp(slope, (0, times[-1]), initial, "DOP853", times, rtol=1e-10, atol=tolerance).y.T


def write_snapshots(path, t, x, u, rows, counts, noise, random):
    """Scattered points of the given rows of u(t, x), with noise as a share of the whole field's spread."""
    parts = []
    for row, count in zip(rows, counts, strict=True):
        chosen = random.choice(len(x), count, replace=False)
        values = u[row, chosen] + noise * u.std() * random.normal(size=count)
        parts.append(np.column_stack([np.full(count, t[row]), x[chosen], values]))
    np.savetxt(path, np.vstack(parts), delimiter=",", header="t,x,u", comments="")


# (file, field, times, equation, coefficients, points of each snapshot, largest median error in %: clean and noisy)
PUBLISHED = {
    "Burgers": ("burgers.mat", "usol", "t", "u_t + a*u*u_x = b*u_xx", (1, 0.1), (71, 69), (0.02, 18)),
    "KdV": ("kdv.mat", "usol", "t", "u_t + a*u*u_x + b*u_xxx = 0", (6, 1), (111, 109), (0.04, 8)),
    "Kuramoto-Sivashinsky": (
        "kuramoto_sivashinsky.mat",
        "uu",
        "tt",
        "u_t + a*u*u_x + b*u_xx + c*u_xxxx = 0",
        (1, 1, 1),
        (301, 299),
        (0.02, 2.5),
    ),
}


def identify_pairs(shell, data, name, noise, pairs, seed, options=""):
    """Errors in per cent and in standard errors, (pair, coefficient), over random neighbouring snapshots."""
    file, field, times, equation, truth, counts, _ = PUBLISHED[name]
    stored = scipy.io.loadmat(data / "equations" / file)
    t, x, u = stored[times].ravel(), stored["x"].ravel(), stored[field].real.T
    random = np.random.default_rng(seed)
    fits = []
    for row in random.integers(len(t) - 1, size=pairs):
        write_snapshots("pair.csv", t, x, u, (row, row + 1), counts, noise, random)
        fits.append(table(shell(f"hpm-identify pair.csv -e '{equation}' {options} --format csv || test $? = 3")))
    errors = np.array([fit["estimate"] for fit in fits]) - truth
    return 100 * abs(errors) / truth, abs(errors) / np.array([fit["std"] for fit in fits])


def write_table(path, /, **columns):
    """As CSV, with an empty cell for NaN."""
    rows = np.column_stack([np.asarray(values, float) for values in columns.values()]).tolist()
    lines = [",".join("" if np.isnan(value) else repr(value) for value in row) for row in rows]
    Path(path).write_text("\n".join([",".join(columns), *lines, ""]))


def parameters(path):
    """Each name's estimate and standard error."""
    columns = [read(path, name) for name in ("parameter", "estimate", "std")]
    return {name.decode(): (estimate, std) for name, estimate, std in zip(*columns, strict=True)}


def viscous_burgers(t, x, viscosity=0.01 / np.pi):
    """From -sin(pi x), by the transform of Cole and Hopf."""
    shifts = np.sqrt(4 * viscosity * t)[..., None] * np.linspace(-12, 12, 601)
    phases = np.pi * (x[..., None] - shifts)
    exponents = -np.cos(phases) / (2 * np.pi * viscosity) - np.linspace(-12, 12, 601) ** 2
    weights = np.exp(exponents - exponents.max(-1, keepdims=True))
    return -(np.sin(phases) * weights).sum(-1) / weights.sum(-1)
