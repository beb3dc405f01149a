"""Every tool and method on small, usual and tenfold inputs: time, memory, and what a pipe or one thread changes.

BENCH=tools JOBS=gp runs the jobs with that in their command.
"""

import os
from pathlib import Path

import numpy as np
from references import write, write_table
from timing import best_time, peak_megabytes, shell

SIZES = ("small", "usual", "large")
BURGERS = "u_t + u*u_x = 0.1*u_xx; x in [-8, 8] periodic"
MAP = "--grid x=-0.5:0.5:0.025,y=-0.5:0.5:0.025,z=1 --freq 3000:3200"


def make_inputs(size):
    """In a folder of this name."""

    def pick(*choices):
        return choices[SIZES.index(size)]

    random = np.random.default_rng(0)
    rows = random.normal(size=(pick(1000, 10**6, 10**7), 3)).round(5)
    write("rows.h5", a=rows[:, 0], b=rows[:, 1], c=rows[:, 2])
    write("signal.h5", s=random.normal(size=pick(20_000, 700_000, 7_000_000)).astype("f4"))
    x = random.uniform(size=(pick(100, 700, 7000), 4))
    write_table("fit.csv", a=x[:, 0], b=x[:, 1], c=x[:, 2], y=np.sin(5 * x[:, 0]) * x[:, 1] + 0.1 * x[:, 3])
    camera = "irforward -q --emissivity 0.9 --psf gaussian:1.3 --noise 0.05"
    problem = f"{BURGERS}; t in [0, 10]; u = exp(-x^2) at t = 0"
    Path("burgers.pde").write_text(problem)
    shell(
        f"set -e; field-synth -q --size {pick('150x110', '630x470', '2000x1500')} | tee scene.h5 | {camera} -o frame.h5;"
        f"field-synth -q --size 630x470 --count {pick(2, 85, 850)} | {camera} -o stack.h5;"
        "field-convert -q stack.h5 -o stack.tif; field-convert -q rows.h5 -o rows.csv;"
        f"arrayforward -q --source x=0.2,z=1 --source y=0.2,z=1 --noise 60 --duration {pick(0.2, 3, 30)} -o run.h5;"
        f"beamform -q run.h5 {MAP} -o map.h5; gp-fit -q fit.csv --kernel se -o gp.h5;"
        f"pde-solve -q -f burgers.pde --grid t=0:10:{pick(1, 0.1, 0.01)} |"
        "field-convert -q --noise 1% --sample 60 --sample-by t -o snapshots.csv;"
        f"field-synth -q --kind pairs --size 90x45 --count {pick(200, 5000, 50000)} -o pairs.h5;"
        "lista-train -q --matrix pairs.h5:H --structure steps --iterations 200 -o lista.h5 || test $? = 3;"
        "pinn-train -q -f burgers.pde --tolerance 1e-2 -o pinn.h5;"
        f"field-synth -q --size 48x48 --count {pick(30, 300, 3000)} | tee truth.h5 | {camera} -o seen.h5;"
        "net-train -q seen.h5 --truth truth.h5 --iterations 20 -o net.h5 || test $? = 3"
    )


