"""Recognising replicates that the sheet does not declare, by their names and by their likeness."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.fingerprints import peak_fingerprints
from msimg_cli.system.algebra import squared_distances

# A rule is a pattern for a sample's name. What its groups capture names the subject.
_WORD, _GAP_BETWEEN = r"[^\W_]+", r"[\W_]+"
_MARKED = (
    r"(?i)(.*?)(?:[\W_]+|(?<=\d))(?:tech(?:nical)?[\W_]?(?:rep)?|rep(?:l|licate)?)[\W_]?\d+((?:[\W_].*)?)"
)
_LETTERED = r"(.*\d)[^\W\d_]\d?"  # P07b or P07r2
_OCCASION = re.compile(r"(?i)(?<![a-z])(batch|plate|day|week|site|lab|run|b|d)[\W_]?\d")
_MOST_WORDS = 8
_MOST_SAMPLES = {"spectra": 1000, "runs": 200, "tensors": 400}
_MOST_REPLICATES = 12
_LEAST_Z = 3.0  # standard errors by which namesakes must be more alike than strangers
_GAP = 1.3  # how much farther the nearest stranger lies than the farthest replicate
_LEAST_SHARE, _FEWEST_SETS = 0.3, 4
_CLEAR_EVIDENCE = 2.5  # standard errors by which the gaps around sets exceed those of chance
_FARTHER = 8  # neighbours beyond a set, which show how large gaps are by chance


@dataclass(frozen=True)
class Replicates:
    example: Sequence[str]  # the ids of a few samples that belong together
    rule: str = ""  # empty if it is not evident which samples those are
    is_clear: bool = True  # else the evidence is enough for a finding, and not for a stop


def subject_names(rule: str, ids: Sequence[str]) -> list[str]:
    """The subject that `rule` reads from each id. An id that it does not fit is its own subject."""
    matches = map(re.compile(rule).fullmatch, ids)
    return ["".join(match.groups()) if match else name for name, match in zip(ids, matches, strict=True)]


def _rules(ids: Sequence[str]) -> Iterator[str]:
    """Keep a stretch of the words of a name, or drop a word or an ending."""
    n_words = min(_MOST_WORDS, max(len(re.findall(_WORD, name)) for name in ids[:: len(ids) // 100 + 1]))
    leading, trailing = f"(?:{_WORD}{_GAP_BETWEEN})", f"(?:{_GAP_BETWEEN}{_WORD})"
    yield _LETTERED
    for count in range(1, n_words):
        yield f"(.+?){trailing}{{{count}}}"
        yield f"{leading}{{{count}}}(.+)"
        if count < n_words - 1:
            yield f"({leading}{{{count}}}){leading}(.+)"
        for first in range(n_words - count):
            yield f"{leading}{{{first}}}({_WORD}{trailing}{{{count - 1}}})(?:{_GAP_BETWEEN}.*)?"


def _numbered(values: Sequence[object] | np.ndarray) -> np.ndarray:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


def _centred(vectors: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Less the mean of each cell that has three rows or more."""
    for cell in np.flatnonzero(np.bincount(cells) > 2):
        vectors[cells == cell] -= vectors[cells == cell].mean(axis=0)
    return vectors


def _conditions(names: Sequence[str], strata: np.ndarray) -> np.ndarray:
    """Number the names by the words that several classes have: `WT_male` and `KO_male` name no subjects."""
    words = [[word for word in re.findall(_WORD, name) if word.isalpha()] for name in names]
    pairs = {(word, stratum) for own, stratum in zip(words, strata, strict=True) for word in own}
    n_classes = Counter(word for word, _ in pairs)
    return _numbered([tuple(word for word in own if n_classes[word] > 1) for own in words])


