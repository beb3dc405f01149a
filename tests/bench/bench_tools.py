"""Time and memory of jobs that have no peer here."""

from timing import peak_megabytes, product_time, shell

JOBS = {
    "start-up: field-info on a small file (target 0.025 s)": "field-info tiny.h5",
    "irinvert, 640 x 512": "irinvert frame.h5 -o out.h5",
    "deconv-ista with its defaults, 640 x 512": "deconv-ista frame.h5 -o out.h5",
    "field-plot, 640 x 512": "field-plot frame.h5 -o out.png",
    "irinvert, 200 such frames": "irinvert stack.h5 -o out.h5",
    "field-convert, those frames to TIFF": "field-convert stack.h5 -o out.tif",
    "field-convert, a million rows of CSV to HDF5": "field-convert rows.csv -o out.h5",
    "arrayforward, 3 sources, 64 microphones, 10 s": "arrayforward --source z=1 --source z=2 --source z=3 --duration 10 -o out.h5",
    "pde-solve, Burgers": "pde-solve -e 'u_t + u*u_x = 0.1*u_xx; x in [-8, 8] periodic; t in [0, 10]; u = exp(-x^2) at t = 0' -o out.h5",
}

shell("field-synth --size 16x16 -o tiny.h5; field-synth --size 1000x1000 | field-convert --table -o rows.csv")
shell("field-synth --size 640x512 | irforward --psf gaussian:1.5 --noise 0.05 -o frame.h5")
shell("field-synth --size 640x512 --count 200 | irforward -o stack.h5")
for job, command in JOBS.items():
    print(f"{job:55} {product_time(command):7.3f} s {peak_megabytes(command):5.0f} MB", flush=True)
