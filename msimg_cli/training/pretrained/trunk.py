"""The trunk, which turns one sample into a few channels for each of its columns.

It is written once, in ONNX's operators. A `GraphBuilder` makes a graph of it, and pretraining runs the
same calls in torch.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Node = Callable[..., Any]  # node(operator, *inputs, **attributes) gives the operator's output
DILATIONS = (2, 6)
_SURROUNDINGS, _BASELINE, _PEAK = 97, 49, 25  # widths of windows, in columns


def _linear(node: Node, values: Any, factor: float, offset: float) -> Any:
    return node("Add", node("Mul", values, np.array(factor)), np.array(offset))


def _running(node: Node, pool: str, values: Any, width: int) -> Any:
    return node(pool, values, kernel_shape=[width], pads=[width // 2] * 2)


def _over_mean(node: Node, values: Any) -> Any:
    return node("Div", values, _linear(node, node("GlobalAveragePool", node("Abs", values)), 1.0, 1e-20))


def _over_surroundings(node: Node, values: Any, floor: float) -> Any:
    """This removes a sensitivity that varies along the axis, and from one spectrum to the next."""
    values = _over_mean(node, values)
    nearby = _running(node, "AveragePool", node("Abs", values), _SURROUNDINGS)
    return node("Div", values, _linear(node, nearby, 1.0, floor))


def _spectrum_views(node: Node, roots: Any, fourth_roots: Any) -> list[Any]:
    smooth = _running(node, "AveragePool", node("Mul", roots, node("Abs", roots)), 3)
    below = _running(
        node, "AveragePool", _running(node, "MaxPool", node("Neg", smooth), _BASELINE), _BASELINE
    )
    peaks = node("Sqrt", node("Relu", node("Add", smooth, below)))
    band = node("Sub", *(_running(node, "AveragePool", fourth_roots, width) for width in (3, _PEAK)))
    return [
        _linear(node, _over_surroundings(node, roots, 0.1), 1.0, -1.0),
        _linear(node, _over_surroundings(node, fourth_roots, 0.1), 2.0, -2.0),
        _linear(node, _over_surroundings(node, peaks, 0.3), 1.0, -0.8),
        _over_surroundings(node, band, 1.0),
        _linear(node, fourth_roots, 1.0, -1.0),
    ]


def _table_views(node: Node, roots: Any, fourth_roots: Any, relative: Any) -> list[Any]:
    """The last two treat all columns alike, whatever their units. One keeps the sample's overall level."""
    total = node("Sqrt", _linear(node, node("GlobalAveragePool", node("Mul", roots, roots)), 1.0, 1e-6))
    logs = node("Log", _linear(node, node("Mul", relative, relative), 8.0, 1.0))
    logs = node("Mul", logs, node("Sign", relative))
    return [
        _linear(node, node("Div", roots, total), 1.0, -0.8),
        _linear(node, fourth_roots, 1.5, -1.5),
        _linear(node, node("Sub", logs, node("GlobalAveragePool", logs)), 0.5, 0.0),
        _linear(node, logs, 0.5, -1.0),
    ]


def column_scales(sizes: Any) -> Any:
    """What `encode` divides a table by, from each column's mean absolute root in the labelled samples."""
    mean = sizes.mean(-1, keepdims=True)
    return sizes + 0.02 * mean + (mean == 0)


def has_neighbours(weights: Mapping[str, Any]) -> bool:
    """Whether these are the weights for spectra, in which adjacent columns belong together."""
    return bool(weights["views.weight"].shape[2] > 1)


def encode(node: Node, weights: Mapping[str, Any], roots: Any, scales: Any) -> Any:
    """(samples, channels, columns), from the signed square roots of intensities as (samples, columns).

    `scales` are the `column_scales`, as (samples or 1, 1, columns). Spectra do without them.
    """

    def convolve(name: str, values: Any, dilation: int = 1) -> Any:
        kernel = weights[f"{name}.weight"]
        pads = [dilation * (kernel.shape[2] // 2)] * 2
        return node("Conv", values, kernel, weights[f"{name}.bias"], dilations=[dilation], pads=pads)

    measured = node("Unsqueeze", roots, np.array([1]))
    roots = _over_mean(node, measured)
    fourth_roots = _over_mean(node, node("Mul", node("Sqrt", node("Abs", roots)), node("Sign", roots)))
    if has_neighbours(weights):
        fixed = _spectrum_views(node, roots, fourth_roots)
    else:
        fixed = _table_views(node, roots, fourth_roots, node("Div", measured, scales))
    views = node("Concat", *fixed, axis=1)
    hidden = node("Relu", convolve("first", views))
    hidden = node("Add", hidden, convolve("whole", node("GlobalAveragePool", hidden)))
    for number, dilation in enumerate(DILATIONS):
        hidden = node("Add", hidden, node("Relu", convolve(f"layer{number}", hidden, dilation)))
    return node("Add", convolve("views", views), convolve("out", hidden))
