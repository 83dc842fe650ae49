"""The loops for layers with few channels. Arrays are float32 (samples, channels, positions).

A few channels cannot fill a vector register, so these run along the positions. `moments`, `forward`,
`gradient_sums` and `backward` do what their namesakes in `norm_kernels` do, for a `step` of 2.
"""

import numpy as np
from numba.extending import register_jitable

from msimg_cli.system.compiled import compiled
from msimg_registry.backbones.norm_kernels import F, at_winner, gradients, pooled

_TAPS = 5  # applied in one pass over a line
_in_any_order = register_jitable(fastmath={"reassoc", "contract"})  # only then is a sum vectorised


@_in_any_order
def _add_products(out: np.ndarray, line: np.ndarray, upstream: np.ndarray) -> None:
    a = b = c = d = e = F(0)
    for p in range(len(upstream)):
        u = upstream[p]
        a, b, c = a + u * line[p], b + u * line[p + 1], c + u * line[p + 2]
        d, e = d + u * line[p + 3], e + u * line[p + 4]
    for k in range(min(_TAPS, len(out))):
        out[k] += (a, b, c, d, e)[k]


@_in_any_order
def _add_sums(totals: np.ndarray, values: np.ndarray, factors: np.ndarray) -> None:
    plain = weighted = F(0)
    for p in range(len(values)):
        plain += values[p]
        weighted += values[p] * factors[p]
    totals[0] += plain
    totals[1] += weighted


@_in_any_order
def _add_taps(out: np.ndarray, line: np.ndarray, taps: np.ndarray) -> None:
    a, b, c, d, e = taps[0], taps[1], taps[2], taps[3], taps[4]
    for p in range(len(out)):
        out[p] += a * line[p] + b * line[p + 1] + c * line[p + 2] + d * line[p + 3] + e * line[p + 4]


@compiled
def _pad(lines: np.ndarray, margin: int, padded: np.ndarray) -> None:
    for c in range(len(lines)):
        line, inner = lines[c], padded[c, margin:]
        for p in range(len(line)):
            inner[p] = line[p]


@compiled
def correlate(batch: np.ndarray, weight: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    filters, channels, kernel = weight.shape
    taps = np.zeros((filters, channels, kernel + _TAPS), F)
    for f, c, k in np.ndindex(weight.shape):
        taps[f, c, k] = weight[f, c, k]
    padded = np.zeros((channels, batch.shape[2] + kernel + _TAPS), F)
    for sample in range(len(batch)):
        _pad(batch[sample], kernel // 2, padded)
        for f in range(filters):
            out[sample, f].fill(bias[f])
            for c in range(channels):
                for k in range(0, kernel, _TAPS):
                    _add_taps(out[sample, f], padded[c, k:], taps[f, c, k:])


@compiled
def add_weight_gradient(batch: np.ndarray, upstream: np.ndarray, out: np.ndarray) -> None:
    filters, channels, kernel = out.shape
    padded = np.zeros((channels, batch.shape[2] + kernel + _TAPS), F)
    for sample in range(len(batch)):
        _pad(batch[sample], kernel // 2, padded)
        for f, c in np.ndindex(filters, channels):
            for k in range(0, kernel, _TAPS):
                _add_products(out[f, c, k:], padded[c, k:], upstream[sample, f])


@compiled
def moments(z: np.ndarray, floor: F, origin: np.ndarray, totals: np.ndarray) -> None:
    values = np.empty(z.shape[2], F)
    for sample, c in np.ndindex(z.shape[:2]):
        line, start = z[sample, c], origin[c]
        for p in range(len(line)):
            values[p] = max(line[p], floor) - start
        _add_sums(totals[:, c], values, values)


@compiled
def forward(z: np.ndarray, floor: F, step: int, slope: F, norm: np.ndarray, out: np.ndarray) -> None:
    for sample, c in np.ndindex(z.shape[:2]):
        line, row, cell = z[sample, c], out[sample, c], (floor, slope, norm[0, c], norm[1, c], norm[2, c])
        row[-1] = pooled(line[-1], line[-1], cell)  # stands only if the length is odd
        for p in range(len(line) // 2):
            row[p] = pooled(line[2 * p], line[2 * p + 1], cell)


@compiled
def gradient_sums(
    z: np.ndarray, floor: F, step: int, slope: F, norm: np.ndarray, upstream: np.ndarray, totals: np.ndarray
) -> None:
    passed, winners = np.empty(upstream.shape[2], F), np.empty(upstream.shape[2], F)
    for sample, c in np.ndindex(z.shape[:2]):
        line, row, cell = (
            z[sample, c],
            upstream[sample, c],
            (floor, slope, norm[0, c], norm[1, c], norm[2, c]),
        )
        passed[-1], winners[-1], _ = at_winner(line[-1], line[-1], row[-1], cell)
        for p in range(len(line) // 2):
            passed[p], winners[p], _ = at_winner(line[2 * p], line[2 * p + 1], row[p], cell)
        _add_sums(totals[:, c], passed, winners)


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
    for sample, c in np.ndindex(z.shape[:2]):
        own, row, target = z[sample, c], upstream[sample, c], out[sample, c]
        cell, offset, tilt = (floor, slope, norm[0, c], norm[1, c], norm[2, c]), line[0, c], line[1, c]
        target[-1] = gradients(own[-1], own[-1], row[-1], cell, offset, tilt)[0]
        for p in range(len(own) // 2):
            target[2 * p], target[2 * p + 1] = gradients(
                own[2 * p], own[2 * p + 1], row[p], cell, offset, tilt
            )
