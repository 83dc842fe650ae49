"""Several models in one table, with a paired test among those that were scored on the same folds."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from msimg_cli.datasets.study import joined_groups
from msimg_cli.evaluation.metrics import CLASS_SCORES, VALUE_SCORES
from msimg_cli.evaluation.predictions import read_predictions
from msimg_cli.evaluation.result import main_score
from msimg_cli.models.model import CONFIG, METRICS, PREDICTIONS
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, read_json

_MOST_EXACT_GROUPS = 16
_FLIPS = 20_000


@dataclass(frozen=True)
class _Answers:
    """The rows of predictions.csv, in an order that does not depend on the model."""

    keys: tuple[tuple[str, str, str], ...]  # each sample's content, fold and label
    groups: list[str]
    credit: np.ndarray  # each row's part of the balanced accuracy, or of R² but for a constant

    @classmethod
    def read(cls, folder: Path) -> "_Answers":
        rows = read_predictions(folder, errors="strict")
        if not all(row["digest"] for row in rows):  # the last cell
            raise ValueError(f"a row of {PREDICTIONS} is cut short")
        rows.sort(key=lambda row: (row["digest"], row["fold"], row["truth"]))
        if "value" in rows[0]:
            truth, values = (np.array([row[key] for row in rows], float) for key in ("truth", "value"))
            credit = -np.square(values - truth) / (len(rows) * truth.var() or 1)
        else:
            sizes = Counter(row["truth"] for row in rows)
            credit = np.array(
                [(row["label"] == row["truth"]) / sizes[row["truth"]] / len(sizes) for row in rows]
            )
        keys = tuple((row["digest"], row["fold"], row["truth"]) for row in rows)
        return cls(keys, [row["group"] or row["digest"] for row in rows], credit)


def sign_flip_p_value(differences: np.ndarray) -> float:
    """Two-sided: how often the sum is as large when each difference takes either sign at random."""
    differences = differences[np.abs(differences) > 1e-12]
    n, observed = len(differences), abs(differences.sum()) - 1e-12
    if n <= _MOST_EXACT_GROUPS:
        signs = 1 - 2 * (np.arange(2**n)[:, None] >> np.arange(n) & 1)
        return float(np.mean(np.abs(signs @ differences) >= observed))
    # Groups of one size and class differ by one amount, so a binomial draw flips them all at once.
    sizes, counts = np.unique(np.abs(differences).round(14), return_counts=True)
    sums = (2 * np.random.default_rng(0).binomial(counts, 0.5, (_FLIPS, len(sizes))) - counts) @ sizes
    return float((1 + np.count_nonzero(np.abs(sums) >= observed - 1e-9)) / (1 + _FLIPS))


def _read(name: str, folder: Path) -> tuple[Json, _Answers | None]:
    if not (folder / METRICS).is_file():
        raise MsimgError(
            f"{name}: has no {METRICS}; give a folder that a training command or `evaluate` wrote"
        )
    metrics = read_json(folder / METRICS)
    try:
        score = main_score(metrics)
        row = {
            "model": name,
            "learner": read_json(folder / CONFIG)["learner"] if (folder / CONFIG).is_file() else "",
            **{
                key: metrics[key]
                for key in ("protocol", "n_samples", *(VALUE_SCORES if score == "r2" else CLASS_SCORES))
            },
            "interval": metrics["intervals"].get(score),
            "batches_left_out": metrics.get("batches_left_out", {}).get(score),
            "findings": sorted({finding["kind"] for finding in metrics["findings"]}),
            **{"against": None, "difference": None, "p_value": None, "note": ""},
        }
        return row, _Answers.read(folder) if (folder / PREDICTIONS).is_file() else None
    except (LookupError, TypeError, ValueError) as failure:
        cause = f"{type(failure).__name__}: {failure}"
        raise MsimgError(f"{name}: its scores were changed ({cause}); copy the model again") from None


def compare(folders: Mapping[str, Path]) -> list[Json]:
    """One row for each model, best first. Each is tested against the best that shares its folds."""
    read = [_read(*item) for item in folders.items()]
    if len({main_score(row) for row, _ in read}) > 1:
        raise MsimgError("some of these models predict a number and others a class; compare each kind apart")
    read.sort(key=lambda pair: np.inf if (score := pair[0][main_score(pair[0])]) is None else -score)
    sharing: dict[object, list[tuple[Json, _Answers]]] = defaultdict(list)
    for row, answers in read:
        if answers is None:
            row["note"] = f"not tested: it has no {PREDICTIONS}"
        else:
            sharing[answers.keys].append((row, answers))
    for (best, its), *others in sharing.values():
        if not others and len(read) > 1:
            best["note"] = "not tested: no other model was scored on the same samples and folds"
        for row, own in others:
            groups = joined_groups(
                joined_groups(own.groups, its.groups).tolist(), [key[0] for key in own.keys]
            )
            differences = np.bincount(groups, own.credit - its.credit)
            # The best was picked after the fact, so every pair counts as a test.
            p_value = min(1.0, sign_flip_p_value(differences) * len(others) * (len(others) + 1) / 2)
            row |= {"against": best["model"], "difference": float(differences.sum()), "p_value": p_value}
    return [row for row, _ in read]
