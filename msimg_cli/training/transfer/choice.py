"""The learner that `--from` and the options beside it ask for. Only a network's needs torch."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

from msimg_cli import plugins
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.system.console import note
from msimg_cli.system.errors import UsageError
from msimg_cli.training.networks.settings import Freeze, NetworkSettings
from msimg_cli.training.pretrained.design import FEWSHOT
from msimg_cli.training.pretrained.learner import FewShotLearner
from msimg_cli.training.transfer.trunks import Trunk, descends

if TYPE_CHECKING:
    from msimg_cli.training.transfer.learner import TransferLearner

TrunkLearner: TypeAlias = "FewShotLearner | TransferLearner"


def note_unused(settings: NetworkSettings) -> None:
    """For a job in which nothing is trained epoch by epoch."""
    if settings.epochs or settings.batch_size or settings.learning_rate:
        note("this head is solved, not trained: --epochs and the like have no effect")


def learner_on(
    trunk: Trunk,
    freeze: Freeze,
    representation: str | None,
    options: plugins.RepresentationOptions,
    settings: NetworkSettings,
    target: Dataset,
) -> TrunkLearner:
    representation = representation and plugins.canonical_name("representations", representation)
    if trunk.backbone != FEWSHOT:
        from msimg_cli.training.transfer.learner import TransferLearner

        return TransferLearner(trunk, freeze, representation, options, settings).suited_to(target)
    if descends(freeze, settings):
        raise UsageError(
            f"{trunk.name} is the few-shot learner, which brings its own head and trains no layer; leave out "
            "--head, --freeze and --scenario, or start from a network such as cumulative-lenet"
        )
    return FewShotLearner(trunk, representation, options, settings)
