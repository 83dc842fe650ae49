"""What a bundled trunk gains on sets that it never saw. The result is printed, and written into its card.

python benchmarks/zoo_gain.py TABLES BACKBONE [--scratch]

TABLES is the folder of the wide tables in `UNSEEN`. Every learner gets the same input and the same folds.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from msimg_cli.evaluation.comparison import sign_flip_p_value
from msimg_cli.evaluation.loop import evaluate
from msimg_cli.evaluation.result import Plan, Scored
from msimg_cli.models.hub.resolve import resolve_model
from msimg_cli.models.model import Model
from msimg_cli.reports.card import table
from msimg_cli.training.transfer.learner import TransferLearner
from msimg_cli.training.transfer.trunks import open_trunk, untrained_trunk
from msimg_recipes.building import describe
from msimg_recipes.cumulative import bin_table, table_path

UNSEEN = "ovarian", "plant-pos", "plant-neg", "prostate-peaks"
OURS, UNTRAINED, SCRATCH = "This trunk", "An untrained trunk", "Training from scratch"
HEADING = "## Gain"
LEVEL = 0.05


def group_credits(scored: Scored) -> np.ndarray:
    """Each group's part of the balanced accuracy."""
    sizes = np.bincount(scored.targets)
    is_right = scored.probabilities.argmax(axis=1) == scored.targets
    return np.bincount(scored.groups, is_right / sizes[scored.targets] / len(sizes))


def measure(path: Path, backbone: str, scratch: bool) -> dict[str, np.ndarray]:
    with tempfile.TemporaryDirectory() as work:
        dataset = bin_table(path, Path(work, "dataset"))
        ours = TransferLearner(open_trunk("cumulative", backbone))
        assert not np.isin(dataset.digests, ours.trunk.trained_on).any()
        learners = {OURS: ours, UNTRAINED: replace(ours, trunk=untrained_trunk(backbone, 0))}
        learners |= {SCRATCH: ours.from_scratch(dataset)} if scratch else {}
        return {
            name: group_credits(evaluate(dataset, learner, Plan("cv"), Path(work, name), ship=False).scored)
            for name, learner in learners.items()
        }


def verdict(results: dict[str, dict[str, np.ndarray]], rival: str) -> str:
    differences = {name: credits[OURS] - credits[rival] for name, credits in results.items()}
    clear = {name: d.sum() for name, d in differences.items() if sign_flip_p_value(d) < LEVEL / len(results)}
    better, worse = ([name for name, gain in clear.items() if sign * gain > 0] for sign in (1, -1))
    mean = np.mean([difference.sum() for difference in differences.values()])
    found = f"a gain on {', '.join(better)}" if better else "no gain that can be told from chance"
    return f"**Against {rival.lower()}: {found}{', and a loss on ' * bool(worse)}{', '.join(worse)}.** " + (
        f"The mean difference is {mean:+.3f}."
    )


def account(results: dict[str, dict[str, np.ndarray]], command: str) -> str:
    names = list(results[UNSEEN[0]])
    rows = [[name, *(f"{own.sum():.3f}" for own in credits.values())] for name, credits in results.items()]
    method = (
        "Balanced accuracy on public sets that the trunk never saw, by grouped 5-fold cross-validation with "
        "one seed. Trunks are frozen under the ridge head, as in `msimg transfer`. A gain or a loss is a "
        f"paired sign-flip test at p < {LEVEL}, corrected for {len(results)} sets. Measured by `{command}`."
    )
    parts = [HEADING, *(verdict(results, rival) for rival in names[1:]), table(["Set", *names], rows), method]
    return "\n\n".join(parts + [f"{SCRATCH} was not measured."] * (SCRATCH not in names))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("backbone", choices=["lecun", "lenet", "vgg9"])
    parser.add_argument("--scratch", action="store_true", help="also train the network from scratch")
    asked = parser.parse_args()
    results = {
        name: measure(table_path(asked.tables, name), asked.backbone, asked.scratch) for name in UNSEEN
    }
    gain = account(results, f"benchmarks/zoo_gain.py TABLES {asked.backbone}{' --scratch' * asked.scratch}")
    print(gain)
    model = Model.open(resolve_model(f"cumulative-{asked.backbone}"))
    describe(model.folder, f"{model.config['about'].partition(HEADING)[0].rstrip()}\n\n{gain}")


if __name__ == "__main__":
    main()
