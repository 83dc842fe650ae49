"""Seddiki's transfer in a plain torch loop: the published head and recipe on a frozen lenet trunk.

Usage: published_transfer.py DATASET MODEL FOLDS RESULT

MODEL is what `msimg transfer` made of DATASET. This takes its trunk, scores the first FOLDS of its folds,
and writes to RESULT the accuracy of both on those samples.
"""

import copy
import csv
import json
import sys
from pathlib import Path

import numpy as np
import torch
from plain_torch import epoch, head_1d, trunk_1d
from safetensors.torch import load_file
from torch import nn
from torch.utils.data import TensorDataset

from msimg_cli import open_dataset


def frozen_trunk(model):
    config = json.loads((model / "config.json").read_text(encoding="utf-8"))
    stored, trunk = load_file(model / config["members"][0]["weights"]), trunk_1d("lenet")
    for number, layer in enumerate(m for m in trunk if isinstance(m, nn.Conv1d | nn.BatchNorm1d)):
        for name, tensor in layer.state_dict().items():
            tensor.copy_(stored[f"trunk.{number}.{name}"].reshape(tensor.shape))
    return trunk.requires_grad_(False).eval()


def predictions(trunk, spectra, targets, training, validation, test):
    low, high = spectra[training].aminmax(dim=0)
    scaled = ((spectra - low) / (high - low).clamp(min=1e-12))[:, None]
    head = head_1d("lenet", "paper", trunk, spectra.shape[1], int(targets.max()) + 1)
    for layer in head[1], head[-1]:
        nn.init.kaiming_normal_(layer.weight)
        nn.init.zeros_(layer.bias)
    network, optimiser = nn.Sequential(trunk, head), torch.optim.Adam(head.parameters(), 1e-3)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.1, patience=10)
    samples = TensorDataset(scaled[training], targets[training])
    best_accuracy, best, losses = -1.0, None, []
    while len(losses) < 50 and (not losses or len(losses) - np.argmin(losses) <= 20):
        head.train()
        epoch(network, optimiser, samples, 256, 1 / targets[training].bincount())
        with torch.no_grad():
            logits = network.eval()(scaled[validation])
        losses.append(float(nn.functional.cross_entropy(logits, targets[validation])))
        schedule.step(losses[-1])
        accuracy = float((logits.argmax(dim=1) == targets[validation]).float().mean())
        if accuracy > best_accuracy:
            best_accuracy, best = accuracy, copy.deepcopy(head.state_dict())
    head.load_state_dict(best)
    with torch.no_grad():
        return network(scaled[test]).argmax(dim=1)


def main(dataset, model, n_folds, result):
    torch.manual_seed(0)
    dataset, trunk = open_dataset(dataset), frozen_trunk(Path(model))
    spectra = torch.from_numpy(np.array(list(dataset)))
    targets = torch.from_numpy(np.unique(dataset.labels, return_inverse=True)[1])
    with (Path(model) / "predictions.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    folds, hits = np.array([int(row["fold"]) for row in rows]), []
    for fold in range(1, int(n_folds) + 1):
        test, validation = folds == fold, folds == fold % folds.max() + 1  # 60/20/20, from five folds
        hits += (
            predictions(trunk, spectra, targets, ~test & ~validation, validation, test) == targets[test]
        ).tolist()
    ours = [row["label"] == row["truth"] for row in rows if int(row["fold"]) <= int(n_folds)]
    Path(result).write_text(json.dumps({"ours": np.mean(ours), "theirs": np.mean(hits)}), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
