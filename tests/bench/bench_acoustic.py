"""beamform and deconv-ista beside Acoular."""

import os
import warnings
from functools import partial

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Acoular is half as fast without

import acoular
import h5py
import numpy as np
from timing import best_time, peak_megabytes, product_time, shell, show

warnings.filterwarnings("ignore", module="tables")  # of netCDF's axis attributes, which it does not need
acoular.config.global_caching = "none"
SOURCES = [(0.2, 0.1, 80), (-0.25, 0.15, 76), (0.0, -0.3, 72)]
STEERINGS = {"classic": "classic", "inverse": "inverse", "true-level": "true level", "true-location": "true location"}


def record(name, microphones, seconds):
    sources = " ".join(f"--source x={x},y={y},z=1,level={level}" for x, y, level in SOURCES)
    shell(f"arrayforward --mics spiral:{microphones}:1 {sources} --noise 60 --duration {seconds} -o {name}")


def acoular_maps(name, method, step, lines, /, steering="true level", **options):
    with h5py.File(name) as file:
        positions = file["model/array/position"][:].T
    spectra = acoular.PowerSpectra(
        source=acoular.TimeSamples(file=name), block_size=1024, window="Hanning", overlap="50%", precision="complex64"
    )
    spectra.ind_low, spectra.ind_high = lines
    grid = acoular.RectGrid(x_min=-0.5, x_max=0.5, y_min=-0.5, y_max=0.5, z=1, increment=step)
    vectors = acoular.SteeringVector(grid=grid, mics=acoular.MicGeom(pos_total=positions), steer_type=steering)
    beamformer = method(freq_data=spectra, steer=vectors, precision="float32", **options)
    maps = np.array([beamformer.result[line] for line in range(*lines)])
    return maps.reshape(-1, *grid.shape).transpose(0, 2, 1)


def our_command(name, step, lines):
    grid = f"x=-0.5:0.5:{step},y=-0.5:0.5:{step},z=1"
    return f"beamform {name} --grid {grid} --freq {50 * lines[0]}:{50 * (lines[1] - 1)}"


def our_maps():
    with h5py.File("maps.h5") as file:
        return file["power"][:]


def disagreement(theirs):
    difference = (abs(our_maps() - theirs).max(axis=(1, 2)) / theirs.max(axis=(1, 2))).max()
    assert difference < 1e-4, difference
    return difference


def delay_and_sum(job, name, step, lines, target):
    theirs, maps = best_time(lambda: acoular_maps(name, acoular.BeamformerBase, step, lines), 2)
    ours = product_time(f"{our_command(name, step, lines)} -o maps.h5")
    show(job, "Acoular", ours, theirs, target, disagreement(maps))


def level_errors(maps, step):
    """In decibels, for the power within 6 cm of each source over all the lines."""
    x = np.arange(-0.5, 0.5 + step / 2, step)
    errors = []
    for source_x, source_y, level in SOURCES:
        near = np.hypot(x[None, :] - source_x, x[:, None] - source_y) < 0.06
        errors.append(10 * np.log10(maps[:, near].sum() / len(maps) * 511 / 4e-10) - level)
    return abs(np.array(errors)).max()


def deconvolution():
    step, lines = 0.025, (80, 85)
    theirs, maps = best_time(lambda: acoular_maps("run.h5", acoular.BeamformerDamas, step, lines), 2)
    ours = product_time(f"{our_command('run.h5', step, lines)} | deconv-ista -o maps.h5")
    difference = abs(our_maps().sum() / maps.sum() - 1)
    show("beamform | deconv-ista: 5 lines, 41 x 41", "its DAMAS", ours, theirs, 10, difference)
    error, their_error = level_errors(our_maps(), step), level_errors(maps, step)
    print(f"    worst level error: {error:.2f} dB, and DAMAS's {their_error:.2f} dB")
    assert error < their_error


def other_methods():
    """Where the two differ by design, the agreement is that of the strongest source's level."""
    fine, coarse = (0.01, (80, 100)), (0.025, (80, 85))
    cases = [
        ("clean-sc", "", acoular.BeamformerCleansc, {}, fine, 10),
        ("damas", "--keep-diagonal", acoular.BeamformerDamas, {"r_diag": False}, coarse, 25),
        ("damas", "", acoular.BeamformerDamas, {}, coarse, 25),
        ("functional", "--gamma 4", acoular.BeamformerFunctional, {"gamma": 4}, fine, 5),
        ("capon", "", acoular.BeamformerCapon, {}, fine, 5),
        ("music", "--source-count 3", acoular.BeamformerMusic, {"n": 3}, fine, 5),
        ("orthogonal", "--source-count 3", acoular.BeamformerOrth, {"n": 3}, fine, 5),
        ("cmf", "", acoular.BeamformerCMF, {"method": "LassoLars"}, coarse, 5),
    ]
    for name, options, method, settings, (step, lines), target in cases:
        theirs, maps = best_time(partial(acoular_maps, "run.h5", method, step, lines, **settings), 1)
        ours = product_time(f"{our_command('run.h5', step, lines)} --method {name} {options} -o maps.h5", 3)
        found = our_maps()
        if name == "music":
            maps = maps / maps.max(axis=(1, 2), keepdims=True)
        difference = abs(found.sum(0) - maps.sum(0)).max() / maps.sum(0).max()
        show(
            f"{name} {options}: {len(maps)} lines, {maps.shape[1]} x {maps.shape[2]}",
            "Acoular",
            ours,
            theirs,
            target,
            difference,
        )
        if name not in ("functional", "capon", "music"):
            print(
                f"    worst level error: {level_errors(found, step):.2f} dB, and Acoular's {level_errors(maps, step):.2f} dB"
            )


