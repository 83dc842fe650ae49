"""What a user may set about a network. This module imports no torch."""

from dataclasses import dataclass
from typing import Literal

Freeze = Literal["all", "all-but-last", "none"]


@dataclass(frozen=True)
class NetworkSettings:
    """None leaves a value to the backbone's recipe."""

    head: str = "compact"
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    device: str = "auto"
    weights: Literal["imagenet"] | None = None  # None starts from scratch
