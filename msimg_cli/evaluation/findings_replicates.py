"""Whether replicates may have stood on both sides of a split."""

import re
from collections.abc import Callable

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.findings_circumstances import plain_name
from msimg_cli.evaluation.fingerprints import fingerprints
from msimg_cli.evaluation.folds import regrouped
from msimg_cli.evaluation.result import Plan
from msimg_cli.system.algebra import squared_distances
from msimg_cli.system.console import some
from msimg_cli.system.json_files import Json

_SUBJECT = re.compile(
    "(patient|subject|donor|participant|individual|animal|mouse|rat|biopsy|colony|specimen)(id|no|number)?"
)
_LAST_PART = re.compile(r"[\W_]+[^\W_]+$|(?<=\d)[^\W\d_]\d?$")  # of P07_rep2, P07-2, P07b or P07r2
_MOST_SAMPLES = {"spectra": 1000, "runs": 200, "tensors": 400}
_MOST_REPLICATES = 12
_GAP = 1.3  # how much farther the nearest stranger lies than the farthest replicate
_LEAST_SHARE = 0.3
_HARM = "Replicates that count as independent make a score look better and surer than it is"


def find_replicates(dataset: Dataset, plan: Plan) -> list[Json]:
    split_as = regrouped(dataset, plan)
    named = {(entry.sample.group, own) for entry, own in zip(dataset.entries, split_as.groups, strict=True)}
    groups = [name for name, _ in named if name]
    message = ""
    if len(set(groups)) < len(groups):
        message = f"Samples of one group were split up, as --ignore-groups asks. {_HARM}."
    elif column := subject_column(split_as):
        message = (
            f"Samples that share a value in the sheet's column {column!r} were not kept together. "
            f"{_HARM}: add --group-by {column}, or name that column 'group'."
        )
    elif not groups and not plan.group_by:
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


def _stretches(dataset: Dataset) -> Dataset:
    """The first samples of each class. Replicates mostly follow each other, and a random draw parts them."""
    distinct = np.sort(np.unique(dataset.groups, return_index=True)[1])
    labels, most = np.array(dataset.labels)[distinct], _MOST_SAMPLES[dataset.kind]
    names = np.unique(labels)
    each = max(most // len(names), 2 * _MOST_REPLICATES)
    return dataset.subset(np.concatenate([distinct[labels == name][:each] for name in names[:most]])[:most])


def _look_alike(dataset: Dataset) -> str:
    drawn = _stretches(dataset)
    ids, labels = np.array(drawn.ids), np.array(drawn.labels)
    vectors = fingerprints(map(drawn.load, range(len(drawn))), peaks_only=True)
    sets = _apart_from_the_rest(vectors, labels) or _alike_in_name(vectors, labels, ids)
    if not sets:
        return ""
    return (
        f"{len(np.unique(np.concatenate(sets)))} of {len(drawn)} samples look like replicates of each other "
        f"(such as {some(sorted(ids[sets[0]]), 3)}), but the sheet has no groups. "
        f"{_HARM}: add a column 'group' that names the patient, biopsy or colony."
    )


def _apart_from_the_rest(vectors: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """All classes are searched at once: samples that merely share a day have its other classes near them."""
    _, targets, sizes = np.unique(labels, return_inverse=True, return_counts=True)

    def could_be_one_subject(members: np.ndarray) -> bool:
        return len(set(targets[members])) == 1 and 2 * len(members) <= sizes[targets[members[0]]]

    sets = tight_sets(*neighbours(vectors), could_be_one_subject)
    return sets if len(sets) >= 3 and sum(map(len, sets)) >= _LEAST_SHARE * len(labels) else []


def _alike_in_name(vectors: np.ndarray, labels: np.ndarray, ids: np.ndarray) -> list[np.ndarray]:
    """Samples whose nearest has the same name but for its last part, if they are far more than by chance."""
    pairs, chances = [], []
    for own in (np.flatnonzero(labels == name) for name in np.unique(labels)):
        _, family, sizes = np.unique([_LAST_PART.sub("", name) for name in ids[own]], False, True, True)
        named = np.flatnonzero((sizes[family] > 1) & (sizes[family] <= min(_MOST_REPLICATES, len(own) / 2)))
        nearest = neighbours(vectors[own])[0]
        pairs += [own[nearest[i, :2]] for i in named if family[nearest[i, 1]] == family[i]]
        chances += ((sizes[family[named]] - 1) / (len(own) - 1)).tolist()
    # Nearest neighbours come in pairs, which doubles the variance of their count.
    spread = np.sqrt(2 * sum(chance * (1 - chance) for chance in chances))
    return pairs if len(pairs) - sum(chances) >= max(3.5 * spread, len(chances) / 8, 4) else []


def neighbours(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest rows, itself first, and their distances: enough for the largest set."""
    squares = np.maximum(squared_distances(vectors, vectors), 1e-12)
    np.fill_diagonal(squares, 0)
    nearest = np.argsort(squares, axis=1, kind="stable")[:, : min(_MOST_REPLICATES, len(vectors) // 2) + 1]
    return nearest, np.sqrt(np.take_along_axis(squares, nearest, axis=1))


def tight_sets(
    nearest: np.ndarray, distances: np.ndarray, allowed: Callable[[np.ndarray], bool]
) -> list[np.ndarray]:
    """Small sets of rows that are all one another's nearest, with a clear gap to every other row."""
    found: list[np.ndarray] = []
    taken = np.zeros(len(nearest), bool)
    for size in range(nearest.shape[1] - 1, 1, -1):
        sets, of_row, votes = np.unique(
            np.sort(nearest[:, :size]), axis=0, return_inverse=True, return_counts=True
        )
        gaps = np.bincount(of_row, distances[:, size]) / np.bincount(of_row, distances[:, size - 1])
        for members in sets[(votes == size) & (gaps >= _GAP)]:
            if not taken[members].any() and allowed(members):
                taken[members] = True
                found.append(members)
    return found
