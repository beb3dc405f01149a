"""Fills the folder corpus with a first few inputs for each fuzzer."""

from pathlib import Path

import numpy as np
from references import flir_block, flir_jpeg

ROOT = Path(__file__).resolve().parents[2]
STORED = ROOT / "tests/stored"
CELSIUS = np.linspace(10, 40, 12).reshape(3, 4)

EQUATIONS = [
    "complex h; i*h_t + 0.5*h_xx + abs(h)^2*h = 0; x in [-5, 5] periodic; t in [0, 1]; h = 2*sech(x) at t = 0",
    "let r(a) = a*(1 - a); unknown g(u), k in [0, 1]; input f; u_t + g(u)*u_x = D(k*u_x, x) + r(u) + f",
    "u_xx + u_yy = -1; x in [-1, 1]; y in [-1, 1]; inside x^2 + y^2 < 1; u = 0 at edge",
    "field v; u_tt = -fraclap(u, alpha) + v # a note\nv_t = u; u_x = 0 at x = 1",
]
TABLES = [
    "Run 7,,\n# a note\nt (s),x [m],name\n0,1.5,a\n1,NA,'=b\n",
    '\ufeff"t";"u"\r\ns;K\r\n0,5;\u22122,25;\r\n1;#DIV/0!;\r\n',
    "Frame 1,1,2\n,3,4\nFrame 2,5,6\n,7,8\n",
    "2,2\n1 2\n3 4D1\n",
    '<MicArray><pos x="0" y="1" z="0"/></MicArray>',
]
OPTIONS = ["x=1:3:2,y=-1", "x=0:1:0.1,z=1", "se + rq(x,#2)*periodic(t)", 'equation = "u_t = 0"  # a\nsum', "1:2", ":5"]
OPTIONS += ["1e3", "20C", "50%", "1%", "16,16", "x=0,z=1,level=80,band=1:2", "x=0:1,y=:2", "x=1,y=2,z=3"]
OPTIONS += ["elements=8,ball=6,pitch=32,angle=15", "BPFO=3.2", "1=0.9,2=0.3", "3,10:12", "2K", "0,1=20,30"]
OPTIONS += ["x=-1:1,y=0:1", "third", "1024", "50%"]

SEEDS = {
    "equations": [*(path.read_bytes() for path in (ROOT / "share/problems").iterdir()), *map(str.encode, EQUATIONS)],
    "tables": [
        *(path.read_bytes() for path in [*STORED.glob("*.csv"), *STORED.glob("*.json")]),
        *map(str.encode, TABLES),
    ],
    "flir": [flir_jpeg(CELSIUS, visible=b"\xff\xd8\xff\xd9"), flir_block(CELSIUS, ">") + flir_block(CELSIUS, "<", 0.9)],
    "options": [bytes([kind]) + text.encode() for kind, text in enumerate(OPTIONS)],
    "models": [bytes([index]) for index, _ in enumerate(STORED.glob("*.h5"))],
}
for target, inputs in SEEDS.items():
    folder = Path("corpus", target)
    folder.mkdir(parents=True, exist_ok=True)
    for index, content in enumerate(inputs):
        (folder / f"seed-{index}").write_bytes(content)
