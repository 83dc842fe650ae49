"""The state of a training between two epochs, kept on disk so that a killed command resumes."""

import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from msimg_cli.system.arrays import read_arrays, write_arrays
from msimg_cli.system.json_files import Json
from msimg_cli.training.networks.weights import as_arrays, as_tensors

INTERVAL_S = 5.0
_WORK_PER_SAVE = 50  # saving takes at most a fiftieth of the time
_ASSUMED_BYTES_PER_S = 5e8


@dataclass
class Progress:
    learning_rate: float
    steps: int = 0
    history: list[Json] = field(default_factory=list)  # one entry for each finished epoch
    best_epoch: int = 0
    flat_epochs: int = 0  # since the validation loss last fell
    search_ended: int | None = None  # the last epoch that was validated, once it is known


@dataclass
class TrainingState:
    """Random numbers are not part of it: each epoch draws its own from the seed and its number."""

    network: nn.Module
    optimiser: torch.optim.Optimizer
    scaler: torch.amp.GradScaler
    progress: Progress
    best: dict[str, Tensor] = field(default_factory=dict)


class Checkpoint:
    def __init__(self, path: Path, state: TrainingState) -> None:
        self.path, self.state = path, state
        size = 4 * sum(parameter.nbytes for parameter in state.network.parameters())
        self._wait_for(size / _ASSUMED_BYTES_PER_S)

    def _wait_for(self, save_s: float) -> None:
        self._due = time.monotonic() + max(INTERVAL_S, _WORK_PER_SAVE * save_s)

    def save_if_due(self) -> None:
        start, state = time.monotonic(), self.state
        if start < self._due:
            return
        arrays = as_arrays(state.network.state_dict(), "network.") | as_arrays(state.best, "best.")
        for index, moments in state.optimiser.state_dict()["state"].items():
            arrays |= as_arrays(moments, f"adam.{index}.")
        facts = {"progress": asdict(state.progress), "scaler": state.scaler.state_dict()}
        write_arrays(self.path, arrays, facts)
        self._wait_for(time.monotonic() - start)

    def restore(self) -> bool:
        """Put the state back as it was last saved, if it ever was."""
        if not self.path.exists():
            return False
        (arrays, facts), state = read_arrays(self.path), self.state
        state.network.load_state_dict(as_tensors(arrays, "network."))
        state.best, state.progress = as_tensors(arrays, "best."), Progress(**facts["progress"])
        state.scaler.load_state_dict(facts["scaler"])
        for index, parameter in enumerate(state.optimiser.param_groups[0]["params"]):
            for name, moment in as_tensors(arrays, f"adam.{index}.").items():
                # Fused Adam walks memory, so a moment must be laid out as its parameter is.
                like = parameter if name != "step" else parameter.new_empty(())
                state.optimiser.state[parameter][name] = torch.empty_like(like).copy_(moment)
        return True
