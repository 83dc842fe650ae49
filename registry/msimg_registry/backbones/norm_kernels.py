"""The loops of `NormPool` for channels-last arrays: float32 (samples, positions, channels).

`floor` is 0 where a ReLU comes first, else -inf. With `step` 2 neighbours are pooled; with `step` 1, and
at an odd end, a position is its own neighbour. Normalised values are `gain * (z - mean) + bias`.
"""

import numpy as np

from msimg_cli.system.compiled import compiled

_BLOCK = 128  # positions summed in float32 before they join a float64 total
_ZERO, _ONE = np.float32(0), np.float32(1)

F = np.float32
Cell = tuple[F, F, F, F, F]  # floor, slope, mean, gain, bias


@compiled
def pooled(left: F, right: F, cell: Cell) -> F:
    floor, slope, mean, gain, bias = cell
    value = max(gain * (max(left, floor) - mean), gain * (max(right, floor) - mean)) + bias
    return max(value, value * slope)


@compiled
def at_winner(left: F, right: F, upstream: F, cell: Cell) -> tuple[F, F, bool]:
    """The gradient of the normalised value that pooling kept, its `z - mean`, and whether it is `right`."""
    floor, slope, mean, gain, bias = cell
    one, other = max(left, floor) - mean, max(right, floor) - mean
    is_right = gain * other > gain * one
    winner = other if is_right else one
    return upstream * (_ONE if gain * winner + bias > 0 else slope), winner, bool(is_right)


@compiled
def gradients(left: F, right: F, upstream: F, cell: Cell, offset: F, tilt: F) -> tuple[F, F]:
    """Of both neighbours. `offset` and `tilt` are the line in `z - mean` that mean and variance add."""
    floor, _, mean, gain, _ = cell
    gradient, _, is_right = at_winner(left, right, upstream, cell)
    of_left = (_ZERO if is_right else gradient * gain) - offset - tilt * (left - mean)
    of_right = (gradient * gain if is_right else _ZERO) - offset - tilt * (right - mean)
    return of_left if left > floor else _ZERO, of_right if right > floor else _ZERO


@compiled
def _carry(first: np.ndarray, second: np.ndarray, totals: np.ndarray) -> None:
    for c in range(len(first)):
        totals[0, c] += first[c]
        totals[1, c] += second[c]
        first[c] = second[c] = 0


@compiled
def moments(z: np.ndarray, floor: F, origin: np.ndarray, totals: np.ndarray) -> None:
    """Add each channel's values and their squares, both about `origin`, to `totals`."""
    sums, squares = np.zeros(len(origin), F), np.zeros(len(origin), F)
    for sample in range(len(z)):
        for position in range(z.shape[1]):
            row = z[sample, position]
            for c in range(len(row)):
                value = max(row[c], floor) - origin[c]
                sums[c] += value
                squares[c] += value * value
            if position % _BLOCK == 0 or position == z.shape[1] - 1:
                _carry(sums, squares, totals)


@compiled
def forward(z: np.ndarray, floor: F, step: int, slope: F, norm: np.ndarray, out: np.ndarray) -> None:
    mean, gain, bias = norm[0], norm[1], norm[2]
    for sample in range(len(z)):
        for position in range(out.shape[1]):
            left, right = z[sample, position * step], z[sample, min((position + 1) * step, z.shape[1]) - 1]
            row = out[sample, position]
            for c in range(len(row)):
                row[c] = pooled(left[c], right[c], (floor, slope, mean[c], gain[c], bias[c]))


@compiled
def gradient_sums(
    z: np.ndarray, floor: F, step: int, slope: F, norm: np.ndarray, upstream: np.ndarray, totals: np.ndarray
) -> None:
    """Add the gradient of the normalised values, and its products with `z - mean`, to `totals`."""
    mean, gain, bias = norm[0], norm[1], norm[2]
    sums, products = np.zeros(len(mean), F), np.zeros(len(mean), F)
    for sample in range(len(z)):
        for position in range(upstream.shape[1]):
            left, right = z[sample, position * step], z[sample, min((position + 1) * step, z.shape[1]) - 1]
            row = upstream[sample, position]
            for c in range(len(row)):
                cell = floor, slope, mean[c], gain[c], bias[c]
                gradient, winner, _ = at_winner(left[c], right[c], row[c], cell)
                sums[c] += gradient
                products[c] += gradient * winner
            if position % _BLOCK == 0 or position == upstream.shape[1] - 1:
                _carry(sums, products, totals)


@compiled
def backward(
    z: np.ndarray,
    floor: F,
    step: int,
    slope: F,
    norm: np.ndarray,
    upstream: np.ndarray,
    line: np.ndarray,
    out: np.ndarray,
) -> None:
    """The gradient of `z`."""
    mean, gain, bias, offset, tilt = norm[0], norm[1], norm[2], line[0], line[1]
    unused = np.empty_like(mean)
    for sample in range(len(z)):
        for position in range(upstream.shape[1]):
            first, last = position * step, min((position + 1) * step, z.shape[1]) - 1
            left, right, row = z[sample, first], z[sample, last], upstream[sample, position]
            to_left, to_right = out[sample, first], out[sample, last] if last > first else unused
            for c in range(len(row)):
                cell = floor, slope, mean[c], gain[c], bias[c]
                to_left[c], to_right[c] = gradients(left[c], right[c], row[c], cell, offset[c], tilt[c])
