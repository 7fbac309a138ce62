"""The LUTs, flip-flops and slices for each unit of an operator's terms, from `sonoflow fit-costs`."""

import json
from collections.abc import Mapping
from pathlib import Path

from sonoflow.hw.boards.resources import Resources

PRICES_FILE = Path(__file__).with_name("prices.json")
PRICES: dict[str, dict[str, list[float]]] = json.loads(PRICES_FILE.read_text())
PRICED = ("lut", "ff", "slices")
UNFITTED = [1.0, 1.0, 0.3]  # so a new operator should count its terms in bits of logic


def price(kind: str, terms: Mapping[str, float]) -> Resources:
    prices, luts, flip_flops, slices = PRICES.get(kind, {}), 0.0, 0.0, 0.0
    for name, amount in terms.items():
        lut, ff, part_of_a_slice = prices.get(name, UNFITTED)
        luts += amount * lut
        flip_flops += amount * ff
        slices += amount * part_of_a_slice
    return Resources(lut=round(luts), ff=round(flip_flops), slices=round(slices))


def write_prices(prices: Mapping[str, Mapping[str, list[float]]], path: Path) -> None:
    """A line for each kind, with [LUTs, flip-flops, slices] for each of its terms."""
    lines = [f"  {json.dumps(kind)}: {json.dumps(prices[kind], sort_keys=True)}" for kind in sorted(prices)]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
