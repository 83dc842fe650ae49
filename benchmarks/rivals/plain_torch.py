"""The papers' networks and augmentation in a plain float32 torch loop."""

import random

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

# filters, kernel, whether pooling follows
CONVOLUTIONS = {
    "lecun": [(6, 21, True), (16, 5, True)],
    "lenet": [(16, 21, True), (32, 11, True), (64, 5, True)],
    "vgg9": [(filters, k, pool) for filters, k in ((64, 21), (128, 11), (256, 5)) for pool in (False, True)],
}


def trunk_1d(name):
    layers, channels = [], 1
    for filters, kernel, pool in CONVOLUTIONS[name]:
        norm = nn.BatchNorm1d(filters)
        layers.append(nn.Conv1d(channels, filters, kernel, padding="same"))
        layers += [norm, nn.LeakyReLU(0.3)] if name == "lenet" else [nn.ReLU(), norm]
        layers += [nn.MaxPool1d(2, ceil_mode=True)] if pool else []
        channels = filters
    return nn.Sequential(*layers)


def head_1d(name, head, trunk, length, n_classes):
    """The published head of lecun or lenet, or the compact one of msimg, so that both train one network."""
    with torch.no_grad():
        channels, positions = trunk.eval()(torch.zeros(1, 1, length)).shape[1:]
    if head == "compact":
        layers, width = [nn.Conv1d(channels, 8, 1), nn.Flatten(), nn.Dropout(0.25)], 8 * positions
    elif name == "lecun":
        layers, width = (
            [nn.Flatten(), nn.Linear(channels * positions, 120), nn.ReLU(), nn.Linear(120, 84)],
            84,
        )
    else:
        layers, width = [nn.Flatten(), nn.Linear(channels * positions, 2050), nn.ReLU(), nn.Dropout()], 2050
    return nn.Sequential(*layers, nn.Linear(width, n_classes))


def network_1d(name, head, length, n_classes):
    trunk = trunk_1d(name)
    return nn.Sequential(trunk, head_1d(name, head, trunk, length, n_classes))


def resnet50(channels, n_classes):
    from torchvision import models

    network = models.resnet50(num_classes=n_classes)
    network.conv1 = nn.Conv2d(channels, 64, 7, 2, 3, bias=False)
    return network


class Augmented(Dataset):
    """Dense tensors that are already in memory."""

    def __init__(self, tensors, targets):
        from torchvision.transforms import RandomErasing

        self.tensors, self.targets, self.erase = tensors, targets, RandomErasing(0.5, (0.02, 0.1), (0.5, 2))

    def __len__(self):
        return len(self.targets)

    def __getitem__(self, index):
        image = self.tensors[index]
        if random.random() < 0.7:
            image = image.roll(
                [round(side * random.uniform(-0.05, 0.05)) for side in image.shape[1:]], (1, 2)
            )
        if random.random() < 0.7:
            image = image * random.uniform(0.9, 1.1)
        if random.random() < 0.5:
            image = image + 0.01 * torch.randn_like(image)
        return self.erase(image), self.targets[index]


def epoch(network, optimiser, samples, batch_size, class_weights=None):
    for batch, targets in DataLoader(samples, batch_size, shuffle=True):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(batch), targets, class_weights).backward()
        optimiser.step()
