"""The LUTs and flip-flops for each unit of an operator's terms. `sonoflow fit-costs` writes prices.json."""

import json
from collections.abc import Mapping
from pathlib import Path

from sonoflow.hw.boards.resources import Resources

PRICES_FILE = Path(__file__).with_name("prices.json")
PRICES: dict[str, dict[str, list[float]]] = json.loads(PRICES_FILE.read_text())
UNFITTED = [1.0, 1.0]  # so a new operator should count its terms in bits of logic


def price(kind: str, terms: Mapping[str, float]) -> Resources:
    prices, luts, flip_flops = PRICES.get(kind, {}), 0.0, 0.0
    for name, amount in terms.items():
        lut, ff = prices.get(name, UNFITTED)
        luts, flip_flops = luts + amount * lut, flip_flops + amount * ff
    return Resources(lut=round(luts), ff=round(flip_flops))


def write_prices(prices: Mapping[str, Mapping[str, list[float]]], path: Path) -> None:
    """A line for each kind, with [LUTs, flip-flops] for each of its terms."""
    lines = [f"  {json.dumps(kind)}: {json.dumps(prices[kind], sort_keys=True)}" for kind in sorted(prices)]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
