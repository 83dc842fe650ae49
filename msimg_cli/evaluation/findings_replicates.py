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
_LAST_PART = re.compile(r"[\W_]+[^\W_]+$|(?<=\d)[^\W\d_]\d?$")  # of P07_rep2, P07-2, P07b or P07r2
_MOST_SAMPLES = {"spectra": 1000, "runs": 200, "tensors": 400}
_MOST_REPLICATES = 12
_GAP = 1.3  # how much farther the nearest stranger lies than the farthest replicate
_LEAST_SHARE = 0.3
_HARM = "Replicates that count as independent make a score look better and surer than it is"

Class = tuple[list[str], np.ndarray]  # the ids and fingerprints of one class's samples


def find_replicates(dataset: Dataset, evaluation: Evaluation) -> list[Json]:
    if any(entry.sample.group for entry in evaluation.scored.entries):
        return []
    named = [entry.sample.group for entry in dataset.entries if entry.sample.group]
    if named:
        split_up = len(set(named)) < len(named)
        message = f"Samples of one group were split up, as --ignore-groups asks. {_HARM}." * split_up
    elif column := subject_column(dataset):
        message = (
            f"Several samples share a value in the sheet's column {column!r}, but the sheet has no "
            f"groups. {_HARM}: name that column 'group'."
        )
    else:
        message = _look_alike(dataset)
    return [{"kind": "replicates", "message": message}] if message else []


def subject_column(dataset: Dataset) -> str | None:
    """A column that names patients or the like, some of whom stand in several groups."""
    for column in dict.fromkeys(name for entry in dataset.entries for name in entry.sample.columns):
        if _SUBJECT.fullmatch(plain_name(column)):
            cells = [entry.sample.column(column) for entry in dataset.entries]
            subjects = [cell for cell, _ in set(zip(cells, dataset.groups.tolist(), strict=True)) if cell]
            if len(set(dataset.labels)) < len(set(subjects)) < len(subjects):
                return column
    return None


def _look_alike(dataset: Dataset) -> str:
    # Replicates mostly have neighbouring names, so a stretch keeps them where a random draw would not.
    distinct = np.unique(dataset.groups, return_index=True)[1]
    labels = np.array(dataset.labels)[distinct]
    names = np.unique(labels)
    most = max(_MOST_SAMPLES[dataset.kind] // len(names), 2 * _MOST_REPLICATES)
    stretches = [dataset.subset(distinct[labels == name][:most]) for name in names]
    classes = [(own.ids, fingerprints(map(own.load, range(len(own))))) for own in stretches if len(own) >= 4]
    sets = _apart_from_the_rest(classes) or _alike_in_name(classes)
    if not sets:
        return ""
    return (
        f"{len(set().union(*sets))} of {sum(len(ids) for ids, _ in classes)} samples look like replicates of "
        f"each other (such as {some(sorted(sets[0]), 3)}), but the sheet has no groups. "
        f"{_HARM}: add a column 'group' that names the patient, biopsy or colony."
    )


def _apart_from_the_rest(classes: list[Class]) -> list[set[str]]:
    sets = []
    for ids, vectors in classes:
        # Differences between neighbouring cells leave out baselines, which unrelated spectra share.
        found = tight_sets(*neighbours(np.diff(vectors, prepend=0)))
        sets += [{ids[member] for member in members} for members in found]
    enough = len(sets) >= 3 and sum(map(len, sets)) >= _LEAST_SHARE * sum(len(ids) for ids, _ in classes)
    return sets if enough else []


def _alike_in_name(classes: list[Class]) -> list[set[str]]:
    """Samples whose nearest has the same name but for its last part, if they are far more than by chance."""
    pairs, chances = [], []
    for ids, vectors in classes:
        nearest = neighbours(vectors)[0]
        _, family, sizes = np.unique([_LAST_PART.sub("", name) for name in ids], False, True, True)
        named = np.flatnonzero((sizes[family] > 1) & (sizes[family] < nearest.shape[1]))
        pairs += [{ids[i], ids[nearest[i, 1]]} for i in named if family[nearest[i, 1]] == family[i]]
        chances += ((sizes[family[named]] - 1) / (len(ids) - 1)).tolist()
    # Nearest neighbours come in pairs, which doubles the variance of their count.
    spread = np.sqrt(2 * sum(chance * (1 - chance) for chance in chances))
    return pairs if len(pairs) - sum(chances) >= max(3.5 * spread, len(chances) / 8, 4) else []


def neighbours(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest rows, itself first, and their distances: enough for the largest set."""
    centred = vectors - vectors.mean(axis=0)
    products = centred @ centred.T
    squares = np.maximum(np.diag(products)[:, None] + np.diag(products) - 2 * products, 1e-12)
    np.fill_diagonal(squares, 0)
    nearest = np.argsort(squares, axis=1, kind="stable")[:, : min(_MOST_REPLICATES, len(vectors) // 2) + 1]
    return nearest, np.sqrt(np.take_along_axis(squares, nearest, axis=1))


def tight_sets(nearest: np.ndarray, distances: np.ndarray) -> list[np.ndarray]:
    """Small sets of rows that are all one another's nearest, with a clear gap to every other row."""
    found: list[np.ndarray] = []
    taken = np.zeros(len(nearest), bool)
    for size in range(nearest.shape[1] - 1, 1, -1):
        sets, of_row, votes = np.unique(
            np.sort(nearest[:, :size]), axis=0, return_inverse=True, return_counts=True
        )
        gaps = np.bincount(of_row, distances[:, size]) / np.bincount(of_row, distances[:, size - 1])
        for members in sets[(votes == size) & (gaps >= _GAP)]:
            if not taken[members].any():
                taken[members] = True
                found.append(members)
    return found
