"""Fits the prices of the operators' terms to Yosys's counts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from sonoflow.hw.boards.resources import Resources
from sonoflow.hw.ops.core.prices import PRICED, PRICES, UNFITTED
from sonoflow.hw.plan.design import Design

Prices = dict[str, dict[str, list[float]]]

# Each price is also drawn to its last value, by this share of a typical node's weight. That settles the
# terms which these nodes do not tell apart, or do not have.
ANCHOR = 0.1


@dataclass(frozen=True)
class Sample:
    kind: str
    terms: dict[str, float]
    counted: Resources
    logic: Resources  # what is left of that after the memories, which are calculated


def samples_of(design: Design, counted: Mapping[str, Resources]) -> list[Sample]:
    ops = {node.name: node.op for node in design.graph.nodes if node.op.terms()}
    return [
        Sample(op.kind, op.terms(), counted[name], counted[name] - op.cost(design.family) + op.logic())
        for name, op in ops.items()
    ]


def fit_prices(samples: Iterable[Sample]) -> Prices:
    """Kinds and terms with no sample keep their prices."""
    kinds = defaultdict(list)
    for sample in samples:
        kinds[sample.kind].append(sample)
    return PRICES | {kind: _fit_kind(each, PRICES.get(kind, {})) for kind, each in kinds.items()}


def _fit_kind(samples: list[Sample], before: dict[str, list[float]]) -> dict[str, list[float]]:
    names = sorted({name for sample in samples for name, amount in sample.terms.items() if amount})
    amounts = np.array([[sample.terms.get(name, 0) for name in names] for sample in samples], float)
    columns = []
    for index, resource in enumerate(PRICED):
        # Between absolute and relative error: large nodes make the total, but small ones must not be ignored.
        weights = np.array([max(getattr(sample.counted, resource), 1) for sample in samples]) ** -0.5
        rows, wanted = (
            amounts * weights[:, None],
            [getattr(sample.logic, resource) for sample in samples] * weights,
        )
        anchors = ANCHOR * np.sqrt(np.square(rows).mean(axis=0))
        last = [before.get(name, UNFITTED)[index] for name in names]
        columns.append(nnls(np.vstack([rows, np.diag(anchors)]), np.concatenate([wanted, anchors * last]))[0])
    return before | dict(zip(names, np.round(columns, 3).T.tolist(), strict=True))


def errors(samples: Iterable[Sample], prices: Prices) -> dict[str, float]:
    """For each kind, the LUTs by which its nodes are mispriced, as a share of their LUTs."""
    wrong, total = defaultdict[str, float](float), defaultdict[str, float](float)
    for sample in samples:
        known = prices.get(sample.kind, {})
        priced = sum(amount * known.get(name, UNFITTED)[0] for name, amount in sample.terms.items())
        wrong[sample.kind] += abs(priced - sample.logic.lut)
        total[sample.kind] += sample.counted.lut
    return {kind: wrong[kind] / max(total[kind], 1) for kind in sorted(total)}
