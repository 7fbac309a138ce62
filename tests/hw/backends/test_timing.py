"""The timing estimate, on netlists small enough to add up by hand."""

import json
from dataclasses import asdict, replace
from statistics import median

import pytest

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.backends.synthesis import Synthesis
from sonoflow.hw.backends.timing import calibration
from sonoflow.hw.backends.timing.delays import DELAYS, RULE_OF_THUMB

OUTPUTS = {"Q", "O", "CO", "P", "DOA", "DOB", "DOADO"}


def synthesis_of(*cells, family="zynq7", inputs=(), outputs=()):
    """Each cell is (node, kind, {port: net or nets})."""

    def described(kind, ports):
        return {
            "type": kind,
            "port_directions": {port: "output" if port in OUTPUTS else "input" for port in ports},
            "connections": {port: nets if isinstance(nets, list) else [nets] for port, nets in ports.items()},
        }

    top = {
        "ports": {
            "in": {"direction": "input", "bits": list(inputs)},
            "out": {"direction": "output", "bits": list(outputs)},
        },
        "cells": {f"$flatten\\{node}.${n}": described(*cell) for n, (node, *cell) in enumerate(cells)},
        "netnames": {"n000_a.count": {"hide_name": 0, "bits": [1, 2]}},
    }
    return Synthesis.of_netlist(json.dumps({"modules": {"sonoflow_accel": top}}), family)


def longest(*cells, **ports):
    return next(iter(synthesis_of(*cells, **ports).paths_by(RULE_OF_THUMB).values()))


A, B = "n000_a", "n001_b"
SOURCE = (A, "FDRE", {"Q": 1})
ACROSS_NODES = (
    SOURCE,
    (A, "LUT1", {"I0": 1, "O": 10}),
    (A, "CARRY4", {"S": [10, "0", "0", "0"], "CO": [11, 12, 13, 14]}),
    (A, "CARRY4", {"CI": 14, "O": [15, 16, 17, 18]}),
    (B, "LUT2", {"I0": 18, "I1": 1, "O": 19}),
    *[(B, "FDRE", {"CE": 19, "Q": 20 + n}) for n in range(4)],
    (A, "FDRE", {"D": 15, "Q": 2}),
)


def test_a_path_adds_its_cells_and_only_the_nets_that_leave_a_slice():
    paths = synthesis_of(*ACROSS_NODES).paths_by(RULE_OF_THUMB)
    through_the_adder = 0.456 + 0.7 + 0.124 + 0.53 + 0.32
    assert list(paths) == [B, A]
    assert paths[A].ns == pytest.approx(through_the_adder + 0.06)
    assert paths[B].ns == pytest.approx(through_the_adder + 0.5 + 0.124 + 0.9 + 0.2)
    assert paths[B].routing_ns == pytest.approx(0.7 + 0.5 + 0.9)
    assert paths[B].describe() == "n000_a (FDRE, LUT1, 2×CARRY4) → n001_b (LUT2, FDRE)"
    assert (paths[A].start, paths[A].end, paths[B].levels) == ("n000_a.count[0]", "n000_a.count[1]/D", 4)


def test_the_report_has_the_estimate_and_the_levels():
    report = asdict(synthesis_of(*ACROSS_NODES).timing_report(finn_nodes=[A]))
    nets = 3 * 0.447 + 3 * 0.226
    assert report["estimated_ns"] == pytest.approx(0.456 + 0.248 + 0.85 + 0.2 + nets + 0.24, abs=0.006)
    assert report["paths"][0]["ns"] == report["nodes"][B] == report["estimated_ns"]
    assert report["deepest_path"] == "n000_a (LUT1, CARRY4, CARRY4) → n001_b (LUT2)"
    levels = [report[f"deepest_{key}_levels"] for key in ("path", "finn", "own", "between_nodes")]
    assert levels == [4, 3, 1, 4]
    assert synthesis_of(*ACROSS_NODES, family="zynqmp").estimated_ns < report["estimated_ns"] / 2


@pytest.mark.parametrize(
    ("source", "sink", "ns"),
    [
        (("RAMB36E1", {"DOADO": 1}), ("DSP48E1", {"D": 1}), 2.454 + 0.5 + 1.6),
        (("DSP48E1", {"P": 1}), ("RAMB18E1", {"ADDRARDADDR": 1}), 0.434 + 0.5 + 0.55),
        (("SRLC32E", {"Q": 1}), ("FDRE", {"D": 1}), 1.5 + 0.06),
        (("FDRE", {"Q": 1}), ("FDSE", {"S": 1}), 0.456 + 0.5 + 0.45),
    ],
)
def test_memories_and_dsps_start_and_end_paths(source, sink, ns):
    assert longest((A, *source), (A, *sink)).ns == pytest.approx(ns)


@pytest.mark.parametrize(("address", "ns"), [("ADDRA", 2.454 + 0.5 + 0.124 + 0.06), ("ADDRB", 1.5 + 0.06)])
def test_a_lut_ram_passes_only_the_address_of_the_port_that_is_read(address, ns):
    cells = (A, "RAMB18E1", {"DOADO": 1}), (A, "RAM64M", {address: 1, "DOA": 3}), (B, "FDRE", {"D": 3})
    assert synthesis_of(*cells).paths_by(RULE_OF_THUMB)[B].ns == pytest.approx(ns)


def test_a_carry_chain_may_feed_its_own_higher_bits():
    chain = (A, "CARRY4", {"S": [1, "0", "0", 5], "O": [3, 6, 7, 4]})
    path = longest(SOURCE, chain, (A, "LUT1", {"I0": 3, "O": 5}), (A, "FDRE", {"D": 4}))
    assert path.describe() == "n000_a (FDRE, CARRY4, LUT1, CARRY4, FDRE)"


def test_ports_count_as_registers_and_the_clock_as_no_path():
    cells = [(A, "LUT1", {"I0": 3, "O": 4}), *[(B, "FDRE", {"C": 9})] * 4096]
    path = longest(*cells, inputs=[3, 9], outputs=[4])
    assert path.ns == pytest.approx(0.456 + 0.5 + 0.124 + 0.5 + 0.06)


def test_a_combinational_loop_is_named():
    with pytest.raises(SonoflowError, match="loop through n000_a, n001_b"):
        synthesis_of((A, "LUT1", {"I0": 3, "O": 4}), (B, "LUT1", {"I0": 4, "O": 3}))


@pytest.mark.parametrize("family", DELAYS)
def test_the_allowances_are_those_that_the_public_paths_give(family):
    delays, paths = DELAYS[family], calibration.routed_paths(family)
    fitted = calibration.fit(paths, replace(delays, net=0, net_per_doubling=0, clocking=0))
    for name in ("net", "net_per_doubling", "clocking"):
        assert getattr(delays, name) == pytest.approx(getattr(fitted, name), abs=0.001)
    assert median(path.estimate(delays) / path.ns for path in paths) == pytest.approx(1, abs=0.1)


def test_a_held_out_project_has_no_say_in_its_own_estimate():
    def path(project, loads, routing_ns):
        return calibration.RoutedPath(project, 0.456 + routing_ns, 0, [("flip_flop", 0.456)], [loads])

    paths = [path("a", 1, 0.3), path("a", 4, 0.5), path("b", 1, 0.3), path("b", 4, 0.5), path("c", 2, 1.256)]
    assert calibration.held_out_errors(paths, RULE_OF_THUMB)[-1] == pytest.approx(-0.5, abs=0.001)
