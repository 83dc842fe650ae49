"""MSIMG's equations 1 to 6, written plainly on dense matrices, as the answer that the fast code must give."""

import math
from collections import Counter

import numpy as np


def matrix(scans, low, high, size):
    """Equations 1 and 2. `scans` are pairs of m/z and intensity."""
    dense = np.zeros((len(scans), math.ceil(round((high - low) / size, 6))))
    for row, (mzs, intensities) in enumerate(scans):
        for mz, intensity in zip(mzs, intensities, strict=True):
            if low <= mz < high:
                dense[row, min(math.floor((mz - low) / size), dense.shape[1] - 1)] += intensity
    return dense


def normalised(dense):
    dense = np.asarray(dense, np.float64)
    return np.clip(dense / np.percentile(dense[dense != 0], 99.9), 0, 1)


def _span(position, side):
    return slice(max(position - side // 2, 0), max(position - side // 2 + side, 0))


def density(mask, window):
    """Equation 3."""
    before = window // 2
    padded = np.pad(mask.astype(int), (before, window - before - 1))
    rows, columns = mask.shape
    down = sum(padded[shift : shift + rows] for shift in range(window))
    return sum(down[:, shift : shift + columns] for shift in range(window))


def candidates(dense, settings):
    image = normalised(dense)
    threshold = settings.intensity_threshold
    if threshold is None:
        threshold = np.percentile(image[dense != 0], 10)
    left, found = density(image > threshold, settings.window), []
    while len(found) < settings.candidates and left.max() > settings.density_threshold:
        row, column = divmod(int(left.argmax()), left.shape[1])
        found.append([row, column])
        left[_span(row, settings.patch_size), _span(column, settings.patch_size)] = 0
    return found


def daps(points, patch_size, min_peaks):
    """Equations 4 and 5. The radius is half the diagonal, so its square is exactly size² / 2."""
    available, chosen = sorted(map(tuple, points)), []

    def is_near(one, other):
        return (one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 <= patch_size**2 / 2

    while available:
        scores = [sum(is_near(one, other) for other in available) for one in available]
        if max(scores) < min_peaks:
            break
        best = available[scores.index(max(scores))]
        chosen.append(list(best))
        available = [other for other in available if not is_near(best, other)]
    return chosen


def patch(image, center, size):
    row, column = center
    padded = np.pad(image, 2 * size)
    top, left = row - size // 2 + 2 * size, column - size // 2 + 2 * size
    return padded[top : top + size, left : left + size]


def entropy(cells):
    """Equation 6."""
    counts = Counter(min(math.floor(256 * value), 255) for value in cells.ravel())
    return -sum(count / cells.size * math.log2(count / cells.size) for count in sorted(counts.values()))


def scores(runs, centers, size, measure):
    images = [normalised(run) for run in runs]
    return [np.mean([measure(patch(image, center, size)) for image in images]) for center in centers]
