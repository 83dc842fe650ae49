"""ONNX graphs written node by node, for models too plain to need an exporter."""

from typing import Any

import numpy as np

INPUT = "features"
_OPSETS, _IR_VERSION = {"": 18, "ai.onnx.ml": 3}, 9


class GraphBuilder:
    """Each call adds a node and returns the name of its output. Arrays become constants."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def __call__(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        from onnx import helper

        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{operator.lower()}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: np.ndarray) -> str:
        from onnx import numpy_helper

        name = f"constant_{len(self._constants)}"
        array = value.astype(np.float32) if value.dtype.kind == "f" else value
        self._constants.append(numpy_helper.from_array(array, name))
        return name

    def finish(self, output: str, n_classes: int) -> bytes:
        from onnx import TensorProto, helper

        graph = helper.make_graph(
            [],
            "classifier",
            [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, ["batch", *self._shape])],
            [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, ["batch", n_classes])],
            self._constants,
        )
        domains = sorted({"", *(node.domain for node in self._nodes)})
        opsets = [helper.make_opsetid(domain, _OPSETS[domain]) for domain in domains]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        while self._nodes:  # moved one at a time, as each copy of a large forest takes hundreds of megabytes
            model.graph.node.append(self._nodes.pop(0))
        model.graph.node.append(helper.make_node("Identity", [output], ["probabilities"]))
        return bytes(model.SerializeToString())
