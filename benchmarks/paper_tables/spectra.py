"""Tables 1 to 5 of Seddiki et al., and their comparison of bin sizes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.job_key import job_key
from msimg_cli.evaluation.learner import Learner
from msimg_cli.training.baseline import BaselineLearner
from msimg_cli.training.networks.settings import NetworkSettings
from msimg_cli.training.transfer.learner import TransferLearner
from msimg_cli.training.transfer.stages import stage_trunk, train_chain
from msimg_cli.training.transfer.trunks import open_trunk
from paper_tables.scores import (
    NOT_RUN,
    Score,
    Scorer,
    binned,
    cell,
    direction,
    gain,
    gain_cell,
    name_of,
    table,
)

BACKBONES, MODELS = ("lecun", "lenet", "vgg9"), ("svm", "rf", "lda")
STAGES = {"scratch": 0, "untrained": 0, "transfer": 1, "scenario A": 2, "scenario B": 3}  # of the chain
PRETRAINED = [method for method, stages in STAGES.items() if stages]
COARSER = 10  # the paper's 1 Da against 0.1 Da

Scores = dict[tuple[str, str], dict[str, Score]]  # by target and backbone, then by method


@dataclass(frozen=True)
class SpectraStudy:
    chain: Sequence[Path]  # the source, and two intermediate sets
    targets: Sequence[Path]
    most_bins: int | None
    settings: NetworkSettings
    score: Scorer

    def datasets(self, coarse: bool) -> dict[Path, Dataset]:
        """Each set on its own axis unless that is too long, or in a tenth as many bins."""
        found = {}
        for source in dict.fromkeys([*self.chain, *self.targets]):
            own = binned(source, self.score.work)
            n_bins = min(own.binning.n_bins, self.most_bins or own.binning.n_bins)
            n_bins = round(n_bins / COARSER) if coarse else n_bins
            found[source] = own if n_bins == own.binning.n_bins else binned(source, self.score.work, n_bins)
        return found

    def _learner(self, backbone: str, method: str, chain: Sequence[Dataset], target: Dataset) -> Learner:
        seed = self.score.plan.seed
        start = TransferLearner(open_trunk(f"untrained:{backbone}", seed=seed), settings=self.settings)
        if not STAGES[method]:
            return start.from_scratch(target) if method == "scratch" else start
        folder = self.score.work / "trunks" / job_key(*chain, start)
        trunk = stage_trunk(train_chain(start, chain[: STAGES[method]], folder, seed)[-1])
        return replace(start, trunk=trunk, freeze="all-but-last" if method == "scenario B" else "all")

    def networks(self, datasets: dict[Path, Dataset], size: str) -> Scores:
        chain = [datasets[source] for source in self.chain]
        scores: Scores = {key: {} for key in product(map(name_of, self.targets), BACKBONES)}
        for backbone, method, source in product(BACKBONES, STAGES, self.targets):
            name, target = name_of(source), datasets[source]
            learner = partial(self._learner, backbone, method, chain, target)
            is_new = source not in self.chain[: STAGES[method]]
            title = f"{name} {size} {backbone} {method}"
            scores[name, backbone][method] = self.score(title, target, learner) if is_new else None
        return {key: row for key, row in scores.items() if any(row.values())}

    def classical(self, datasets: dict[Path, Dataset]) -> dict[str, list[Score]]:
        """Raw spectra with all their bins, then the five-step chain with feature choice and a grid search."""
        learners = [BaselineLearner(model, "minmax") for model in MODELS]
        learners += [BaselineLearner(model, "maldiquant", tune=True) for model in MODELS]
        return {
            name_of(source): [
                self.score(f"{name_of(source)} {learner.name}", datasets[source], lambda own=learner: own)
                for learner in learners
            ]
            for source in self.targets
        }


def _data(study: SpectraStudy, fine: dict[Path, Dataset], coarse: dict[Path, Dataset]) -> str:
    roles = dict(zip(study.chain, ("source", "first intermediate", "second intermediate"), strict=True))
    rows = [
        [
            name_of(source),
            ", ".join(filter(None, [roles.get(source), "target" * (source in study.targets)])),
            *(len(dataset), len(set(dataset.groups)), len(set(dataset.labels))),
            f"{max(map(dataset.labels.count, set(dataset.labels))) / len(dataset):.2f}",
            *(dataset.binning.n_bins, coarse[source].binning.n_bins),
        ]
        for source, dataset in fine.items()
    ]
    header = ["Set", "Role", "Spectra", "Groups", "Classes", "Largest class", "Fine bins", "Coarse bins"]
    return table("The sets", header, rows)


def _from_scratch(scores: Scores, names: Sequence[str]) -> str:
    rows = [[name, *(cell(scores.get((name, b), {}).get("scratch")) for b in BACKBONES)] for name in names]
    return table("Table 1: three networks from scratch", ["Target", *BACKBONES], rows)


def _transfer(scores: Scores) -> str:
    rows = [
        [
            *key,
            *(cell(row[method]) for method in ("untrained", "transfer")),
            *(gain_cell([row["transfer"]], [row[other]]) for other in ("scratch", "untrained")),
        ]
        for key, row in scores.items()
    ]
    header = ["Target", "Network", "Untrained trunk", "Transfer", "Gain on scratch", "Gain on untrained"]
    return table("Table 2: transfer", header, rows)


def _cumulative(scores: Scores) -> str:
    def cells(row: dict[str, Score], method: str) -> list[str]:
        return [cell(row[method]), gain_cell([row[method]], [row["untrained"]])]

    rows = [[*key, *cells(row, "scenario A"), *cells(row, "scenario B")] for key, row in scores.items()]
    header = ["Target", "Network", "Scenario A", "Gain on untrained", "Scenario B", "Gain on untrained"]
    return table("Table 3: cumulative learning", header, rows)


def _side_by_side(scores: Scores, name: str) -> str:
    row = scores.get((name, "lenet"), dict.fromkeys(STAGES))
    return table(f"Table 4: lenet on {name}", [*STAGES], [[cell(row[method]) for method in STAGES]])


def _against_classical(scores: Scores, classical: dict[str, list[Score]]) -> str:
    def best(name: str) -> str:
        own = [
            (score, f"{backbone}, {method}")
            for (target, backbone), row in scores.items()
            for method, score in row.items()
            if target == name and score
        ]
        score, which = max(own, key=lambda pair: pair[0]["accuracy"], default=(None, ""))
        return f"{cell(score)}: {which}" if score else NOT_RUN

    columns = [f"{model}, {spectra}" for spectra in ("raw", "preprocessed") for model in MODELS]
    rows = [[name, best(name), *map(cell, row)] for name, row in classical.items()]
    return table("Table 5: against classical models", ["Target", "Best network", *columns], rows)


def _bin_sizes(fine: Scores, coarse: Scores) -> str:
    rows = [
        [
            *key,
            *map(cell, row.values()),
            gain_cell([*row.values()], [fine.get(key, {}).get(method) for method in row]),
        ]
        for key, row in coarse.items()
    ]
    return table("Bins ten times as wide", ["Target", "Network", *STAGES, "Mean gain on fine bins"], rows)


def _tally(sizes: dict[str, Scores]) -> str:
    def counts(scores: Scores, other: str) -> list[int]:
        gains = [gain([row[method]], [row[other]]) for row in scores.values() for method in PRETRAINED]
        signs = [direction(found) for found in gains if found]
        return [signs.count(sign) for sign in (1, 0, -1)]

    rows = [
        [size, other, *counts(scores, other)]
        for size, scores in sizes.items()
        for other in ("scratch", "untrained")
    ]
    header = ["Bins", "Against", "Better", "Interval includes 0", "Worse"]
    return table("How often a pretrained trunk did better", header, rows)


def _exceptions(sizes: dict[str, Scores]) -> str:
    rows = [
        [size, *key, method, gain_cell([row[method]], [row["untrained"]])]
        for size, scores in sizes.items()
        for (key, row), method in product(scores.items(), PRETRAINED)
        if (found := gain([row[method]], [row["untrained"]])) and direction(found)
    ]
    header = ["Bins", "Target", "Network", "Method", "Gain on untrained"]
    return table("Where it differed from the untrained trunk", header, rows)


def spectra_tables(study: SpectraStudy) -> Iterator[str]:
    datasets = {"fine": study.datasets(coarse=False), "coarse": study.datasets(coarse=True)}
    classical = study.classical(datasets["fine"])
    scores = {size: study.networks(own, size) for size, own in datasets.items()}
    fine, names = scores["fine"], list(classical)
    yield _data(study, *datasets.values())
    yield _from_scratch(fine, names)
    yield _transfer(fine)
    yield _cumulative(fine)
    yield _side_by_side(fine, names[0])
    yield _against_classical(fine, classical)
    yield _bin_sizes(*scores.values())
    yield _tally(scores)
    yield _exceptions(scores)
