"""An imaging section to a table and a map, with pyimzML, NumPy and scikit-learn.

fit DATASET MODEL.npz trains on what msimg has binned; map MODEL.npz SECTION OUTPUT is the job that is timed.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from pyimzml.ImzMLParser import ImzMLParser
from sklearn.linear_model import LogisticRegression

BLOCK = 2000


def prepared(spectra):
    return np.sqrt(spectra / spectra.sum(axis=1, keepdims=True))


def fit(folder, target):
    from msimg_cli import open_dataset

    dataset = open_dataset(folder)
    model, axis = (
        LogisticRegression(C=100).fit(prepared(np.array(list(dataset))), dataset.labels),
        dataset.binning,
    )
    bins = axis.mz_min, axis.bin_size_da
    np.savez(target, coef_=model.coef_, intercept_=model.intercept_, classes_=model.classes_, bins=bins)


def draw(stored, section, output):
    model, arrays = LogisticRegression(), dict(np.load(stored))
    (low, size), n_bins = arrays.pop("bins"), arrays["coef_"].shape[1]
    vars(model).update(arrays)
    with ImzMLParser(section) as image:
        x, y, _ = np.array(image.coordinates).T
        blocks = []
        for start in range(0, len(x), BLOCK):
            spectra = np.empty((min(BLOCK, len(x) - start), n_bins), np.float32)
            for row in range(len(spectra)):
                mz, intensity = image.getspectrum(start + row)
                spectra[row] = np.bincount(
                    ((mz - low) / size).astype(int).clip(0, n_bins - 1), intensity, n_bins
                )
            blocks.append(model.predict_proba(prepared(spectra)))
    probabilities = np.concatenate(blocks)
    best, classes = probabilities.argmax(axis=1), np.zeros((y.max(), x.max()), np.uint8)
    classes[y - 1, x - 1] = 60 * (best + 1)
    Image.fromarray(classes).save(Path(output).with_suffix(".png"))
    with Path(output).open("w", newline="") as file:
        csv.writer(file).writerows(
            zip(x, y, model.classes_[best], *probabilities.T.round(6).tolist(), strict=True)
        )


{"fit": fit, "map": draw}[sys.argv[1]](*sys.argv[2:])
