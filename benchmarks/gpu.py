"""Run the CUDA tests, then time an epoch, pretraining and inference on the GPU beside plain torch.

Inputs are random or simulated. The script fails if the GPU's answers differ from the CPU's.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from jobs import epochs
from jobs.epochs import Case
from msimg_cli import plugins
from msimg_cli.models.runtime import Graph
from msimg_cli.simulation.episodes import simulated_episodes
from msimg_cli.system.errors import MsimgError
from msimg_cli.training.networks.classifier import NetworkClassifier
from msimg_cli.training.networks.devices import CPU
from msimg_cli.training.networks.trainer import Examples, Trainer
from msimg_cli.training.networks.weights import as_tensors
from msimg_cli.training.pretrained.pretraining import logits
from msimg_recipes import fewshot
from msimg_recipes.building import Build
from speed import line
from timing import Row

GOAL, TOLERANCE = 3, 1e-4  # times the plain loop; in a probability
PRETRAINING_STEPS = 30
CUDA = torch.device("cuda", 0)
TRAINED = [
    Case("lecun", "compact", (2000,), 160, 32),
    Case("lecun", "compact", (15_000,), 1024, 32),
    Case("lenet", "compact", (15_000,), 1024, 32),
    Case("vgg9", "compact", (15_000,), 256, 32),
    Case("lenet", "paper", (15_000,), 1024, 256),
    Case("resnet50", "paper", (64, 224, 224), 80, 8),
]
PREDICTED = [Case("lenet", "compact", (15_000,), 128, 32), Case("resnet50", "paper", (64, 224, 224), 16, 8)]


def epoch_rows() -> Iterator[Row]:
    for case in TRAINED:
        torch.backends.cudnn.benchmark = False  # torch's default, which training changes
        plain = epochs.theirs(case, "cuda")
        own, remark = epochs.ours(case, "cuda")
        yield Row(case.name, case.size, own, "a plain float32 loop", plain, GOAL, remark=remark)


def pretraining_rows() -> Iterator[Row]:
    """Pretraining is a plain torch loop itself, so its rival is the same loop on the CPU."""
    torch.set_num_threads(os.cpu_count() or 1)
    for kind, cells in fewshot.CELLS.items():
        own, on_cpu = (
            epochs.settled(partial(fewshot.pretrained, kind, Build(epochs=PRETRAINING_STEPS), device))
            for device in (CUDA, CPU)
        )
        weights = as_tensors(fewshot.pretrained(kind, Build(epochs=PRETRAINING_STEPS), CUDA))
        episodes = next(simulated_episodes(kind, cells, 1, CPU))
        moved = replace(episodes, roots=episodes.roots.to(CUDA), membership=episodes.membership.to(CUDA))
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            answers = logits({name: tensor.to(CUDA) for name, tensor in weights.items()}, moved).softmax(2)
        gap = float((answers.cpu() - logits(weights, episodes).softmax(2)).abs().max())
        assert gap < 10 * TOLERANCE, (kind, gap)  # its head solves a linear system, which magnifies rounding
        remark = f"answers are within {gap:.0e} of the CPU's"
        yield Row(
            f"Pretraining on {kind}", f"{PRETRAINING_STEPS} steps", own, "the CPU", on_cpu, remark=remark
        )


def inference_row(case: Case) -> Row:
    """The network is trained for an epoch on the GPU, so that its answers differ between samples."""
    features, targets = case.samples()
    network = plugins.load("backbones", case.backbone)(case.shape, 2, case.head)
    trainer = Trainer(network, np.ones(2), CUDA, 0)
    examples = Examples(features, targets, np.arange(len(targets)))
    trainer.run_epoch(examples, (1e-4, 1e-4))
    trainer.measure_norms(examples, len(features))
    on_cpu, on_gpu = (
        NetworkClassifier(network, case.backbone, case.head, case.shape, one) for one in (CPU, CUDA)
    )
    expected, content = on_cpu.probabilities(features), on_cpu.to_onnx()
    try:
        graph, where = Graph(content, "cuda"), "the GPU"
    except MsimgError:
        graph, where = Graph(content), "the CPU, as it cannot use CUDA here"
    gap = max(np.abs(run(features) - expected).max() for run in (on_gpu.probabilities, graph.run))
    assert gap < TOLERANCE < np.ptp(expected[:, 0]), (case, gap)
    dense = torch.from_numpy(np.array(features))

    @torch.no_grad()
    def eager() -> None:
        for batch in dense.split(case.batch_size):
            network(batch.to(CUDA)).softmax(1).cpu()

    size = f"{len(features)} × {case.size.partition(' × ')[2]}"
    own = epochs.settled(lambda: graph.run(features))
    remark = f"ONNX Runtime on {where}; it and torch on the GPU are within {gap:.0e} of torch on the CPU"
    return Row(
        f"Inference, `{case.backbone}`", size, own, "eager torch", epochs.settled(eager), remark=remark
    )


def inference_rows() -> Iterator[Row]:
    torch.set_num_threads(os.cpu_count() or 1)
    return map(inference_row, PREDICTED)


def main() -> None:
    parts = {"epochs": epoch_rows, "pretraining": pretraining_rows, "inference": inference_rows}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: all of tests, {', '.join(parts)}")
    asked = parser.parse_args().parts or ["tests", *parts]
    if not torch.cuda.is_available():
        sys.exit("torch finds no CUDA device")
    if "tests" in asked:
        tests = Path(__file__).parents[1] / "tests"
        subprocess.run([sys.executable, "-m", "pytest", "-q", "-m", "cuda", tests], check=True)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    print("| Job | Input | msimg | Rival | Ratio | Goal | Remark |\n" + "|---" * 7 + "|")
    for name in [name for name in parts if name in asked]:
        for row in parts[name]():
            print(line(row), flush=True)


if __name__ == "__main__":
    main()
