"""What the recipes share: their settings, and the account of its data that each model carries."""

from dataclasses import dataclass
from pathlib import Path

from msimg_cli.models.config_checks import sealed
from msimg_cli.models.model import CARD, CONFIG, METRICS
from msimg_cli.reports.card import model_card
from msimg_cli.system.json_files import read_json, write_json
from msimg_cli.training.networks.settings import NetworkSettings
from msimg_cli.training.transfer.learner import TransferLearner
from msimg_cli.training.transfer.trunks import untrained_trunk


@dataclass(frozen=True)
class Build:
    """None leaves a value to the recipe."""

    backbone: str = "lenet"
    n_bins: int | None = None
    epochs: int | None = None
    device: str = "auto"
    seed: int = 0

    def learner(self) -> TransferLearner:
        """It prepares spectra as `msimg transfer` will for these trunks."""
        settings = NetworkSettings(epochs=self.epochs, device=self.device)
        return TransferLearner(untrained_trunk(self.backbone, self.seed), settings=settings)


def describe(model: Path, about: str, licence: str = "") -> None:
    """`about` is Markdown. It is kept in config.json, so that the card that `zoo push` writes has it too."""
    config = read_json(model / CONFIG) | {"about": about}
    if licence:
        config["lineage"][-1]["licence"] = licence
    metrics = read_json(model / METRICS) if (model / METRICS).is_file() else {}
    write_json(model / CONFIG, sealed(config))
    (model / CARD).write_text(model_card(config, metrics), encoding="utf-8")
