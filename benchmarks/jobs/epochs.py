"""An epoch of each network, with loading, augmentation and validation. The inputs are random."""

import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from msimg_cli.datasets.stack import Stack
from timing import Cost, Row, best, call

FILLED = 0.08  # the share of a patch's cells


@dataclass(frozen=True)
class Case:
    backbone: str
    head: str
    shape: tuple[int, ...]
    n_training: int  # a quarter as many validate
    batch_size: int

    @property
    def cores(self) -> int:
        """As many as `train` gives one fold: under a compact head, each fold has a core of its own."""
        return 1 if self.head == "compact" else os.cpu_count()

    @property
    def name(self) -> str:
        return f"An epoch of `{self.backbone}`" + f", {self.head} head" * (len(self.shape) == 1)

    @property
    def size(self) -> str:
        return " × ".join(f"{side:,}" for side in (self.n_training, *self.shape))

    def samples(self) -> tuple[list, np.ndarray]:
        random, count = np.random.default_rng(0), self.n_training * 5 // 4
        if len(self.shape) == 1:
            return list(random.random((count, *self.shape), np.float32)), np.arange(count) % 2
        stacks = []
        for _ in range(count):
            filled = random.random(self.shape, np.float32).reshape(-1, self.shape[2]) < FILLED
            counts, columns = filled.sum(axis=1).astype(np.uint16), filled.nonzero()[1].astype(np.uint16)
            stacks.append(Stack(self.shape, counts, columns, random.random(len(columns)).astype(np.float16)))
        return stacks, np.arange(count) % 2


SMALL = [
    Case("lecun", "compact", (2000,), 160, 32),
    Case("lenet", "compact", (2000,), 160, 32),
    Case("vgg9", "compact", (1000,), 64, 32),
]
LARGE = [
    Case("lecun", "compact", (15_000,), 256, 32),
    Case("lenet", "compact", (15_000,), 128, 32),
    Case("vgg9", "compact", (4000,), 64, 32),
    Case("lecun", "paper", (15_000,), 256, 256),
    Case("lenet", "paper", (4000,), 128, 256),
    Case("resnet50", "paper", (64, 224, 224), 40, 8),
]


def settled(epoch: Callable[[], None]) -> Cost:
    epoch()  # kernels are chosen and memory is claimed
    return best(lambda: call(epoch), 2)


def profile(epoch: Callable[[], None], dtype) -> str:
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profiler:
        epoch()
    times = {event.key: event.self_cpu_time_total for event in profiler.key_averages()}
    convolving, normalising = (
        sum(time for name, time in times.items() if word in name) / sum(times.values())
        for word in ("convolution", "batch_norm")
    )
    with FlopCounterMode(display=False) as counter:
        epoch()
    square = torch.randn(2048, 2048, dtype=dtype)
    peak = 2 * 2048**3 / best(lambda: call(lambda: square @ square), 8).wall_s
    return (
        f"its multiplications alone take {counter.get_total_flops() / peak:.1f} s at the rate of a large "
        f"matrix product; convolutions are {convolving:.0%} of the time, and batch norm {normalising:.0%}"
    )


def ours(case: Case, asked: str = "cpu") -> tuple[Cost, str]:
    from msimg_cli import plugins
    from msimg_cli.system import parallel
    from msimg_cli.training.networks import devices, training_schedule
    from msimg_cli.training.networks.trainer import Examples, Trainer

    features, targets = case.samples()
    training, validation = (
        Examples(features, targets, rows) for rows in np.split(np.arange(len(targets)), [case.n_training])
    )

    def epoch() -> None:
        trainer.run_epoch(training, (1e-4, 1e-4))
        trainer.measure_norms(training, training_schedule.NORM_SAMPLES)
        trainer.validate(validation)

    parallel.configure(case.cores)
    with tempfile.TemporaryDirectory() as locks, devices.claim(asked, Path(locks)) as device:
        trainer = Trainer(
            plugins.load("backbones", case.backbone)(case.shape, 2, case.head), np.ones(2), device, 0
        )
        assert trainer.recipe.batch_size == case.batch_size
        remark = "in bfloat16" if trainer.trunk_half else "the head in bfloat16" if trainer.head_half else ""
        cost = settled(epoch)
        if len(case.shape) > 1 and asked == "cpu":
            remark = f"{remark or 'in float32'}; {profile(epoch, trainer.trunk_half)}"
        return cost, remark


def theirs(case: Case, device: str = "cpu") -> Cost:
    """Its samples are dense, and all on the device before the clock starts."""
    import torch

    from rivals import plain_torch

    torch.set_num_threads(case.cores)
    features, targets = (torch.from_numpy(np.array(part)).to(device) for part in case.samples())
    if len(case.shape) == 1:
        features = features[:, None]
        network = plain_torch.network_1d(case.backbone, case.head, *case.shape, 2)
    else:
        network = plain_torch.resnet50(case.shape[0], 2)
    network.to(device)
    kind = torch.utils.data.TensorDataset if len(case.shape) == 1 else plain_torch.Augmented
    training = kind(features[: case.n_training], targets[: case.n_training])
    optimiser = torch.optim.Adam(network.parameters(), 1e-4)

    def epoch() -> None:
        plain_torch.epoch(network.train(), optimiser, training, case.batch_size)
        with torch.no_grad():
            batches = features[case.n_training :].split(case.batch_size)
            torch.cat([network.eval()(batch) for batch in batches]).cpu()  # which waits for a GPU

    return settled(epoch)


def run(folder: Path, large: bool) -> Iterator[Row]:
    for case in LARGE if large else SMALL:
        name, goal = case.name + ", per core" * (case.cores == 1), 2 if len(case.shape) == 1 else 3
        own, remark = ours(case)
        yield Row(name, case.size, own, "a plain float32 loop", theirs(case), goal, remark=remark)
