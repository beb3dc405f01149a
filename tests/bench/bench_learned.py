"""lista-train, net-train and net-apply beside the same networks in PyTorch, and their accuracy."""

import time

import h5py
import numpy as np
import torch
from references import gaussian_psf
from timing import best_time, peak_megabytes, product_time, shell, show
from torch_networks import EncoderDecoder, Lista, load_encoder_decoder, load_lista

PAIRS = "pairs.h5:g --truth pairs.h5:f --matrix pairs.h5:H"
SCENES = "scenes.h5:g --truth scenes.h5:f --psf gaussian:1.5 --boundary periodic"


def save(name, **arrays):
    with h5py.File(name, "w") as file:
        for key, values in arrays.items():
            file[key] = np.asarray(values)


def load(name, variable="f"):
    with h5py.File(name) as file:
        return torch.from_numpy(file[variable][()])


def attribute(name, key):
    with h5py.File(name) as file:
        return float(np.ravel(file.attrs[key])[0])


def decibels(found, truth):
    return 10 * torch.log10((found - truth).double().square().sum() / truth.double().square().sum()).item()


def sparse_pairs(snr):
    torch.manual_seed(0)
    matrix = torch.nn.functional.normalize(torch.randn(250, 500), dim=0)
    for name, count in (("pairs.h5", 20000), ("test.h5", 20000)):
        f = torch.randn(count, 500) * (torch.rand(count, 500) < 0.1)
        g = (f.double() @ matrix.T.double()).float()
        save(name, g=g + (g.std() * 10 ** (-snr / 20) * torch.randn_like(g) if snr else 0), f=f, H=matrix)
    return matrix


def quickest(make_job, network, repeats):
    """The better of the eager and the compiled network, and the eager one's result."""
    seconds, result = best_time(make_job(network), repeats)
    torch.compiler.reset()
    return min(seconds, best_time(make_job(torch.compile(network)), repeats)[0]), result


def our_step(command, steps):
    """With its share of loading and validating."""
    times = [product_time(f"{command} -q --iterations {count} -o timed.h5", 1) for count in (10, steps)]
    return (times[1] - times[0]) / (load("timed.h5", "step")[-1].item() - 10)


def their_step(network, inputs, targets):
    def make_job(net):
        optimiser = torch.optim.Adam(network.parameters(), 1e-6, fused=True)

        def job():
            for _ in range(10):
                optimiser.zero_grad()
                torch.nn.functional.mse_loss(net(inputs), targets).backward()
                optimiser.step()

        return job

    return quickest(make_job, network, 3)[0] / 10


def lista_speed(matrix):
    g, f = load("pairs.h5", "g"), load("pairs.h5")
    for structure in ("steps", "free"):
        ours = our_step(f"lista-train {PAIRS} --structure {structure} --batch 128", 150)
        network = load_lista("timed.h5", matrix, structure == "free")
        scale = attribute("timed.h5", "data_scale")

        def make_job(net, scale=scale):
            def job():
                with torch.inference_mode():
                    found = torch.cat([net(part / scale) * scale for part in load("test.h5", "g").split(500)])
                save("theirs.h5", f=found)
                return found

            return job

        theirs, found = quickest(make_job, network, 2)
        # A network that has trained so briefly can blow up on a few samples, and says so.
        seconds = product_time("net-apply -q --model timed.h5 test.h5:g -o ours.h5 || test $? = 3", 3)
        difference = 10 ** (decibels(load("ours.h5"), found) / 20)
        show(f"LISTA, {structure}: 20,000 samples", "PyTorch", seconds, theirs, 2, difference)
        show("  a step of 128", "PyTorch", ours, their_step(network, g[:128] / scale, f[:128] / scale), 2, difference)


def lista_race(matrix):
    """PyTorch gets the product's parameters, rates and schedule, which are the best that were found for it too."""
    g, f = load("pairs.h5", "g"), load("pairs.h5")
    test_g, test_f = load("test.h5", "g")[:2000], load("test.h5")[:2000]
    save("few.h5", g=test_g)
    network = Lista(matrix, 0.4, 16, True)
    groups = [
        {"params": [network.log_steps, network.log_thresholds], "lr": 0.02},
        {"params": [network.input, *network.normals], "lr": 1.5e-4},
    ]
    optimiser = torch.optim.Adam(groups, fused=True)
    steps = 600
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda k: min(1, (k + 1) / 30, (1 - k / steps) / 0.7))
    start = time.perf_counter()
    for _ in range(steps):
        rows = torch.randint(len(g), (128,))
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(network(g[rows]), f[rows]).log().backward()
        optimiser.step()
        schedule.step()
    theirs = time.perf_counter() - start
    with torch.inference_mode():
        target = decibels(network(test_g), test_f)
    for label, options in (("the same network", "--structure free"), ("the default", "")):
        for count in (0, 50, 100, 150, 200, 300, 400, 500, 600, 800, 1200):
            command = f"lista-train -q {PAIRS} {options} --iterations {count} -o raced.h5"
            shell(f"{command} && net-apply -q --model raced.h5 few.h5 -o ours.h5")
            if decibels(load("ours.h5"), test_f) <= target:
                break
        show(f"LISTA to {target:.1f} dB: {label}", "PyTorch", product_time(command, 1), theirs, 10)


def lista_accuracy():
    for snr, target in ((None, -100), (40, -44.5)):
        matrix = sparse_pairs(snr)
        start = time.perf_counter()
        megabytes = peak_megabytes(f"lista-train -q {PAIRS} --layers 16 -o lista.h5")
        seconds = time.perf_counter() - start
        shell("net-apply -q --model lista.h5 test.h5:g -o ours.h5")
        print(
            f"250 x 500, SNR {snr}: {decibels(load('ours.h5'), load('test.h5')):.1f} dB (target {target}), {seconds:.0f} s, {megabytes:.0f} MB"
        )
    return matrix


