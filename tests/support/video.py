"""Video with every kind of framing fault, and what a core should make of it."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from sonoflow.board.registers import Register
from sonoflow.board.strength import FULL
from sonoflow.hw.emit.shell import in_video_order
from sonoflow.hw.sim.simulation import expected_output


@dataclass(frozen=True)
class VideoFrame:
    name: str
    size: tuple[int, int]  # for ACTIVE_SIZE
    strength: int
    lines: list[bytes]
    output: np.ndarray
    faulty: bool


def random_image(width, height, channels=1, seed=0):
    """No pixel is black, so that none can pass for padding."""
    pixels = np.random.default_rng(seed).integers(1, 256, (height, width, channels), np.uint8)
    return pixels[..., 0] if channels == 1 else pixels


def images(built, count):
    return [random_image(*built.core.input_size, built.core.geometry.channels_in, n) for n in range(count)]


def drain(core, cycles):
    """Runs for this long with the sink ready, and returns the bytes of each frame that began."""
    frames, end = [], core.run(0, accept=0).cycle + cycles
    while (received := core.run(cycles // 100, accept=10**6)).cycle < end or received.data:
        if received.starts_frame:
            frames.append(b"")
        if received.data:
            frames[-1] += received.data
    return frames


def as_sizes_change(core, simulation, frames):
    """All that comes out, when each frame follows the one before at once, with a size of its own."""
    output, first = b"", core.read(Register.FRAMES_IN)

    def run_until(register, count):
        nonlocal output
        while core.read(register) < count:
            received = core.run(50, accept=10**6)
            assert received.quiet_cycles < 20_000, "The core is stuck."
            output += received.data

    for count, frame in enumerate(frames, first + 1):
        simulation.set_size(frame)
        simulation.send(frame)
        run_until(Register.FRAMES_IN, count)
    run_until(Register.FRAMES_OUT, first + len(frames))
    return output


def from_a_beamformer(core, simulation, frames, periods):
    """All that comes out for a source that cannot wait. Each frame has its own period, with 10% blanking."""
    output, due = b"", core.run(0, accept=0).cycle
    core.ignore_ready()
    for frame, period in [*zip(frames, periods, strict=True), (None, max(periods))]:
        if frame is not None:
            simulation.set_size(frame)
            core.pace(cycles=period, packets=ceil(1.1 * len(frame)))
            simulation.send(frame)
        due += period
        while (left := due - core.run(0, accept=0).cycle) > 0:
            output += core.run(left, accept=10**6).data
    return output


def troubled_video(graph, core):
    """Each frame differs from the one before in size or strength. No fault is in a frame's first line."""
    (width, height), beat = core.input_size, core.shell.pixels_per_beat
    narrow, low = width // 2 // beat * beat, height - 2
    plans = [  # a name, the size, and the length of each line that is sent
        ("short lines", (width, height), [width, beat] + [width] * (height - 3) + [width - beat]),
        ("smaller", (narrow, low), [narrow] * low),
        ("long lines", (narrow, height), [narrow, width + beat] + [narrow] * (height - 3) + [narrow + beat]),
        ("short frame", (width, height), [width] * 2),
        ("one beat", (beat, 1), [beat]),
        ("long frame", (width, low), [width] * (height + 1)),
        ("broken off", (width, low), [width] * 3 + [narrow]),
        ("whole", (width, height), [width] * height),
    ]
    strengths = [100, 0, 255, FULL, 1, 37, 200, FULL] if core.geometry.blends else [FULL] * len(plans)
    for seed, ((name, size, lengths), strength) in enumerate(zip(plans, strengths, strict=True)):
        source = random_image(max(width, *lengths), height + 1, core.geometry.channels_in, seed)
        lines = [in_video_order(source)[row, :length] for row, length in enumerate(lengths)]
        seen = np.zeros_like(source)
        for row, length in enumerate(lengths):
            seen[row, :length] = source[row, :length]
        output = in_video_order(expected_output(graph, seen[: size[1], : size[0]], strength))
        faulty = lengths != [size[0]] * size[1]
        yield VideoFrame(name, size, strength, [line.tobytes() for line in lines], output, faulty)
