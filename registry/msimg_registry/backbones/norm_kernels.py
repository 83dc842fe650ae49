"""The loops of `NormPool`. Arrays are float32 (samples, positions, channels).

`floor` is 0 where a ReLU comes first, else -inf. With `step` 2 neighbours are pooled; with `step` 1, and
at an odd end, a position is its own neighbour. Normalised values are `gain * (z - mean) + bias`.
"""

import numpy as np

from msimg_cli.compiled import compiled

_BLOCK = 128  # positions summed in float32 before they join a float64 total
_ZERO, _ONE = np.float32(0), np.float32(1)


@compiled
def moments(z: np.ndarray, floor: np.float32, origin: np.ndarray, totals: np.ndarray) -> None:
    """Add each channel's values and their squares, both about `origin`, to `totals`."""
    sums, squares = np.zeros(len(origin), np.float32), np.zeros(len(origin), np.float32)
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
def _carry(first: np.ndarray, second: np.ndarray, totals: np.ndarray) -> None:
    for c in range(len(first)):
        totals[0, c] += first[c]
        totals[1, c] += second[c]
        first[c] = second[c] = 0


@compiled
def forward(
    z: np.ndarray, floor: np.float32, step: int, slope: np.float32, norm: np.ndarray, out: np.ndarray
) -> None:
    mean, gain, bias = norm[0], norm[1], norm[2]
    for sample in range(len(z)):
        for position in range(out.shape[1]):
            left, right = z[sample, position * step], z[sample, min((position + 1) * step, z.shape[1]) - 1]
            row = out[sample, position]
            for c in range(len(row)):
                one, other = max(left[c], floor) - mean[c], max(right[c], floor) - mean[c]
                value = max(gain[c] * one, gain[c] * other) + bias[c]
                row[c] = max(value, value * slope)


@compiled
def gradient_sums(
    z: np.ndarray,
    floor: np.float32,
    step: int,
    slope: np.float32,
    norm: np.ndarray,
    upstream: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Add the gradient of the normalised values, and its products with `z - mean`, to `totals`."""
    mean, gain, bias = norm[0], norm[1], norm[2]
    sums, products = np.zeros(len(mean), np.float32), np.zeros(len(mean), np.float32)
    for sample in range(len(z)):
        for position in range(upstream.shape[1]):
            left, right = z[sample, position * step], z[sample, min((position + 1) * step, z.shape[1]) - 1]
            row = upstream[sample, position]
            for c in range(len(row)):
                one, other = max(left[c], floor) - mean[c], max(right[c], floor) - mean[c]
                winner = other if gain[c] * other > gain[c] * one else one
                gradient = row[c] * (_ONE if gain[c] * winner + bias[c] > 0 else slope)
                sums[c] += gradient
                products[c] += gradient * winner
            if position % _BLOCK == 0 or position == upstream.shape[1] - 1:
                _carry(sums, products, totals)


@compiled
def backward(
    z: np.ndarray,
    floor: np.float32,
    step: int,
    slope: np.float32,
    norm: np.ndarray,
    upstream: np.ndarray,
    through_moments: np.ndarray,
    out: np.ndarray,
) -> None:
    """The gradient of `z`. `through_moments` is the line in `z - mean` that mean and variance contribute."""
    mean, gain, bias, offset, tilt = norm[0], norm[1], norm[2], through_moments[0], through_moments[1]
    spare = np.empty_like(mean)
    for sample in range(len(z)):
        for position in range(upstream.shape[1]):
            first, last = position * step, min((position + 1) * step, z.shape[1]) - 1
            left, right, row = z[sample, first], z[sample, last], upstream[sample, position]
            to_left, to_right = out[sample, first], out[sample, last]
            for c in range(len(row)):
                a, b = left[c], right[c]
                one, other = max(a, floor) - mean[c], max(b, floor) - mean[c]
                is_positive = max(gain[c] * one, gain[c] * other) + bias[c] > 0
                gradient = row[c] * gain[c] * (_ONE if is_positive else slope)
                rightward = gradient if gain[c] * other > gain[c] * one else _ZERO
                of_left = gradient - rightward - offset[c] - tilt[c] * one
                of_right = rightward - offset[c] - tilt[c] * other
                spare[c] = of_right if b > floor else _ZERO
                to_left[c] = of_left if a > floor else _ZERO
            if last > first:
                for c in range(len(row)):
                    to_right[c] = spare[c]