# (tool and input, options)
JOBS = [
    ("field-info stack.h5", "--format h5"),
    ("field-convert stack.h5", "--format tif"),
    ("field-convert stack.tif", ""),
    ("field-convert stack.h5", "--slice x=::2 --noise 1"),
    ("field-convert rows.csv", ""),
    ("field-convert rows.h5", "--format csv"),
    ("field-compare stack.h5", "stack.tif --format h5"),
    ("field-peaks frame.h5", ""),
    ("field-plot frame.h5", "--format png"),
    ("field-plot signal.h5", "--format png"),
    ("irforward scene.h5", "--psf gaussian:1.3 --noise 0.05"),
    ("irinvert frame.h5", ""),
    ("irinvert stack.h5", ""),
    *(("deconv-ista frame.h5", f"--prior {prior}") for prior in ("hessian", "tv", "wavelet")),
    ("deconv-ista map.h5", ""),
    ("deconv-ista pairs.h5:g", "--matrix pairs.h5:H"),
    ("deconv-bayes frame.h5", ""),
    *(("deconv-bayes frame.h5", f"--method {method} --samples 20") for method in ("perturbation", "gibbs")),
    ("deconv-bayes pairs.h5:g", "--matrix pairs.h5:H"),
    *(
        ("beamform run.h5", f"{MAP} --method {method}")
        for method in ("delay-and-sum", "functional", "capon", "clean-sc", "damas", "cmf")
    ),
    ("beamform run.h5", "--listen x=0.2,z=1"),
    *(
        ("vib-spectrum signal.h5", f"--rate 20000 --kind {kind}")
        for kind in ("density", "bands", "spectrogram", "scalogram", "wavelet-bands", "envelope", "statistics")
    ),
    ("vib-spectrum run.h5", ""),
    ("gp-fit fit.csv", ""),
    ("gp-predict rows.h5", "--model gp.h5"),
    ("hpm-identify snapshots.csv", "-e 'u_t + a*u*u_x = b*u_xx'"),
    ("ngp-step snapshots.csv", "-f burgers.pde"),
    ("net-apply pairs.h5:g", "--model lista.h5"),
    ("net-apply frame.h5", "--model net.h5"),
    ("net-apply snapshots.csv", "--model pinn.h5"),
    ("net-train seen.h5", "--truth truth.h5 --iterations 20"),
]

# The tools without an input: (command, its sizes)
MAKERS = [
    ("field-synth --size {}", ("150x110", "630x470", "2000x1500")),
    ("arrayforward --source x=0.2,z=1 --noise 60 --duration {}", (0.2, 3, 30)),
    ("pde-solve -f small/burgers.pde --grid t=0:10:{}", (1, 0.01, 0.001)),
]


def seconds(command):
    command = f"{command} -q -o out || test $? = 3"
    first = best_time(lambda: shell(command), 0)[0]
    return first if first > 0.5 else best_time(lambda: shell(command), 2)[0]


for size in SIZES:
    Path(size).mkdir(exist_ok=True)
    os.chdir(size)
    if not Path("net.h5").exists():
        make_inputs(size)
    os.chdir("..")

print(f"{'seconds':58}  small   usual   large  its MB | usual: from a pipe, on one thread")
for start, options in JOBS:
    command = f"{start} {options}"
    if os.environ.get("JOBS", "") not in command:
        continue
    tool, source = start.split()
    path, colon, name = source.partition(":")
    # Ten times the rows and ten times the model would be a hundred times the work.
    large = command.replace("gp.h5", "../small/gp.h5")
    times = [seconds(f"cd small; {command}"), seconds(f"cd usual; {large}")]
    slowest, megabytes = best_time(lambda large=large: peak_megabytes(f"{large} -q -o out", "large"), 0)
    piped = seconds(f"cd usual; cat {path} | {large.replace(source, '-' + colon + name, 1)}")
    alone = seconds(f"cd usual; {large} --threads 1")
    print(
        f"{command.replace(MAP + ' ', '')[:58]:58} {times[0]:6.3f} {times[1]:7.3f} {slowest:7.2f} {megabytes:7.0f} |"
        f" {piped:7.3f} {alone:7.3f}",
        flush=True,
    )
for command, sizes in MAKERS:
    if os.environ.get("JOBS", "") in command:
        print(f"{command:58}", *(f"{seconds(command.format(size)):6.3f} " for size in sizes), flush=True)
for path in ("large/stack.h5", "large/rows.csv"):
    print(
        f"copying {path}, {os.path.getsize(path) / 1e6:.0f} MB: {best_time(lambda p=path: shell(f'dd if={p} of=large/out bs=4M'), 1)[0]:.2f} s"
    )
