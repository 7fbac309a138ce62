"""The core as a Vivado IP, with an example and a C driver."""

from sonoflow.hw.backends.ip.package import write_ip

__all__ = ["write_ip"]
