"""What every block must do."""

import tempfile
from pathlib import Path

import numpy as np
from support.block_bench.cases import FRAMES, from_beats
from support.block_bench.rig import FAMILY, Rig, verilate, write_sources
from support.block_bench.traffic import BACK_PRESSURE, FULL_SPEED, PACED, TRAFFIC, play


class Bench:
    def __init__(self, cases, folder):
        """Builds and runs all the cases, which are keyed by their tests' names."""
        rig = Rig(list(cases.values()), folder)
        self._records = {traffic: dict(zip(cases, play(rig, traffic), strict=True)) for traffic in TRAFFIC}

    def check(self, case, reference):
        """`reference` computes a frame without the operator's help, from arrays of (row, column, channel)."""
        expected = case.computed_by(case.op)
        np.testing.assert_array_equal(
            expected, case.results(reference), "compute() differs from the reference"
        )
        for traffic in TRAFFIC:
            wanted = case.computed_by(case.loaded) if traffic.loads else expected
            _check_values(case, self._records[traffic][case.name], wanted, traffic.name)
        if case.retrained:
            read_back = case.op.with_preset_words(case.loaded.preset_words())
            np.testing.assert_array_equal(case.computed_by(read_back), case.computed_by(case.retrained))
            assert (case.computed_by(read_back) != expected).any()
        if (
            case.op.varying_rasters
        ):  # the schedule is of the full size, and whole cores check the rate at others
            return
        _check_cycles(case.op, self._records[FULL_SPEED][case.name])
        for traffic in PACED if case.scheduled else ():
            _check_schedule(case, self._records[traffic][case.name], traffic)

    def most_held(self, case):
        """The most beats that had gone in and not yet come out, under back-pressure."""
        record = self._records[BACK_PRESSURE][case.name]
        taken, given = record.taken[0], record.given[0]
        return (np.arange(1, len(taken) + 1) - np.searchsorted(given, taken, side="right")).max()


def _check_values(case, record, expected, when):
    assert [len(times) for times in record.taken] == [len(feed.beats) for feed in case.feeds], f"stuck {when}"
    assert not record.withdrew, f"a beat was withdrawn or changed {when}"
    for beats in record.beats:
        values = from_beats(beats, case.op.output_lanes, case.op.output)
        assert values.size == expected.size, f"beats are missing or left over {when}"
        np.testing.assert_array_equal(values.reshape(expected.shape), expected, f"wrong values {when}")


def _check_cycles(op, record):
    """The solver believes `cycles`: too few would miss the rate, and too many would waste hardware."""
    frame_ends = record.given[0].reshape(FRAMES, -1)[:, -1]
    period = frame_ends[-2] - frame_ends[-3]  # of a frame that has neighbours on both sides
    assert 0.9 * op.cycles <= period <= op.cycles, f"a frame takes {period} cycles, not {op.cycles}"


def _check_schedule(case, record, traffic):
    """The FIFOs are sized on the word of `visit`, that no pixel passes later than it says."""
    period = traffic.slowness * case.op.cycles
    visit = case.op.visit(case.arrivals(period), period)
    promises = [*visit.taken, *[visit.given] * len(record.given)]
    for promised, times in zip(promises, record.taken[: len(visit.taken)] + record.given, strict=True):
        last_beats = (np.arange(1, FRAMES * len(promised) + 1) * len(times) - 1) // (FRAMES * len(promised))
        lateness = times[last_beats].reshape(FRAMES, -1) - promised - period * np.arange(FRAMES)[:, None]
        assert lateness.max() <= 0, f"{traffic.name}, a pixel is {lateness.max():.0f} cycles behind its visit"


def complaints(op, **changes):
    """The errors with which the operator's own module stops elaboration, once some parameters are changed."""
    parameters = op.parameters() | op.build_parameters(FAMILY) | changes
    settings = ", ".join(f".{name}({value})" for name, value in parameters.items())
    with tempfile.TemporaryDirectory() as scratch:
        _, files = write_sources([op], Path(scratch))
        Path(scratch, "top.sv").write_text(f"module top; {op.module} #({settings}) block (); endmodule\n")
        result = verilate(["--lint-only", "--top-module", "top", *files, "top.sv"], scratch)
    own = [line for line in result.stderr.splitlines() if "USERERROR" in line and f"{op.module}.sv" in line]
    return "\n".join(own)
