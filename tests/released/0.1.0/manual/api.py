import numpy as np
from sonoflow.cli.api import build_accelerator, open_enhancer

report = build_accelerator("pynq-z2", model="rdc-gan", frame=(64, 48), fps=100, out="small", until="compile")
print(report["predicted"]["fps"], report["predicted"]["resources"])

with open_enhancer(build="small", on="int") as enhance:
    enlarged = enhance(np.full((100, 150), 90, np.uint8))
assert enlarged.shape == (400, 600)