class _Search:
    def __init__(self, dataset: Dataset) -> None:
        study = dataset.study
        self.dataset, self.strata = dataset, _numbered(study.labels)
        self.targets = _numbered(study.values) if study.has_values else self.strata

    def divide_classes(self, subjects: np.ndarray) -> bool:
        """`case_1`, `case_2` and `WT_rep1`, `WT_rep2` only count the samples of a class."""
        firsts = np.unique(subjects, return_index=True)[1]
        return bool(np.count_nonzero(np.bincount(self.strata[firsts]) > 1) >= min(2, self.strata.max() + 1))

    def share_targets(self, subjects: np.ndarray) -> bool:
        sizes = np.bincount(subjects)
        n_targets = np.bincount(np.unique(subjects * len(subjects) + self.targets) // len(subjects))
        return bool(np.count_nonzero(sizes > 1) > 2 and np.mean(n_targets[sizes > 1] == 1) >= 0.9)

    def are_alike(self, subjects: np.ndarray, names: Sequence[str]) -> bool:
        """Whether namesakes are more alike than others of their class, once batches are allowed for."""
        order = np.argsort(subjects, kind="stable")
        order = order[np.argsort(np.bincount(subjects)[subjects[order]] == 1, kind="stable")]
        most = _MOST_SAMPLES[self.dataset.kind] // 2
        starts = np.flatnonzero(np.diff(subjects[order]))[:most] + 1
        chosen = np.concatenate([own[:_MOST_REPLICATES] for own in np.split(order, starts)])[:most]
        # The other words of a name, such as batch01, may stand for a batch that the sheet does not give.
        words = [re.findall(_WORD, self.dataset.ids[index].replace(names[index], " ")) for index in chosen]
        counts = Counter(word for own in words for word in own)
        rests = _numbered([tuple(word for word in own if counts[word] > 2) for own in words])
        strata, subjects = self.strata[chosen], subjects[chosen]
        cells = _numbered(list(zip(strata, self.dataset.study.batches[chosen], strict=True)))
        vectors = peak_fingerprints(self.dataset.subset(chosen))
        for shared in (cells, rests, _conditions([names[index] for index in chosen], strata)):
            vectors = _centred(vectors, shared)
        vectors /= vectors.std(axis=0) + 1e-12
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
        likeness, are_namesakes = vectors @ vectors.T, subjects[:, None] == subjects
        pairs, share_rest = np.triu(strata[:, None] == strata, 1), rests[:, None] == rests
        pairs &= share_rest if share_rest[pairs & are_namesakes].all() else ~share_rest
        own, others = likeness[pairs & are_namesakes], likeness[pairs & ~are_namesakes]
        if min(len(own), len(others)) < 3:
            return False
        n_independent = min(len(own), len(chosen) - len(set(subjects)))
        return bool((own.mean() - others.mean()) * np.sqrt(n_independent) > _LEAST_Z * others.std())

    def by_name(self) -> Replicates | None:
        ids, doubtful = self.dataset.ids, None
        readings = {_MARKED: subject_names(_MARKED, ids)}
        for rule in _rules(ids):
            names = subject_names(rule, ids)
            if names not in readings.values() and len(set(names)) < len(ids):
                readings[rule] = names
        # The coarsest reading comes first: of P07_left_1, the patient and not the biopsy.
        for rule, names in sorted(readings.items(), key=lambda reading: len(set(reading[1]))):
            subjects = _numbered(names)
            sizes = np.bincount(subjects)
            if sizes.max() == 1 or not self.divide_classes(subjects):
                continue
            example = [ids[index] for index in np.flatnonzero(subjects == np.argmax(sizes > 1))]
            if rule == _MARKED:
                return Replicates(example, rule)
            if self.share_targets(subjects) and self.are_alike(subjects, names):
                if np.count_nonzero(sizes > 1) >= sizes.max():
                    return Replicates(example, rule)
                # A few large sets may be subjects, or the samples of one class from one day.
                if not _OCCASION.search(names[ids.index(example[0])]):
                    doubtful = Replicates(example)
        return doubtful

    def by_likeness(self) -> Replicates | None:
        """Among the first samples of each class: replicates mostly follow each other."""
        distinct = np.sort(np.unique(self.dataset.groups, return_index=True)[1])
        strata, most = self.strata[distinct], _MOST_SAMPLES[self.dataset.kind]
        each = max(most // (strata.max() + 1), 2 * _MOST_REPLICATES)
        chosen = np.concatenate([distinct[strata == own][:each] for own in np.unique(strata)[:most]])[:most]
        vectors = peak_fingerprints(self.dataset.subset(chosen))
        sets, gaps = _apart_from_the_rest(vectors, self.strata[chosen], self.targets[chosen])
        share = sum(map(len, sets)) / len(chosen)
        if len(sets) < _FEWEST_SETS or share < _LEAST_SHARE or share * np.median(gaps) <= 1:
            return None
        evidence = (share * np.median(gaps) - 1) * np.sqrt(len(sets))
        example = sorted(self.dataset.ids[index] for index in chosen[sets[0]])
        return Replicates(example, is_clear=bool(evidence > _CLEAR_EVIDENCE))


def find_replicates(dataset: Dataset) -> Replicates | None:
    """In a dataset that has no groups."""
    search = _Search(dataset)
    return search.by_name() or search.by_likeness()


def _apart_from_the_rest(
    vectors: np.ndarray, strata: np.ndarray, targets: np.ndarray
) -> tuple[list[np.ndarray], list[float]]:
    """Small sets of rows with one target that are all one another's nearest, and the gap around each.

    A gap is in units of those that chance leaves, which are large where few features vary. Among independent
    rows, k times the log of the ratio of the distances to neighbours k + 1 and k is exponential, with the
    same mean for every k. All classes are searched at once, as rows of one day have its other classes near.
    """
    squares = np.maximum(squared_distances(vectors, vectors), 1e-12)
    np.fill_diagonal(squares, 0)
    nearest = np.argsort(squares, axis=1, kind="stable")[:, : _MOST_REPLICATES + _FARTHER + 1]
    steps = np.diff(np.log(np.take_along_axis(squares, nearest[:, 1:], axis=1))) / 2
    scaled, in_class = steps * np.arange(1, steps.shape[1] + 1), strata[nearest[:, 2:]] == strata[:, None]
    found, found_gaps = [], []
    taken, class_sizes = np.zeros(len(nearest), bool), np.bincount(strata)[strata]
    for size in range(min(_MOST_REPLICATES, len(vectors) // 2), 1, -1):
        beyond = np.s_[:, size - 1 : size - 1 + _FARTHER]
        if not in_class[beyond].any():
            continue
        by_chance = np.median(scaled[beyond][in_class[beyond]]) / np.log(2) + 1e-9
        sets, of_row, votes = np.unique(np.sort(nearest[:, :size]), False, True, True, axis=0)
        gaps = np.bincount(of_row, steps[:, size - 2]) / votes
        for at in np.flatnonzero((votes == size) & (gaps >= np.log(_GAP))):
            members = sets[at]
            is_part = 2 * size <= class_sizes[members[0]]
            if is_part and len(set(targets[members])) == 1 and not taken[members].any():
                taken[members] = True
                found.append(members)
                found_gaps.append(gaps[at] * (size - 1) / by_chance)
    return found, found_gaps
