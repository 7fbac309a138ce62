"""The ways in which a block's neighbours may treat it, and a record of what it did."""

from dataclasses import dataclass

import numpy as np
from support.block_bench.cases import FRAMES

RESET_CYCLES = 4
LOADING_CYCLES = 16  # for the last word to reach its memory
QUIET_CYCLES = 200  # with nothing moving, a block has finished or is stuck
SPELL = 48  # cycles for which a port keeps its mood


@dataclass(frozen=True)
class Traffic:
    """In each spell, a port draws its chance of being willing in a cycle from `offers` or `accepts`."""

    name: str
    offers: tuple = (1,)
    accepts: tuple = (1,)
    slowness: float = 0  # if set, pixels arrive evenly over this many times the block's own cycles
    waits_for_valid: bool = False  # which a sink may do, so a block must not wait for ready
    interrupted: bool = False  # by a reset in the second frame, after which all starts again
    loads: bool = False  # a preset first, with no reset after it


MOODS = (0.03, 0.3, 0.7, 1)
FULL_SPEED = Traffic("at full speed")
PACED = (Traffic("paced at its own rate", slowness=1), Traffic("paced slowly", slowness=2.5))
BACK_PRESSURE = Traffic("under back-pressure", accepts=(0.03, 0.3, 0.5), waits_for_valid=True)
TRAFFIC = (
    FULL_SPEED,
    *PACED,
    Traffic("with idle inputs", offers=MOODS),
    BACK_PRESSURE,
    Traffic("with idles and back-pressure", MOODS, MOODS),
    Traffic("after a reset in mid-stream", (0.7, 1), (0.3, 0.7), interrupted=True),
    Traffic("after a preset is loaded", loads=True),  # the last, as a reset does not undo it
)


@dataclass(frozen=True)
class Record:
    """Of one case, with an entry for each of its ports."""

    taken: list  # the cycle in which each beat went in
    given: list  # and came out
    beats: list
    withdrew: bool  # an output changed a beat that it had offered, before it was taken


def play(rig, traffic):
    """Returns a record for each case."""
    rng = np.random.default_rng(TRAFFIC.index(traffic))
    _reset(rig)
    if traffic.interrupted:
        _run(rig, traffic, rng, share=rng.uniform(1, 2, len(rig.cases)) / FRAMES)
        _reset(rig)
    if traffic.loads:
        _load(rig, rng)
    takes, gives, withdrew = _run(rig, traffic, rng, share=np.ones(len(rig.cases)))
    sources, taken = map(np.concatenate, zip(*takes, strict=True))
    sinks, given, beats = map(np.concatenate, zip(*gives, strict=True))
    records = []
    for case in range(len(rig.cases)):
        ins, outs = np.flatnonzero(rig.case_of_source == case), np.flatnonzero(rig.case_of_sink == case)
        records.append(
            Record(
                [taken[sources == port] for port in ins],
                [given[sinks == port] for port in outs],
                [beats[sinks == port] for port in outs],
                withdrew[outs].any(),
            )
        )
    return records


def _reset(rig):
    rig.source_valid[:], rig.sink_ready[:] = False, False
    for level in (True, False):  # each node has the reset a cycle late
        rig.rst[:] = level
        _idle(rig, RESET_CYCLES)


def _idle(rig, cycles):
    for _ in range(cycles):
        rig.settle()
        rig.tick()


def _load(rig, rng):
    """First comes a load of wrong words that breaks off within each node in turn."""
    presets = [case.loaded.preset_words() for case in rig.cases if case.retrained]
    starts = np.cumsum([0, *map(len, presets)])
    broken = [
        (start + n, ~0)
        for start, words in zip(starts[:-1], presets, strict=True)
        for n in range(min(len(words) - 1, 5))
    ]
    for address, word in [*broken, *enumerate(word for words in presets for word in words)]:
        for valid in [False] * (rng.random() < 0.3) + [True]:
            rig.load[:] = valid, address, int(word if valid else ~word) % 2**32
            _idle(rig, 1)
    rig.load[0] = False
    _idle(rig, LOADING_CYCLES)


def _earliest(rig, traffic):
    """The cycle from which each beat may be offered."""
    times = []
    for feed, case in zip(rig.feeds, rig.case_of_source, strict=True):
        pixel = (np.arange(1, len(feed.beats) + 1) * FRAMES * feed.pixels - 1) // len(feed.beats)  # its last
        times.append(pixel * traffic.slowness * rig.cases[case].op.cycles // feed.pixels)
    return np.concatenate([*times, [np.inf]])


def _run(rig, traffic, rng, *, share):
    """Sends that share of each case's beats. One whose share is not all is then frozen, beats and all."""
    lengths = np.array([len(feed.beats) for feed in rig.feeds])
    position = np.cumsum(lengths) - lengths
    end = position + np.ceil(lengths * share[rig.case_of_source])
    rows = [np.pad(feed.beats, ((0, 0), (0, rig.beat_bytes - feed.beats.shape[1]))) for feed in rig.feeds]
    beats, earliest = np.concatenate([*rows, rows[0][:1]]), _earliest(rig, traffic)
    most_beats = np.array([FRAMES * case.op.output.size // case.op.output_lanes + 1 for case in rig.cases])
    room = most_beats[rig.case_of_sink]  # so that a block that never stops cannot hang the test
    takes, gives = [], []
    waiting, withdrew, offered = np.zeros(len(room), bool), np.zeros(len(room), bool), rig.sink_data[:0]
    cycle = last_move = 0
    while cycle < max(last_move, earliest[:-1].max()) + QUIET_CYCLES:
        if cycle % SPELL == 0:
            offers = rng.random((SPELL, len(end))) < rng.choice(traffic.offers, len(end))
            accepts = rng.random((SPELL, len(room))) < rng.choice(traffic.accepts, len(room))
            frozen = (share < 1) & (np.bincount(rig.case_of_source, position < end) == 0)
        eager = offers[cycle % SPELL] | (
            cycle > last_move + SPELL
        )  # so that a long quiet is the block's doing
        rig.source_valid |= eager & (position < end) & (earliest[position] <= cycle)
        rig.source_data[:] = beats[np.where(rig.source_valid, position, cycle % len(beats))]
        willing = (
            (accepts[cycle % SPELL] | (cycle > last_move + SPELL)) & (room > 0) & ~frozen[rig.case_of_sink]
        )
        rig.sink_ready[:] = willing & waiting if traffic.waits_for_valid else willing
        rig.settle()

        withdrew[waiting] |= ~rig.sink_valid[waiting] | (rig.sink_data[waiting] != offered).any(axis=1)
        waiting = rig.sink_valid & ~rig.sink_ready
        offered = rig.sink_data[waiting]
        taking = np.flatnonzero(rig.source_valid & rig.source_ready)
        giving = np.flatnonzero(rig.sink_valid & rig.sink_ready)
        takes.append((taking, np.full(len(taking), cycle)))
        gives.append((giving, np.full(len(giving), cycle), rig.sink_data[giving]))
        assert rig.tick() == 0, "An assertion in the RTL failed. Its message is in the captured output."

        position[taking] += 1
        room[giving] -= 1
        rig.source_valid[taking] = False
        last_move = cycle if len(taking) or len(giving) else last_move
        cycle += 1
    return takes, gives, withdrew
