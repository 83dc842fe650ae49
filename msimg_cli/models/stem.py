"""Taking the first convolution out of an ONNX graph, so that it can skip the zeros of sparse patches.

With 64 patches coming in, that layer is two fifths of ResNet50's work. The numbers below are those of the
fields in onnx.proto.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from msimg_cli.models.protobuf import field, fields, heading, values

_LEAST_CHANNELS = 8
_STEM_OUTPUT = b"stem output"
_GRAPH = 7  # of a model
_NODE, _INITIALIZER, _INPUT, _OUTPUT = 1, 5, 11, 12  # of a graph
_NODE_INPUT, _NODE_OUTPUT, _OPERATOR, _ATTRIBUTE = 1, 2, 4, 5
_ATTRIBUTE_NAME, _INTEGER, _INTEGERS, _ATTRIBUTE_TYPE = 1, 3, 8, 20
_DIMENSIONS, _DATA_TYPE, _TENSOR_NAME, _RAW_DATA = 1, 2, 8, 9
_FLOAT, _INTEGERS_TYPE = 1, 7
_TO_SHAPE = 2, 1, 2  # from an input to its type, tensor type and shape


@dataclass(frozen=True)
class Stem:
    weights: np.ndarray  # (filters, channels, kernel, kernel)
    bias: np.ndarray
    stride: int
    pad: int
    node: int  # its position among the graph's fields


def _graph(model: bytes) -> memoryview:
    return values(memoryview(model), _GRAPH)[0]


def _floats(graph: memoryview, name: memoryview) -> np.ndarray:
    (tensor,) = (tensor for tensor in values(graph, _INITIALIZER) if values(tensor, _TENSOR_NAME) == [name])
    if values(tensor, _DATA_TYPE) != [_FLOAT]:
        raise ValueError("not float32")
    (raw,) = values(tensor, _RAW_DATA)
    return np.frombuffer(raw, "<f4").reshape(values(tensor, _DIMENSIONS)).copy()


def _input_shape(graph: memoryview) -> list[int]:
    (declared,) = values(graph, _INPUT)
    shape = reduce(lambda message, number: values(message, number)[0], _TO_SHAPE, declared)
    return [values(dimension, 1)[0] for dimension in values(shape, 1)[1:]]


def find_stem(model: bytes) -> Stem | None:
    """The convolution that alone takes the graph's input, if it is a plain square one over many channels."""
    try:
        graph = _graph(model)
        if len(shape := _input_shape(graph)) != 3 or shape[0] < _LEAST_CHANNELS:
            return None
        name = values(values(graph, _INPUT)[0], 1)[0]
        ((position, node),) = (
            (position, node)
            for position, (number, node, _) in enumerate(fields(graph))
            if number == _NODE and name in values(node, _NODE_INPUT)
        )
        if values(node, _OPERATOR) != [b"Conv"]:
            return None
        weights, *bias = (_floats(graph, name) for name in values(node, _NODE_INPUT)[1:])
        settings = {
            bytes(values(each, _ATTRIBUTE_NAME)[0]): {*values(each, _INTEGER), *values(each, _INTEGERS)}
            for each in values(node, _ATTRIBUTE)
        }
        (stride,), (pad,), (_,) = map(settings.pop, (b"strides", b"pads", b"kernel_shape"))
    except (ValueError, IndexError, KeyError, TypeError):  # any other form is left to ONNX Runtime
        return None
    if any(value != {1} for value in settings.values()) or not isinstance(stride, int):  # groups, dilations
        return None
    return Stem(weights, bias[0] if bias else np.zeros(len(weights), np.float32), stride, pad, position)


def _with_graph(model: bytes, parts: list[bytes | memoryview]) -> bytes:
    others = [whole for number, _, whole in fields(memoryview(model)) if number != _GRAPH]
    return b"".join([*others, heading(_GRAPH, sum(map(len, parts))), *parts])


def _declared(name: bytes, shape: bytes = b"") -> bytes:
    """A float32 input or output of a graph."""
    return field(1, name) + field(2, field(1, field(1, _FLOAT) + shape))


def only_stem(model: bytes, stem: Stem) -> bytes:
    """The graph that ends with the stem."""
    graph = list(fields(_graph(model)))
    _, node, whole_node = graph[stem.node]
    needed = values(node, _NODE_INPUT)
    kept = [
        whole
        for number, value, whole in graph
        if number == _INPUT or (number == _INITIALIZER and values(value, _TENSOR_NAME)[0] in needed)
    ]
    output = field(_OUTPUT, _declared(bytes(values(node, _NODE_OUTPUT)[0])))
    return _with_graph(model, [whole_node, *kept, output])


def without_stem(model: bytes, stem: Stem) -> bytes:
    """The graph whose input is the stem's output, as (batch, rows, columns, filters)."""
    graph, (filters, _, kernel, _) = _graph(model), stem.weights.shape
    sides = [(side + 2 * stem.pad - kernel) // stem.stride + 1 for side in _input_shape(graph)[1:]]
    sizes = field(2, b"batch"), *(field(1, size) for size in (*sides, filters))
    declared = _declared(_STEM_OUTPUT, field(2, b"".join(field(1, size) for size in sizes)))
    order = b"".join(field(_INTEGERS, axis) for axis in (0, 3, 1, 2))
    permutation = field(_ATTRIBUTE_NAME, b"perm") + order + field(_ATTRIBUTE_TYPE, _INTEGERS_TYPE)
    transpose = field(_NODE_INPUT, _STEM_OUTPUT) + field(_OPERATOR, b"Transpose")

    parts: list[bytes | memoryview] = []
    for position, (number, value, whole) in enumerate(fields(graph)):
        if position == stem.node:
            output = field(_NODE_OUTPUT, bytes(values(value, _NODE_OUTPUT)[0]))
            parts.append(field(_NODE, transpose + output + field(_ATTRIBUTE, permutation)))
        else:
            parts.append(field(_INPUT, declared) if number == _INPUT else whole)
    return _with_graph(model, parts)
