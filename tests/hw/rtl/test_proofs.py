"""Formal proofs for small instances of the blocks. Each is tried on a broken block too, and must fail."""

from dataclasses import replace

import pytest
from support.rtl_checks.blocks import BLOCKS, FILES, Block
from support.rtl_checks.formal import handshake, holds, ignoring_ready, streams, with_port

GIVERS = [block for block in BLOCKS if streams(FILES[block.module].read_text(), "output")]
GIVERS = [block for block in GIVERS if block.name != "shell"]  # which only wires the others together


def broken(source, right, wrong):
    assert source.count(right) == 1, "The block has changed. Break it in another way."
    return source.replace(right, wrong)


@pytest.mark.parametrize("block", GIVERS, ids=str)
def test_a_stalled_output_keeps_its_valid_and_its_data(block, all_sources, tmp_path):
    source = FILES[block.module].read_text()
    properties = handshake(source, inputs_hold=block.passes_through)
    assert holds(block, source, properties, all_sources, tmp_path)
    for stream in streams(source, "output"):
        watching = properties.replace(stream.ready, "sink_ready")
        assert not holds(block, ignoring_ready(source, stream), watching, all_sources, tmp_path), stream


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("add", "if (advance) for", "for"),  # the valid holds, and the data does not
        ("fork", "else if (ivld) taken <= taken | ordy", "else if (ivld) taken <= ~taken"),
        ("queue", "if (advance) odat", "if (advance || push) odat"),
    ],
)
def test_the_proof_finds_a_subtler_fault(name, right, wrong, all_sources, tmp_path):
    block = next(block for block in BLOCKS if block.name == name)
    source = broken(FILES[block.module].read_text(), right, wrong)
    assert not holds(
        block, source, handshake(source, inputs_hold=block.passes_through), all_sources, tmp_path
    )


KEEPS = "keeps_every_beat #(.WIDTH(WIDTH), .CAPACITY(DEPTH + 4), .PATIENCE(4)) order (.push({}), .*);"
OF_THE_QUEUE = KEEPS.format("push") + "pushes_in_time #(LATE_PUSHES) writer (.*);"
OF_THE_FIFO = KEEPS.format("ivld && irdy")
QUEUE, FIFO = Block("queue", "WIDTH=1 DEPTH=4"), Block("fifo", "WIDTH=1 DEPTH=5 IN_BRAM=0")


def keeps_every_beat(block, source, all_sources, folder):
    properties = OF_THE_QUEUE if block.name == "queue" else OF_THE_FIFO
    return holds(block, with_port(source, "input logic pick"), properties, all_sources, folder)


@pytest.mark.parametrize(
    "block", [QUEUE, replace(QUEUE, parameters="WIDTH=1 DEPTH=4 LATE_PUSHES=1"), FIFO], ids=str
)
def test_a_queue_neither_loses_nor_repeats_a_beat(block, all_sources, tmp_path):
    assert keeps_every_beat(block, FILES[block.module].read_text(), all_sources, tmp_path)


@pytest.mark.parametrize(
    ("block", "right", "wrong"),
    [
        (QUEUE, "LATE_PUSHES - 2", "LATE_PUSHES - 1"),  # it overflows
        (QUEUE, "if (advance && any_stored) read", "if (ordy && any_stored) read"),  # it repeats
        (QUEUE, "any_stored = written != read", "any_stored = stored > 1"),  # it keeps the last beat
        (FIFO, ".ivld,", ".ivld(ivld && !ordy),"),  # it drops a beat
    ],
    ids=["overflow", "repeat", "stuck", "drop"],
)
def test_that_proof_fails_for_a_broken_queue(block, right, wrong, all_sources, tmp_path):
    source = broken(FILES[block.module].read_text(), right, wrong)
    assert not keeps_every_beat(block, source, all_sources, tmp_path)
