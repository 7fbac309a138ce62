"""The schedule's arithmetic against plain loops, and its FIFOs against lengths worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from sonoflow.hw.ops.core.graph import INPUT, Graph, Node
from sonoflow.hw.ops.core.tensor import Tensor
from sonoflow.hw.ops.core.timeline import PIPELINE_CYCLES, SPARE_PIXELS, backlog, spaced_out
from sonoflow.hw.ops.elementwise.add import Add
from sonoflow.hw.ops.matrix.matrix import Matrix
from sonoflow.hw.ops.stream.fifo import Fifo
from sonoflow.hw.ops.window.depth_to_space import DepthToSpace
from sonoflow.hw.ops.window.window import Window, WindowShape
from sonoflow.hw.plan.buffers import insert_buffers
from sonoflow.hw.plan.bus import Bus
from sonoflow.hw.plan.forks import insert_forks
from sonoflow.hw.plan.schedule import make_schedule

IMAGE = Tensor(12, 200, 1)
BUS = Bus(1, 1)
SLOW = 1000  # cycles a pixel, at which no pipeline's latency comes to a whole pixel


def random_times(rng, period):
    return np.sort(rng.integers(0, period, 20)).astype(float)


def repeated(times, period, frames=8):
    return np.concatenate([times + frame * period for frame in range(frames)])


@pytest.mark.parametrize("seed", range(10))
def test_spacing_out_is_a_queue_in_its_steady_state(seed):
    ready, served = random_times(np.random.default_rng(seed), 100), [-np.inf]
    for time in repeated(ready, 100):
        served.append(max(time, served[-1] + 4.5))
    np.testing.assert_allclose(spaced_out(ready, 4.5, 100) + 700, served[-20:])


@pytest.mark.parametrize("seed", range(10))
def test_the_backlog_is_the_longest_that_the_queue_gets(seed):
    rng = np.random.default_rng(seed)
    arrivals = random_times(rng, 100)
    departures = np.maximum(arrivals, random_times(rng, 100)) + rng.integers(250)  # frames later, at times
    came, left = repeated(arrivals, 100), repeated(departures, 100)
    assert backlog(arrivals, departures, 100) == max((came <= now).sum() - (left < now).sum() for now in came)


def matrix(source, channels, name, stream, **folding):
    weights = np.ones((source.channels, channels), np.float32)
    result = replace(source, channels=channels)
    op = Matrix(inputs=(source,), output=result, weights=weights, weight_bits=2, narrow=True, **folding)
    return Node(op, (stream,), (name,), name)


def convolution(kernel, channels=1):
    shape, windows = WindowShape((kernel,) * 2, pads=(kernel // 2,) * 4), replace(IMAGE, channels=kernel**2)
    lines = Node(Window(inputs=(IMAGE,), output=windows, shape=shape), (INPUT,), ("windows",), "windows")
    return [lines, matrix(windows, channels, "filtered", "windows")]


def total(tensor, *streams):
    return Node(Add(inputs=(tensor, tensor), output=tensor), streams, ("sum",), "sum")


def forked(*nodes):
    return insert_forks(Graph(()).with_nodes(nodes))


def waiting_at(graph, cycles_a_pixel=SLOW, bus=BUS):
    """The pixels that wait at each input of each layer's node."""
    waiting = make_schedule(graph, bus, cycles_a_pixel * IMAGE.pixels).waiting
    return {node.layer: [waiting[name] for name in node.inputs] for node in graph.nodes}


def is_about(pixels, least):
    """Too few would stall the core or deadlock it, and too many would waste its memory."""
    return least + SPARE_PIXELS <= pixels <= least + SPARE_PIXELS + 6


def test_nothing_waits_between_blocks_that_keep_pace():
    graph = forked(matrix(IMAGE, 1, "first", INPUT), matrix(IMAGE, 1, "second", "first"))
    assert waiting_at(graph) == {"first": [0], "second": [0]}


@pytest.mark.parametrize("kernel", [3, 5])
def test_a_skip_waits_for_the_rows_below(kernel):
    waiting = waiting_at(forked(*convolution(kernel), total(IMAGE, INPUT, "filtered")))
    skip, branch = waiting["sum"]
    assert is_about(skip, kernel // 2 * (IMAGE.width + 1)) and is_about(branch, 0)
    assert is_about(waiting["windows"][0], (kernel - 1) * (IMAGE.width + 1))


def test_a_fast_skip_also_waits_for_the_branchs_registers():
    nodes = [matrix(IMAGE, 1, f"layer{n + 1}", f"layer{n}" if n else INPUT) for n in range(4)]
    skip, branch = waiting_at(forked(*nodes, total(IMAGE, INPUT, "layer4")), cycles_a_pixel=1)["sum"]
    # The four blocks may be as slow as their visits say while the skip is early, or all be early together.
    assert skip >= 5 * PIPELINE_CYCLES and branch >= 4 * PIPELINE_CYCLES


def test_a_short_branch_waits_where_it_is_narrowest():
    wide = replace(IMAGE, channels=8)
    graph = forked(*convolution(3, 8), matrix(IMAGE, 8, "widened", INPUT), total(wide, "widened", "filtered"))
    waiting = waiting_at(graph)
    assert is_about(waiting["widened"][0], IMAGE.width + 1) and is_about(waiting["sum"][0], 0)


def test_a_pixel_waits_for_those_that_share_its_beat():
    graph = forked(
        matrix(IMAGE, 1, "first", INPUT),
        matrix(IMAGE, 1, "second", "first", pixels=8),
        total(IMAGE, "first", "second"),
    )
    assert is_about(waiting_at(graph)["sum"][0], 7)


def test_a_row_of_blocks_waits_for_the_row_above_it():
    source = replace(IMAGE, channels=4)
    spreader = DepthToSpace(inputs=(source,), output=Tensor(24, 400, 1), block=(2, 2))
    period = SLOW * IMAGE.pixels
    upper, lower = spreader.visit([np.arange(IMAGE.pixels) * SLOW], period).queues
    # Rows leave twice as fast as they fill, so the upper one starts half full and the lower one full.
    assert upper == pytest.approx(200, abs=4) and lower == pytest.approx(400, abs=4)


def test_the_memories_are_as_long_as_the_schedule_says():
    colour = replace(IMAGE, channels=3)
    nodes = [matrix(IMAGE, 3, "coloured", INPUT), matrix(colour, 3, "mixed", "coloured")]
    graph = forked(*convolution(5, 3), *nodes, total(colour, "mixed", "filtered"))
    waiting, ops = (
        waiting_at(graph),
        [node.op for node in insert_buffers(graph, BUS, SLOW * IMAGE.pixels).nodes],
    )
    assert max(op.depth for op in ops if isinstance(op, Fifo)) == waiting["coloured"][0] > 2 * IMAGE.width
    assert [op.ring.depth for op in ops if isinstance(op, Window)] == [832]  # for four rows of 200
