"""`predict`: a cold start, the network alone, and from raw file to label.

The data is simulated. The networks are untrained, which does not change the time that they take.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from msimg_cli import load_model, open_dataset, plugins
from msimg_cli.evaluation.learner import Fit, Member
from msimg_cli.evaluation.members import save_members
from msimg_cli.models.model import NOVELTY
from msimg_cli.simulation.cohort import FULL_SIZE, write_cohort
from msimg_cli.simulation.spectra import SpectraSet, simulate_spectrum, write_spectra_table
from msimg_cli.steps.chain import Preparation
from msimg_cli.system import parallel
from msimg_cli.system.arrays import write_arrays
from msimg_cli.system.csv_files import write_csv
from msimg_cli.training.config import lineage_entry, write_config
from msimg_cli.training.networks.classifier import NetworkClassifier
from msimg_cli.training.novelty_fit import fit_novelty
from rivals import plain_torch
from timing import Row, best, call, command, msimg, script

RIVAL = Path(__file__).parents[1] / "rivals" / "predict_pymzml_torch.py"
SPECTRA = SpectraSet(n_spectra=32, n_classes=2, n_points=15_000)


def untrained_model(folder: Path, dataset_path: Path, representation: str, backbone: str) -> list:
    """Write a model folder, and return the network's input for each sample."""
    dataset = open_dataset(dataset_path)
    preparation = Preparation.fit(representation, dataset, plugins.RepresentationOptions())
    features = [preparation.transform(dataset.load(index)) for index in range(len(dataset))]
    torch.manual_seed(0)
    network = plugins.load("backbones", backbone)(features[0].shape, 2, "compact")
    for weights in network.head.parameters():  # small, or the probabilities would be just 0 and 1
        torch.nn.init.normal_(weights, std=1e-3)
    classifier = NetworkClassifier(network, backbone, "compact", features[0].shape)
    folder.mkdir()
    members = save_members(folder, "untrained", Fit([Member(preparation, classifier)]), dataset.subset([0]))
    novelty = fit_novelty(dataset).state()
    write_arrays(folder / NOVELTY, novelty.arrays)
    write_config(folder, dataset, members, [lineage_entry(dataset, backbone, 0)], novelty=novelty.settings)
    return features


def network_alone(title: str, model: Path, features: Sequence, plain: torch.nn.Module) -> Row:
    """On one core. torch gets its batch ready and dense, and the quicker of two batch sizes."""
    batch = torch.from_numpy(np.array(features, np.float32))
    batch, threads = batch[:, None] if batch.dim() == 2 else batch, torch.get_num_threads()
    parallel.configure(1)
    torch.set_num_threads(1)
    graph, plain = load_model(model).model.members[0].graph, plain.eval()
    with torch.inference_mode():
        ours = best(lambda: call(lambda: graph.run(features)))
        tries = [call(lambda n=n: [plain(part) for part in batch.split(n)]) for n in (1, len(batch)) * 2]
    parallel.configure(None)
    torch.set_num_threads(threads)
    theirs = min(tries, key=lambda cost: cost.cpu_s).per(len(batch))
    return Row("`predict`, the network alone", title, ours.per(len(batch)), "eager torch", theirs, 2, "cpu_s")


def spectra(folder: Path) -> Iterator[Row]:
    msimg("bin", write_spectra_table(folder / "table.csv", SPECTRA), "-o", folder / "spectra")
    features = untrained_model(folder / "lenet", folder / "spectra", "minmax", "lenet")
    write_csv(
        folder / "new.csv", zip(SPECTRA.mz.tolist(), simulate_spectrum(SPECTRA, 99).tolist(), strict=True)
    )
    ours = best(lambda: msimg("predict", folder / "lenet", folder / "new.csv"))
    theirs = best(lambda: command(sys.executable, "-c", "import torch"))
    yield Row(
        "`predict`, cold", "one spectrum of 15,000 points, lenet", ours, "`import torch`", theirs, 4, "cpu_s"
    )
    plain = plain_torch.network_1d("lenet", "compact", SPECTRA.n_points, 2)
    yield network_alone("lenet on 15,000 points", folder / "lenet", features, plain)


def raw_to_label(folder: Path, files: Sequence[Path]) -> Row:
    model, rows = folder / "resnet50", folder / "rows.csv"
    ours = msimg("predict", model, *files, "-o", rows, "--force")
    theirs = script(RIVAL, model, folder / "theirs.npy", *files)
    answers = np.loadtxt(rows, delimiter=",", skiprows=1, usecols=(5, 6), ndmin=2)
    np.testing.assert_allclose(answers, np.load(folder / "theirs.npy"), atol=1e-3)
    size = f"{len(files)} full-size run{'s' * (len(files) > 1)}, ResNet50"
    remark = f"whole commands; {ours.cpu_s:.3g} against {theirs.cpu_s:.3g} CPU s"
    return Row(
        "`predict`, raw file to label", size, ours, "pymzml, SciPy, eager torch", theirs, 5, remark=remark
    )


def runs(folder: Path) -> Iterator[Row]:
    msimg("bin", write_cohort(folder / "raw", replace(FULL_SIZE, n_runs=4)), "-o", folder / "runs")
    features = untrained_model(folder / "resnet50", folder / "runs", "daps", "resnet50")
    shape = features[0].shape
    filled = np.mean([len(stack.values) for stack in features]) / np.prod(shape)
    row = network_alone(
        "ResNet50 on {} × {} × {}".format(*shape),
        folder / "resnet50",
        features,
        plain_torch.resnet50(shape[0], 2),
    )
    yield replace(row, remark=f"{filled:.0%} of the cells are not zero")
    originals, files = sorted((folder / "raw").glob("*.mzML")), [folder / f"{n}.mzML" for n in range(24)]
    for number, file in enumerate(files):
        file.hardlink_to(originals[number % len(originals)])
    msimg("predict", folder / "resnet50", files[0])  # a new installation compiles its loops once
    one, batch = raw_to_label(folder, files[:1]), raw_to_label(folder, files)
    yield from (one, batch)
    pairs = (batch.ours, one.ours), (batch.theirs, one.theirs)
    ours, theirs = (many.beyond(first).per(len(files) - 1) for many, first in pairs)
    remark = "without start-up; most of it is reading the file, as in `bin`"
    yield replace(batch, input="each further run", ours=ours, theirs=theirs, clock="cpu_s", remark=remark)


def run(folder: Path, large: bool) -> Iterator[Row]:
    return runs(folder) if large else spectra(folder)