def time_domain():
    shell("arrayforward --source x=0.3,z=1,rpm=1200 --duration 0.5 -o fan.h5")
    with h5py.File("fan.h5") as file:
        mics = acoular.MicGeom(pos_total=file["model/array/position"][:].T)

    def listen():
        steer = acoular.SteeringVector(grid=acoular.ImportGrid(pos=np.array([[0.2], [0.1], [1.0]])), mics=mics)
        return np.vstack(
            [
                part.copy()
                for part in acoular.BeamformerTime(source=acoular.TimeSamples(file="run.h5"), steer=steer).result(8192)
            ]
        )

    theirs, signal = best_time(listen, 2)
    ours = product_time("beamform run.h5 --listen x=0.2,y=0.1,z=1 -o heard.h5")
    with h5py.File("heard.h5") as file:
        show("listening: 10 s", "Acoular", ours, theirs, 5, abs(file["time_data"][:].std() / signal.std() - 1))

    def moving():
        # Acoular's grid can follow a path, which costs the same as turning.
        path = acoular.Trajectory(
            points={
                t: (0.3 * np.cos(40 * np.pi * t), 0.3 * np.sin(40 * np.pi * t), 1) for t in np.arange(0, 0.6, 0.002)
            }
        )
        grid = acoular.RectGrid(x_min=-0.5, x_max=0.5, y_min=-0.5, y_max=0.5, z=0, increment=0.025)
        steer = acoular.SteeringVector(grid=grid, mics=mics)
        signals = acoular.BeamformerTimeTraj(
            source=acoular.TimeSamples(file="fan.h5"), steer=steer, trajectory=path, precision=32
        )
        return sum((part**2).sum(0) for part in signals.result(1024))

    theirs, _ = best_time(moving, 1)
    for label, lines in (("a third at 4 kHz", (72, 90)), ("up to 20 kHz", (20, 400))):
        ours = product_time(f"{our_command('fan.h5', 0.025, lines)} --rpm 1200 --sum -o maps.h5", 2)
        show(f"turning: 0.5 s, 41 x 41, {label}", "Acoular", ours, theirs, 5)


def memory():
    record("long.h5", 64, 200)
    command = f"{our_command('long.h5', 0.01, (40, 140))} -o maps.h5"
    print(
        f"2.6 GB: {peak_megabytes(command):.0f} MB from a file, {peak_megabytes(command.replace('long.h5', '-') + ' < <(cat long.h5)'):.0f} MB from a pipe"
    )
    os.remove("long.h5")
    command = our_command("run.h5", 0.005, (80, 82))
    shell(f"{command} -o fine.h5")
    for label, job in (
        ("damas", f"{command} --method damas"),
        ("cmf", f"{command} --method cmf"),
        ("deconv-ista", "deconv-ista fine.h5"),
    ):
        print(
            f"201 x 201 by {label}: {peak_megabytes(job + ' -o maps.h5'):.0f} MB, {product_time(job + ' -o maps.h5', 1):.2f} s for 2 lines"
        )


def main():
    record("run.h5", 64, 10)
    record("small.h5", 16, 1)
    record("large.h5", 120, 5)
    delay_and_sum("delay-and-sum: 64 mics, 100 lines, 101 x 101", "run.h5", 0.01, (40, 140), 10)
    print(f"    memory: {peak_megabytes(our_command('run.h5', 0.01, (40, 140)) + ' -o maps.h5'):.0f} MB")
    delay_and_sum("  16 mics, 1 s, 20 lines, 51 x 51", "small.h5", 0.02, (60, 80), 2)
    delay_and_sum("  120 mics, 5 s, 40 lines, 201 x 201", "large.h5", 0.005, (100, 140), 2)
    deconvolution()
    other_methods()
    time_domain()
    memory()
    for ours, theirs in STEERINGS.items():
        for flag in ("", "--keep-diagonal"):
            shell(f"{our_command('small.h5', 0.05, (60, 63))} --steering {ours} {flag} -o maps.h5")
            maps = acoular_maps("small.h5", acoular.BeamformerBase, 0.05, (60, 63), theirs, r_diag=not flag)
            print(f"    {ours} steering {flag}: agrees to {disagreement(maps):.0e}")


if __name__ == "__main__":
    main()
