import pytest
from support.reports import VIDEO, VIVADO, report_of

SCANNER = {"interface": "video", "loadable": True, "preset_words": 100}
SIMULATED = {"video": VIDEO, "load_cycles": 300}


def named(status, report):
    return {check.name for check in report.checks if check.status == status}


def test_only_what_ran_can_pass():
    whole = report_of(**SCANNER, rtl=SIMULATED)
    assert named("not run", whole) == {"vivado", "board"} and not named("failed", whole)
    compiled = report_of(**SCANNER, rtl=None, resources=None, timing=None)
    assert named("passed", compiled) == {"verdict"}
    assert named("not run", compiled) == {check.name for check in whole.checks} - {"verdict"}


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("verdict", {"verdict": {"passed": False}}),
        ("float_import", {"float_import": {"passed": False, "text": "It agrees to 20 dB."}}),
        ("pixel_exact", {"rtl": SIMULATED | {"mismatched_pixels": 1}}),
        ("frame_rate", {"requested_fps": 62.6}),
        ("back_pressure", {"rtl": SIMULATED | {"video": VIDEO | {"stalled_cycles": 1}}}),
        ("preset_load", {"rtl": SIMULATED | {"load_cycles": None}}),
        ("resources", {"resources": {"uram": 1}}),
        ("timing_estimate", {"timing": {"margin": -0.01}}),
        ("vivado", {"vivado": VIVADO | {"slack_ns": -0.1}}),
        ("vivado", {"vivado_failed": True}),
    ],
)
def test_each_check_can_fail(name, change):
    assert named("failed", report_of(**SCANNER | {"rtl": SIMULATED} | change)) == {name}


def test_vivado_overrules_the_timing_estimate():
    report = report_of(timing={"margin": -0.01}, vivado=VIVADO)
    assert not named("failed", report) and named("not run", report) == {"board"}
