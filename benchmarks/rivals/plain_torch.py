"""The papers' networks, augmentation and recipes as a plain float32 torch loop."""

import copy
import random

import torch
import torchvision
from torch import nn
from torch.utils.data import DataLoader, Dataset, TensorDataset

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


def output_shape(trunk, length):
    with torch.no_grad():
        return trunk.eval()(torch.zeros(1, 1, length)).shape[1:]


def compact_1d(name, length, n_classes):
    """With the head that msimg uses by default, so that both sides train one network."""
    trunk = trunk_1d(name)
    channels, positions = output_shape(trunk, length)
    head = nn.Conv1d(channels, 8, 1), nn.Flatten(), nn.Dropout(0.25), nn.Linear(8 * positions, n_classes)
    return nn.Sequential(trunk, *head)


def resnet50(channels, n_classes):
    network = torchvision.models.resnet50(num_classes=n_classes)
    network.conv1 = nn.Conv2d(channels, 64, 7, 2, 3, bias=False)
    return network


class Augmented(Dataset):
    """Dense tensors that are already in memory."""

    def __init__(self, tensors, targets):
        self.tensors, self.targets = tensors, targets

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
        return torchvision.transforms.RandomErasing(0.5, (0.02, 0.1), (0.5, 2))(image), self.targets[index]


def epoch(network, optimiser, samples, batch_size, class_weights=None):
    for batch, targets in DataLoader(samples, batch_size, shuffle=True):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(batch), targets, class_weights).backward()
        optimiser.step()


def published_transfer(trunk, training, validation, test, n_classes):
    """Seddiki's lenet head on a frozen trunk. Each part is (spectra, targets); gives the test predictions."""
    low = training[0].min(dim=0).values
    span = (training[0].max(dim=0).values - low).clamp(min=1e-12)
    (x, y), (held, held_y), (new, _) = (
        (((spectra - low) / span)[:, None], targets) for spectra, targets in (training, validation, test)
    )
    width = output_shape(trunk.requires_grad_(False), x.shape[2]).numel()
    head = nn.Sequential(nn.Linear(width, 2050), nn.ReLU(), nn.Dropout(0.5), nn.Linear(2050, n_classes))
    for layer in head[0], head[3]:
        nn.init.kaiming_normal_(layer.weight)
        nn.init.zeros_(layer.bias)
    network = nn.Sequential(trunk, nn.Flatten(), head).eval()
    optimiser = torch.optim.Adam(head.parameters(), 1e-3)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.1, patience=10)
    best_accuracy, best, least_loss, flat = -1.0, None, float("inf"), 0
    for _ in range(50):
        head.train()
        epoch(network, optimiser, TensorDataset(x, y), 256, len(y) / n_classes / y.bincount())
        with torch.no_grad():
            logits = network.eval()(held)
        loss = float(nn.functional.cross_entropy(logits, held_y))
        accuracy = float((logits.argmax(dim=1) == held_y).float().mean())
        schedule.step(loss)
        if accuracy > best_accuracy:
            best_accuracy, best = accuracy, copy.deepcopy(head.state_dict())
        least_loss, flat = (loss, 0) if loss < least_loss else (least_loss, flat + 1)
        if flat == 20:
            break
    head.load_state_dict(best)
    with torch.no_grad():
        return network(new).argmax(dim=1)