def spectra(rows, columns):
    """Of the blur, and of the gradient's normal."""
    psf = torch.zeros(rows, columns)
    psf[:13, :13] = torch.from_numpy(gaussian_psf(1.5))
    down, across = (2 - 2 * torch.cos(2 * np.pi * k) for k in (torch.fft.fftfreq(rows), torch.fft.rfftfreq(columns)))
    return torch.fft.rfft2(psf.roll((-6, -6), (0, 1))).real, down[:, None] + across


def blurred_scenes(name, count, size, seed):
    shell(f"field-synth -q --kind machinery --count {count} --size {size} --seed {seed} -o parts.h5")
    f = load("parts.h5", "temperature")
    g = torch.fft.irfft2(torch.fft.rfft2(f) * spectra(*f.shape[1:])[0]) + 0.5 * torch.randn_like(f)
    save(name, g=g, f=f)
    return g, f


def smoother(length):
    """The Gaussian of three pixels with mirrored ends, as a matrix."""
    taps = np.exp(-0.5 * (np.arange(-12, 13) / 3) ** 2)
    padded = np.pad(np.eye(length), ((12, 12), (0, 0)), "symmetric")
    return torch.tensor(
        sum(tap * padded[k : k + length] for k, tap in enumerate(taps / taps.sum())), dtype=torch.float32
    )


def encoder_decoder():
    blurred_scenes("scenes.h5", 4000, "64x64", 0)
    megabytes = peak_megabytes(f"net-train -q {SCENES} --prior gradient --max-seconds 120 -o net.h5")
    network, blocks = load_encoder_decoder("net.h5")
    scale, weight = attribute("net.h5", "data_scale"), attribute("net.h5", "prior_weight")
    for count, size, together in ((2000, "64x64", 16), (20, "640x512", 1)):
        g, f = blurred_scenes("test.h5", count, size, 1)
        blur, rough = spectra(*f.shape[1:])
        down, across = (smoother(length) for length in f.shape[1:])

        def make_job(net, together=together, gain=blur / (blur**2 + weight * rough), down=down, across=across):
            def restore(part):
                start = torch.fft.irfft2(torch.fft.rfft2(part) * gain)
                planes = [
                    (start - down @ start @ across.T) * blocks["detail_factor"][0],
                    (start - part) * blocks["sharpening_factor"][0],
                ]
                return start + net(torch.stack(planes, -1).permute(0, 3, 1, 2) / scale)[:, 0] * (
                    scale * blocks["start_error"][0]
                )

            def job():
                with torch.inference_mode():
                    found = torch.cat([restore(part) for part in load("test.h5", "g").split(together)])
                save("theirs.h5", f=found)
                return found

            return job

        theirs, found = quickest(make_job, network, 2)
        seconds = product_time("net-apply -q --model net.h5 test.h5:g -o ours.h5", 3)
        show(
            f"encoder-decoder: {count} of {size}",
            "PyTorch",
            seconds,
            theirs,
            2,
            10 ** (decibels(load("ours.h5"), found) / 20),
        )
        wiener = min(
            decibels(torch.fft.irfft2(torch.fft.rfft2(g) * blur / (blur**2 + w * rough**power)), f)
            for w in np.logspace(-5, 0, 16)
            for power in (1, 2)
        )
        print(
            f"  {wiener - decibels(load('ours.h5'), f):.1f} dB better than the tuned Wiener filter (target 3); training took {megabytes:.0f} MB"
        )
    planes = torch.randn(8, 2, 64, 64).to(memory_format=torch.channels_last)
    theirs = their_step(EncoderDecoder().to(memory_format=torch.channels_last), planes, planes[:, :1])
    show("  a step of 8 x 64 x 64", "PyTorch", our_step(f"net-train {SCENES} --batch 8", 400), theirs, 2)


def infrared_chain():
    camera = "irforward -q --psf gaussian:1.2 --noise 0.05"
    shell(f"field-synth -q --kind machinery --count 5000 --size 64x64 | tee parts.h5 | {camera} -o camera.h5")
    shell("net-train -q camera.h5 --truth parts.h5 --structure infrared --max-seconds 120 -o chain.h5")
    shell(
        f"field-synth -q --kind machinery --count 10 --seed 1 | tee parts.h5 | {camera} | tee camera.h5 | net-apply -q --model chain.h5 -o ours.h5"
    )
    labels, found, truth = load("parts.h5", "labels"), load("ours.h5", "labels"), load("parts.h5", "temperature")
    overlap = np.mean([((labels == c) & (found == c)).sum() / ((labels == c) | (found == c)).sum() for c in range(4)])
    errors = load("ours.h5", "temperature") - truth
    shell("deconv-ista -q camera.h5 --prior tv -o sharp.h5")
    singles = []
    for emissivity in np.arange(0.4, 1, 0.05):
        shell(f"irinvert -q sharp.h5 --emissivity {emissivity} -o single.h5")
        singles.append((load("single.h5", "temperature") - truth).square().nanmean().sqrt())
    cover = (errors.abs() < 2 * load("ours.h5", "temperature_std")).float().mean()
    print(
        f"infrared chain: mean IoU {overlap:.3f} (target 0.9), error {errors.square().mean().sqrt():.2f} K against"
        f" {min(singles):.2f} K with the best single emissivity (target: half), {100 * cover:.1f} % within two std"
    )


if __name__ == "__main__":
    operator = lista_accuracy()
    lista_speed(operator)
    lista_race(operator)
    encoder_decoder()
    infrared_chain()
