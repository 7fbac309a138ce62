from pathlib import Path

from sonoflow.flow.fingerprints import CODE

ROOT = Path(__file__).parents[2]
PATTERNS = {pattern for patterns in CODE.values() for pattern in patterns}
# A board enters a stage's key as its values, and no stage uses the rest.
UNWATCHED = (
    "hw/boards/*",
    "hw/tools/board-requirements.txt",
    "model/phantoms/*",
    "model/study/*",
    "model/weights/*",
)


def matching(*patterns):
    found = {path for pattern in patterns for path in ROOT.glob(pattern)}
    return {path for path in found if path.is_file() and path.suffix != ".pyc"}


def test_every_pattern_finds_a_file():
    assert [pattern for pattern in PATTERNS if not matching(pattern)] == []


def test_a_change_to_any_file_that_a_build_uses_reruns_some_stage():
    used = matching("board/**/*", "hw/**/*", "model/**/*", "quantize/**/*", "flow/*_stages.py")
    assert used - matching(*UNWATCHED, *PATTERNS) == set()
