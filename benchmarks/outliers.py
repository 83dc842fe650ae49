"""How often `predict` says `outlier`: of known spectra, of an isolate that training never saw, of blanks.

    python benchmarks/outliers.py FOLDER_OF_WIDE_TABLES

The status does not depend on the classifier, so none is trained. The blanks are simulated.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from msimg_cli import Dataset, open_dataset
from msimg_cli.datasets.building.axes import BinRequest
from msimg_cli.datasets.building.build import build_dataset
from msimg_cli.datasets.inputs.resolve import resolve_inputs
from msimg_cli.evaluation.splits import k_folds
from msimg_cli.models.novelty import Novelty
from msimg_cli.models.sample_summaries import summarise_all
from msimg_cli.training.novelty_fit import fit_novelty


def blanks(spectrum: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """A flat line, faint noise, noise as strong as the spectrum, and its baseline under noise."""
    level, noise = np.abs(spectrum).mean(), np.abs(random.normal(size=(3, len(spectrum))))
    width = len(spectrum) // 20
    baseline = uniform_filter1d(minimum_filter1d(spectrum, width), width)
    roughness = np.median(np.abs(np.diff(spectrum))) or level / 100
    flat = np.full(len(spectrum), level)
    return [flat, level / 100 * noise[0], level * noise[1], baseline + roughness * noise[2]]


def flagged(novelty: Novelty, spectra: Dataset | list[np.ndarray]) -> np.ndarray:
    """As for a model that depends on the scale of a spectrum, which flags the most."""
    checks = novelty.check(summarise_all(np.array(list(spectra)), novelty.columns))
    return np.array([bool(check.outlier or check.odd_signal) for check in checks])


def folds(dataset: Dataset, seed: int) -> Iterator[tuple[Novelty, Dataset]]:
    """What is learnt from four fifths of the groups, and the other fifth."""
    targets = np.unique(dataset.labels, return_inverse=True)[1]
    for rest, held in k_folds(targets, dataset.groups, 5, seed):
        yield fit_novelty(dataset.subset(rest)), dataset.subset(held)


def share(flags: list[np.ndarray]) -> str:
    joined = np.concatenate(flags)
    return f"{joined.sum():,} of {len(joined):,} ({100 * joined.mean():.1f} %)"


def known_and_blank(dataset: Dataset, seed: int) -> tuple[str, str]:
    random, known, blank = np.random.default_rng(seed), [], []
    for novelty, held in folds(dataset, seed):
        known.append(flagged(novelty, held))
        blank += [flagged(novelty, blanks(spectrum, random)) for spectrum in held]
    return share(known), share(blank)


def one_class_left_out(dataset: Dataset, seed: int) -> None:
    labels, known, unseen = np.array(dataset.labels), [], {}
    for name in np.unique(labels):
        strangers, unseen[name] = dataset.subset(np.flatnonzero(labels == name)), []
        for novelty, held in folds(dataset.subset(np.flatnonzero(labels != name)), seed):
            known.append(flagged(novelty, held))
            unseen[name].append(flagged(novelty, strangers))
    print(f"  known classes: {share(known)}")
    print(f"  the class left out: {share([flags for own in unseen.values() for flags in own])}")
    print("  by class:", ", ".join(f"{name} {np.mean(own):.0%}" for name, own in unseen.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="of the folds and the blanks")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="msimg-bench-") as folder:
        for table in sorted(asked.folder.glob("*.csv*")):
            name = table.name.partition(".")[0]
            build_dataset(resolve_inputs([str(table)]), Path(folder, name), BinRequest(), force=False)
            dataset = open_dataset(Path(folder, name))
            print("{}: known {}; blanks {}".format(name, *known_and_blank(dataset, asked.seed)), flush=True)
            if name.startswith("bacteria"):
                one_class_left_out(dataset, asked.seed)


if __name__ == "__main__":
    main()
