"""Compiles the C driver, and calls it with its register accesses going to a simulated core."""

import ctypes
import re
import subprocess
from ctypes import CFUNCTYPE, POINTER, Structure, byref, c_bool, c_char_p, c_size_t, c_uint32, c_void_p

from sonoflow.hw.tools import verilator

STRICT = "-std=c99 -O2 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wcast-qual -Wcast-align=strict -Werror"
Read, Write = CFUNCTYPE(c_uint32, c_void_p, c_uint32), CFUNCTYPE(None, c_void_p, c_uint32, c_uint32)


def compile_c(ip, *arguments):
    """With the compiler that comes with Verilator."""
    (compiler,) = verilator().path.parent.glob("*-linux-gnu-gcc")
    command = [compiler, *STRICT.split(), "-I", "drivers", *arguments]
    result = subprocess.run(command, cwd=ip, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


class Bus(Structure):
    _fields_ = (("read", Read), ("write", Write), ("context", c_void_p))


class Core(Structure):
    _fields_ = (
        ("bus", Bus),
        ("build_id", c_uint32),
        ("features", c_uint32),
        ("input", c_uint32 * 2),
        ("output", c_uint32 * 2),
        ("patience_cycles", c_uint32),
        ("pixel_bits", c_uint32),
    )


class Status(Structure):
    _fields_ = (
        *((name, c_uint32) for name in ("frames_in", "frames_out", "frame_cycles", "strength")),
        ("size", c_uint32 * 2),
        ("preset_crc", c_uint32),
        ("enhancing", c_bool),
        ("framing_error", c_bool),
    )


class CDriver:
    """A result comes back as its name in sonoflow.h, without the prefix."""

    def __init__(self, ip):
        compile_c(ip, "drivers/sonoflow.c", "-shared", "-fPIC", "-o", "driver.so")
        self.ip, self.library, self.core = ip, ctypes.CDLL(str(ip / "driver.so")), Core()
        for name in ("explain", "preset_name", "preset_note"):
            getattr(self.library, f"sonoflow_{name}").restype = c_char_p
        self.library.sonoflow_open.argtypes = POINTER(Core), c_size_t
        enumeration = re.search(r"enum \{(.*?)\}", (ip / "drivers/sonoflow.h").read_text(), re.DOTALL)[1]
        self.results = re.findall(r"SONOFLOW_(\w+)", enumeration)

    def call(self, name, *arguments):
        return self.results[getattr(self.library, f"sonoflow_{name}")(byref(self.core), *arguments)]

    def connect(self, registers):
        """To anything with `read(offset)` and `write(offset, value)`."""
        self._bus = Bus(
            Read(lambda _, offset: registers.read(offset)),
            Write(lambda _, offset, value: registers.write(offset, value)),
        )
        return self.call("open_bus", byref(self._bus))

    def check(self, file):
        return self.call("check_preset", file, c_size_t(len(file)))

    def load(self, file):
        return self.call("load_preset", file, c_size_t(len(file)))

    def status(self):
        self.library.sonoflow_get_status(byref(self.core), byref(status := Status()))
        return status
