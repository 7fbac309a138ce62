"""A graph as FINN has it, which is the design of record: the RTL is made from what `from_finn` reads.

Each field of an operator is held once. An array is an initializer, and any other is an attribute, under
FINN's name where it has one. FINN's own nodes have further attributes that follow from those. Where one has
been edited to say something else, the graph is refused, so that no edit is ever ignored.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, fields, is_dataclass
from functools import cache
from typing import Any

import numpy as np
from onnx import AttributeProto, NodeProto, TensorProto, helper
from pydantic import TypeAdapter, ValidationError
from qonnx.core.datatype import DataType
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.custom_op.registry import add_domain_alias
from qonnx.util.basic import qonnx_make_model

from sonoflow.board.errors import SonoflowError
from sonoflow.hw.ops.catalogue import implementations
from sonoflow.hw.ops.core.graph import INPUT, Graph, Node
from sonoflow.hw.ops.core.operator import IMPLEMENTATION, FinnNode, Operator
from sonoflow.hw.ops.core.tensor import Tensor

RTL_DOMAIN = "finn.custom_op.fpgadataflow.rtl"  # FINN's analyses pass over a node of any other
FOR_FINN = {"backend": "fpgadataflow", "exec_mode": "cppsim"}  # "cppsim" has QONNX compute it in numpy

# QONNX imports that module when it first looks for such a node. It brings in torch, which a build can spare.
add_domain_alias(RTL_DOMAIN, "sonoflow.hw.finn.nodes")


def own_op_type(operator: type[Operator]) -> str:
    return f"Sonoflow{operator.__name__}_rtl"


def to_finn(graph: Graph) -> ModelWrapper:
    streams = {
        name: helper.make_tensor_value_info(name, TensorProto.FLOAT, tensor.shape)
        for name, tensor in graph.tensors.items()
    }
    ends = [streams.pop(INPUT)], [streams.pop(graph.output)]
    model = ModelWrapper(
        qonnx_make_model(helper.make_graph([], "sonoflow", *ends, value_info=[*streams.values()]))
    )
    for name, tensor in graph.tensors.items():
        model.set_tensor_datatype(name, tensor.datatype)
    model.graph.node.extend([_write_node(model, node) for node in graph.nodes])
    model.set_metadata_prop(
        "sonoflow", json.dumps({f.name: getattr(graph, f.name) for f in fields(graph)[1:]})
    )
    return model


def from_finn(model: ModelWrapper) -> Graph:
    constants = {each.name: model.get_initializer(each.name) for each in model.graph.initializer}

    def read(proto: NodeProto) -> Node:
        op = read_operator(proto, constants)
        if flaw := next(op.flaws(), None) or next(_contradictions(op, attributes_of(proto)), None):
            raise SonoflowError(f"Node {proto.name} cannot be built: {flaw}.")
        streams = tuple(proto.input[: len(op.inputs)])
        return Node(op, streams, tuple(proto.output), proto.doc_string, proto.name)

    facts = json.loads(model.get_metadata_prop("sonoflow"))
    return Graph(tuple(map(read, model.graph.node)), **facts | {"pixel_range": tuple(facts["pixel_range"])})


def attributes_of(proto: NodeProto) -> dict[str, Any]:
    values = {each.name: helper.get_attribute_value(each) for each in proto.attribute}
    return {name: value.decode() if isinstance(value, bytes) else value for name, value in values.items()}


def read_operator(proto: NodeProto, constants: Mapping[str, np.ndarray] | None = None) -> Operator:
    """Without `constants` its arrays are zeros, which will do for any question of shape or size."""
    attributes = attributes_of(proto)
    operator, arrays = implementations()[attributes[IMPLEMENTATION]], attributes["initializers"].split()
    streams = len(proto.input) - len(arrays)
    settings: dict[str, Any] = {
        "inputs": [_read_tensor(attributes, f"in{port}") for port in range(streams)],
        "output": _read_tensor(attributes, "out"),
    }
    for name, initializer in zip(arrays, proto.input[streams:], strict=True):
        shape = tuple(attributes[f"{name}.shape"])
        values = np.zeros(shape) if constants is None else constants[initializer]
        settings[name] = values.astype(attributes[f"{name}.dtype"])
        if values.shape != shape or not np.array_equal(settings[name].round(), values):
            raise SonoflowError(f"Initializer {initializer} must hold integers, in the shape {shape}.")
    for field in fields(operator):
        name = operator.folding_names.get(field.name, field.name)
        parts = {key.partition(".")[2]: attributes[key] for key in attributes if key.startswith(f"{name}.")}
        if name in attributes or parts:
            settings.setdefault(field.name, attributes.get(name, parts))
    try:
        return _validator(operator).validate_python(settings)
    except ValidationError as error:
        first = error.errors()[0]
        raise SonoflowError(f"Node {proto.name} has a bad {first['loc'][0]}. {first['msg']}.") from None


@cache
def _validator(operator: type[Operator]) -> TypeAdapter[Operator]:
    return TypeAdapter(operator)


def _read_tensor(attributes: Mapping[str, Any], port: str) -> Tensor:
    datatype = DataType[attributes[f"{port}.datatype"]]
    _, height, width, channels = attributes[f"{port}.shape"]
    steps = tuple(attributes[f"{port}.steps"])
    return Tensor(height, width, channels, datatype.bitwidth(), datatype.signed(), steps)


def _contradictions(op: Operator, attributes: Mapping[str, Any]) -> Iterator[str]:
    finn = op.as_finn_node()
    for name, value in finn.attributes.items() if finn else ():
        if attributes[name] != value:
            yield f"{name} is {attributes[name]}, where its other attributes make it {value}"


def _write_node(model: ModelWrapper, node: Node) -> NodeProto:
    op, finn = node.op, node.op.as_finn_node() or FinnNode(own_op_type(type(node.op)), {})
    settings = {field.name: getattr(op, field.name) for field in fields(op)}
    arrays = {name: settings.pop(name) for name in list(settings) if isinstance(settings[name], np.ndarray)}
    ports = {f"in{port}": tensor for port, tensor in enumerate(settings.pop("inputs"))}
    ports["out"] = settings.pop("output")

    attributes: dict[str, Any] = {IMPLEMENTATION: op.kind, "initializers": " ".join(arrays)}
    for port, tensor in ports.items():
        facts = {"shape": tensor.shape, "datatype": tensor.datatype.name, "steps": tensor.steps}
        attributes |= {f"{port}.{name}": fact for name, fact in facts.items()}
    for name, array in arrays.items():
        single = array.astype(np.float32)  # which FINN's executor wants, but which holds only 24 bits
        model.set_initializer(
            f"{node.name}_{name}", single if (single == array).all() else array.astype(float)
        )
        attributes |= {f"{name}.shape": array.shape, f"{name}.dtype": array.dtype.name}
    for name, datatype in finn.constants.items():
        model.set_tensor_datatype(f"{node.name}_{name}", DataType[datatype])
    for name, value in settings.items():
        if is_dataclass(value) and not isinstance(value, type):
            attributes |= {f"{name}.{part}": each for part, each in asdict(value).items()}
        else:
            attributes[op.folding_names.get(name, name)] = value
    attributes |= FOR_FINN | finn.attributes | {"cycles_estimate": op.cycles}

    proto = helper.make_node(
        finn.op_type,
        [*node.inputs, *(f"{node.name}_{name}" for name in arrays)],
        node.outputs,
        name=node.name,
        doc_string=node.layer,
        domain=RTL_DOMAIN.removesuffix("rtl") + finn.op_type[-3:],  # FINN's names end in _rtl or _hls
    )
    proto.attribute.extend(_attribute(name, value) for name, value in attributes.items())
    return proto


def _attribute(name: str, value: Any) -> AttributeProto:
    plain = np.asarray(value).tolist()
    return helper.make_attribute(name, plain, attr_type=AttributeProto.INTS if plain == [] else None)
