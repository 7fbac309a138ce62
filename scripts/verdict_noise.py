"""Prints how far each figure of the verdict moves between draws of speckle, for the shipped models named.

    python scripts/verdict_noise.py ssc-unet ssc-unet-small

The `noise` beside each limit in model/evaluation/ is about the largest of these deviations.
"""

import sys

import numpy as np

from sonoflow.cli.api import open_enhancer
from sonoflow.model.evaluation.harm import measure_harm
from sonoflow.model.evaluation.limits import checks_of
from sonoflow.model.evaluation.targets import measure_targets

DRAWS = 8

for name in sys.argv[1:]:
    with open_enhancer(model=name, on="int") as enhance:
        draws = [
            checks_of(measure_targets(enhance, draw=draw).invention)
            + checks_of(measure_harm(enhance, draw=draw))
            for draw in range(DRAWS)
        ]
    for checks in zip(*draws, strict=True):
        first, values = checks[0], [check.value for check in checks]
        print(f"{name} {first.name}: {np.mean(values):.3f} ± {np.std(values, ddof=1):.3f}, {first.allowed}")
