"""An estimate of the core's power from its counted cells, fitted to Vivado's reports in public projects."""

from sonoflow.hw.backends.power.estimate import PowerEstimate, estimate_power

__all__ = ["PowerEstimate", "estimate_power"]
