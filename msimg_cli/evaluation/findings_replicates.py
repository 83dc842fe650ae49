"""Whether replicates may have stood on both sides of a split."""

import re

import numpy as np

from msimg_cli.console import some
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.findings_circumstances import plain_name
from msimg_cli.evaluation.fingerprints import fingerprints
from msimg_cli.evaluation.result import Evaluation
from msimg_cli.storage import Json

_SUBJECT = re.compile(
    "(patient|subject|donor|participant|individual|animal|mouse|rat|biopsy|colony|specimen)(id|no|number)?"
)
_MOST_SAMPLES = {"spectra": 1000, "runs": 200, "tensors": 400}
_MOST_REPLICATES = 12
_GAP = 1.3  # how much farther the nearest stranger lies than the farthest replicate
_LEAST_SHARE = 0.3
_HARM = "Replicates on both sides of a split inflate the score"


def find_replicates(dataset: Dataset, evaluation: Evaluation) -> list[Json]:
    message = _groups_ignored(dataset, evaluation)
    if not message and not any(entry.sample.group for entry in dataset.entries):
        message = _subject_column(dataset) or _look_alike(dataset)
    return [{"kind": "replicates", "message": message}] if message else []


def _groups_ignored(dataset: Dataset, evaluation: Evaluation) -> str:
    named = {entry.sample.id: entry.sample.group for entry in dataset.entries}
    scored = evaluation.scored
    pairs = {
        (named.get(entry.sample.id), group)
        for entry, group in zip(scored.entries, scored.groups, strict=True)
    }
    names = [name for name, _ in pairs if name]
    if len(names) == len(set(names)):
        return ""
    return f"Samples of one group were split up, as --ignore-groups asks. {_HARM}."


def _subject_column(dataset: Dataset) -> str:
    for column in dict.fromkeys(name for entry in dataset.entries for name in entry.sample.columns):
        if _SUBJECT.fullmatch(plain_name(column)):
            cells = [entry.sample.column(column) for entry in dataset.entries]
            subjects = [cell for cell, _ in set(zip(cells, dataset.groups.tolist(), strict=True)) if cell]
            if len(set(dataset.labels)) < len(set(subjects)) < len(subjects):
                return (
                    f"Several samples share a value in the sheet's column {column!r}, but the sheet has no "
                    f"groups. {_HARM}: name that column 'group', or add --group-by {column}."
                )
    return ""


def _look_alike(dataset: Dataset) -> str:
    # Replicates mostly have neighbouring names, so a stretch keeps them where a random draw would not.
    distinct = np.unique(dataset.groups, return_index=True)[1]
    labels = np.array(dataset.labels)[distinct]
    classes = np.unique(labels)
    most = max(_MOST_SAMPLES[dataset.kind] // len(classes), 2 * _MOST_REPLICATES)
    sets, n_seen = [], 0
    for name in classes:
        own = distinct[labels == name][:most]
        if len(own) >= 4:
            n_seen += len(own)
            sets += [own[members] for members in tight_sets(fingerprints(map(dataset.load, own)))]
    n_alike = sum(map(len, sets))
    if len(sets) < 3 or n_alike < _LEAST_SHARE * n_seen:
        return ""
    return (
        f"{n_alike} of {n_seen} samples look like replicates of each other (such as "
        f"{some((dataset.ids[index] for index in sets[0]), 3)}), but the sheet has no groups. "
        f"{_HARM}: add a column 'group' that names the patient, biopsy or colony."
    )


def tight_sets(vectors: np.ndarray) -> list[np.ndarray]:
    """Small sets of rows that are all one another's nearest, with a clear gap to every other row."""
    centred = vectors - vectors.mean(axis=0)
    products = centred @ centred.T
    squares = np.maximum(np.diag(products)[:, None] + np.diag(products) - 2 * products, 1e-12)
    largest = min(_MOST_REPLICATES, len(vectors) // 2)
    nearest = np.argsort(squares, axis=1, kind="stable")[:, : largest + 1]
    distances = np.sqrt(np.take_along_axis(squares, nearest, axis=1))
    found: list[np.ndarray] = []
    taken = np.zeros(len(vectors), bool)
    for size in range(largest, 1, -1):
        sets, of_row, votes = np.unique(
            np.sort(nearest[:, :size]), axis=0, return_inverse=True, return_counts=True
        )
        gaps = np.bincount(of_row, distances[:, size]) / np.bincount(of_row, distances[:, size - 1])
        for members in sets[(votes == size) & (gaps >= _GAP)]:
            if not taken[members].any():
                taken[members] = True
                found.append(members)
    return found
