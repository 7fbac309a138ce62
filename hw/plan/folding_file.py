"""folding.json: each node's folding, in the format of FINN's folding configurations.

FIFOs and width converters are not in it, as they follow from the folding.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import StrictInt, StrictStr, TypeAdapter, ValidationError

from sonoflow.board.errors import UsageError
from sonoflow.hw.finn.graph import own_op_type
from sonoflow.hw.ops.core.graph import Graph, Node
from sonoflow.hw.ops.core.operator import IMPLEMENTATION, Operator

DEFAULTS = "Defaults"

Setting = StrictInt | StrictStr
ENTRIES = TypeAdapter(dict[str, dict[str, Setting]])
DEFAULT_ENTRY = TypeAdapter(
    dict[str, tuple[Setting, StrictStr | list[StrictStr]]]
)  # a value, and its op types


def folding_text(folded: Graph) -> str:
    entries = {node.name: {IMPLEMENTATION: node.op.kind, **node.op.folding} for node in folded.nodes}
    return json.dumps({DEFAULTS: {}, **entries}, indent=2) + "\n"


@dataclass(frozen=True)
class FoldingFile:
    """It is read at once, as it may be the very file that the build will write again."""

    name: str
    entries: dict[str, dict[str, Any]]
    defaults: dict[str, Any]

    @staticmethod
    def read(path: Path) -> "FoldingFile":
        try:
            entries = TypeAdapter(dict[str, Any]).validate_python(json.loads(path.read_bytes()))
            defaults = DEFAULT_ENTRY.validate_python(entries.pop(DEFAULTS, {}))
            return FoldingFile(str(path), ENTRIES.validate_python(entries), defaults)
        except OSError as error:
            raise UsageError(f"Cannot read the folding {path}: {error.strerror}.") from None
        except ValidationError as error:
            first = error.errors()[0]
            where = " of ".join(map(str, reversed(first["loc"][:2]))) or "the file"
            raise UsageError(f"{path} is not a folding, because of {where}. {first['msg']}.") from None
        except ValueError as error:
            raise UsageError(f"{path} is not JSON: {error}.") from None

    def applied_to(self, prepared: Graph) -> Graph:
        """As in FINN, what the file leaves out stays unfolded, at one value a cycle."""
        names = {node.name for node in prepared.nodes}
        if unknown := [name for name in self.entries if name not in names]:
            raise UsageError(
                f"{self.name} folds {unknown[0]!r}, which is no node of this network that can be folded. "
                "Start from the folding.json of a build of the same model."
            )
        folded = prepared.with_ops(map(self._folded, prepared.nodes))
        self._check_defaults_fit([node.op for node in (*prepared.nodes, *folded.nodes)])
        return folded

    def _check_defaults_fit(self, ops: list[Operator]) -> None:
        for name, (value, op_types) in self.defaults.items():
            for op_type in _listed(op_types):
                if not any(_takes_default(op, name, value, op_type) for op in ops):
                    having = sorted({_op_type(op) for op in ops if name in op.folding})
                    hint = f" These have {name}: {', '.join(having)}." if having else ""
                    raise UsageError(
                        f"In {self.name}, {DEFAULTS} sets {name!r} to {value!r} for {op_type!r}, which fits "
                        f"no node of this network.{hint}"
                    )

    def _folded(self, node: Node) -> Operator:
        def refusal(reason: str) -> UsageError:
            return UsageError(
                f"In {self.name}, {node.name} (layer {node.layer!r}) cannot be built: {reason}."
            )

        entry = dict(self.entries.get(node.name, {}))
        kinds = {op.kind: op for op in reversed(list(node.op.foldings()))}  # the least folding of each
        kind = entry.pop(IMPLEMENTATION, self._defaults_for(node.op).get(IMPLEMENTATION, node.op.kind))
        if kind not in kinds:
            raise refusal(f"{IMPLEMENTATION} is {kind!r}, and may be {' or '.join(sorted(kinds))}")
        op = kinds[kind]
        if unknown := [name for name in entry if name not in op.folding]:
            raise refusal(f"it has no {unknown[0]!r} to set, but only {', '.join(op.folding)}")

        settings = op.folding | self._defaults_for(op) | entry
        settings.pop(IMPLEMENTATION, None)
        for name, value in settings.items():
            if isinstance(op.folding[name], int) and not (isinstance(value, int) and value >= 0):
                raise refusal(f"{name} is {value!r}, and must be a count")
        op = op.with_folding(settings)
        if flaw := next(op.flaws(), None):
            raise refusal(flaw)
        return op

    def _defaults_for(self, op: Operator) -> dict[str, Any]:
        return {
            name: value
            for name, (value, op_types) in self.defaults.items()
            if any(_takes_default(op, name, value, op_type) for op_type in _listed(op_types))
        }


def _listed(op_types: str | list[str]) -> list[str]:
    return [op_types] if isinstance(op_types, str) else op_types


def _op_type(op: Operator) -> str:
    finn = op.as_finn_node()
    return finn.op_type if finn else own_op_type(type(op))


def _takes_default(op: Operator, name: str, value: Any, op_type: str) -> bool:
    if op_type not in ("all", _op_type(op)):
        return False
    return name in op.folding or (
        name == IMPLEMENTATION and any(each.kind == value for each in op.foldings())
    )
