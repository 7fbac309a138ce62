"""Brings an earlier release's checkpoint or export up to date. Nothing else knows of old formats.

A setting or a result that a format lacks reads as its field's default: format 1 has no gate, and its runs
hold only their recipes. Format 2 has no tone curve.
"""

from typing import Any

# Format 2 recorded no patients. It held out those whose names' hashes are in the lowest tenth.
SIDES_OF_FORMAT_2 = {"trained": "", "held_out": " ".join(f"{mark:03}" for mark in range(100))}


def migrated(description: dict[str, Any]) -> dict[str, Any]:
    """A later checkpoint carries on its parent's runs, so each run is judged by itself."""
    return description | {"history": [_migrated_run(run) for run in description["history"]]}


def migrated_export(metadata: dict[str, str]) -> dict[str, str]:
    """The first exports carried no tone, and only their grid shows that sonoflow trained them."""
    return {"sonoflow.background": "{}"} | metadata if "sonoflow.grid_bits" in metadata else metadata


def _migrated_run(run: dict[str, Any]) -> dict[str, Any]:
    if run.get("way") and not run.get("sides"):
        return {"had_own_pairs": "your own pairs" in run["way"]} | run | {"sides": SIDES_OF_FORMAT_2}
    return run
