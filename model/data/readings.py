"""Asks the user who the patients are, by showing the ways in which their paths can be read."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from sonoflow.model.console import printable
from sonoflow.model.data.paths import NAMES_NOBODY, lowered, spelling
from sonoflow.model.media import notes

MOST_READINGS = 6
SHOWN_PATIENTS = 3
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")


def question(folder: Path, paths: list[Path]) -> str:
    """`paths` lie within the folder, and do not show their patients."""
    lines = [
        f"The layout of {folder} does not show which patient {len(paths)} of its files are from, such as "
        f"{paths[0]}, so none can safely be held out. Say who is who in {folder / notes.NAME}."
    ]
    for meaning, pattern, patients in _readings(paths)[:MOST_READINGS]:
        examples = ", ".join(
            f"{name} ({files[0]})" for name, files in list(patients.items())[:SHOWN_PATIENTS]
        )
        more = f" and {len(patients) - SHOWN_PATIENTS} more" if len(patients) > SHOWN_PATIENTS else ""
        left = len(paths) - sum(map(len, patients.values()))
        rest = f" {left} files then need another line." if left else ""
        lines += ["", f"If the patient is {meaning}, they are {examples}{more}.{rest}"]
        lines += ["    [patients]", f'    "{pattern}" = "{notes.PATIENT}"']
    lines += ["", 'Any files can also be named outright, with a line such as "old/*.png" = "anna".']
    return "\n".join(map(printable, lines))


def _readings(paths: list[Path]) -> list[tuple[str, str, dict[str, list[Path]]]]:
    """One for each way of grouping the files. Those that cover the most files come first."""
    readings: dict[frozenset[tuple[Path, ...]], tuple[str, str, dict[str, list[Path]]]] = {}
    for meaning, pattern in _patterns():
        patients = defaultdict(list)
        for path in paths:
            if name := notes.patient_by_pattern(pattern, notes.PATIENT, path.as_posix()):
                patients[lowered(name)].append(path)
        if any(spelling(NAMES_NOBODY.sub("", name)) for name in patients):
            readings.setdefault(frozenset(map(tuple, patients.values())), (meaning, pattern, patients))
    return sorted(readings.values(), key=lambda each: (-sum(map(len, each[2].values())), len(each[2]) == 1))


def _patterns() -> Iterator[tuple[str, str]]:
    for depth, ordinal in enumerate(ORDINALS):
        yield f"the {ordinal} folder", "*/" * depth + "{patient}/**"
    for mark in "_- ":
        yield f"the name up to its first '{mark}'", f"**/{{patient}}{mark}*"
        yield f"the name after its last '{mark}'", f"**/*{mark}{{patient}}.*"
        yield f"the name between its last two '{mark}'", f"**/*{mark}{{patient}}{mark}*"
    yield "the name up to its number", "**/{patient}{number}.*"
    yield "the whole name", "**/{patient}.*"
