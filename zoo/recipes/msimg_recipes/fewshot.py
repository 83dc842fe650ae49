"""The weights named `cumulative`: the few-shot learner, pretrained on simulated studies alone."""

from dataclasses import replace
from pathlib import Path

import torch

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.job_key import job_key
from msimg_cli.models.model import MODEL_FOLDER
from msimg_cli.simulation.episodes import simulated_episodes
from msimg_cli.system.arrays import Arrays
from msimg_cli.system.outputs import output_folder
from msimg_cli.training.networks import devices
from msimg_cli.training.pretrained.design import untrained_weights
from msimg_cli.training.pretrained.pretraining import train
from msimg_cli.training.transfer.trunks import fewshot_trunk, write_trunk
from msimg_recipes.building import Build, describe

STEPS = {"spectra": 6000, "tables": 3000}
CELLS = {"spectra": 20_000, "tables": 16_000}  # samples × columns in a step
_ABOUT = """## Data

These weights have seen no real spectrum. They learnt from simulated studies alone, in {spectra:,} steps on \
spectra and {tables:,} on feature tables. In each study the learner is shown some labelled samples and is \
trained on its answers for others. The simulator is part of msimg, and has 2 to 20 classes, baselines, \
drift, isotopes, saturation, missing values, batches, replicates, outliers and wrong labels. Its ranges and \
the learner's design were chosen with an eye on the public sets of msimg's accuracy tables.

Built by `msimg zoo build fewshot{options} -o MODEL`."""


def write_weights(folder: Path, by_kind: dict[str, Arrays], build: Build) -> None:
    stage = {"dataset": "simulated studies", "classes": [], "n_samples": 0, "licence": "MIT"}
    lineage = [stage | {"learner": "few-shot learner on simulated studies"}]
    trunk = replace(fewshot_trunk("cumulative", by_kind), representation="root", lineage=lineage)
    write_trunk(folder, trunk, Dataset(folder, "spectra", Binning("spectra", 0, 1, 1, 1), []))  # for any axis
    steps = {kind: build.epochs or count for kind, count in STEPS.items()}
    given = {"epochs": build.epochs, "seed": build.seed}
    options = "".join(f" --{name} {value}" for name, value in given.items() if value)
    describe(folder, _ABOUT.format(**steps, options=options))


def pretrained(kind: str, build: Build, device: torch.device) -> Arrays:
    episodes = simulated_episodes(kind, CELLS[kind], build.seed, device)
    return train(untrained_weights(kind, build.seed), episodes, build.epochs or STEPS[kind], device, kind)


def build_models(output: Path, build: Build, force: bool) -> None:
    """Write one model folder with the weights for spectra and for tables. `epochs` is the steps of each."""
    with (
        output_folder(output, MODEL_FOLDER, force, job_key(replace(build, device=""))) as draft,
        devices.claim(build.device, draft.parent) as device,
    ):
        write_weights(draft, {kind: pretrained(kind, build, device) for kind in STEPS}, build)
