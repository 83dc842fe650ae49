"""The trunk that `--from` names, and the folder in which a trunk is kept without a head."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from msimg_cli import plugins
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.settling import Settled
from msimg_cli.evaluation.subjects import of_training_subjects
from msimg_cli.models.hub.imagenet import imagenet_weights
from msimg_cli.models.hub.resolve import resolve_model
from msimg_cli.models.model import CONFIG, MEMBERS, STAGES, TRAINED_ON, Model
from msimg_cli.patches.settings import PatchSettings, Ranking
from msimg_cli.plugins import RepresentationOptions, State
from msimg_cli.steps.chain import state_key
from msimg_cli.system.arrays import Arrays, read_arrays, write_arrays
from msimg_cli.system.console import note
from msimg_cli.system.errors import MsimgError, UsageError
from msimg_cli.system.json_files import Json
from msimg_cli.training.config import write_config
from msimg_cli.training.networks.settings import Freeze, NetworkSettings
from msimg_cli.training.pretrained.design import FEWSHOT, KINDS, untrained_weights

DEFAULT_BACKBONE = "lenet"
_PREFIX = "trunk."
_UNTRAINED, _IMAGENET, _ZOO = "untrained", "imagenet", "cumulative"


@dataclass(frozen=True, eq=False, repr=False)
class Trunk:
    name: str  # for people; never a path
    backbone: str
    weights: Arrays = field(default_factory=dict)  # none if it is an untrained network
    seed: int = 0  # of an untrained trunk, which is then the same in every fold
    shape: tuple[int, ...] = ()  # of the input that it learnt from
    representation: str | None = None
    lineage: Sequence[Json] = ()
    trained_on: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))  # digests
    folder: Path | None = None  # of the model that it was read from

    def state(self) -> State:
        """What `read_trunk` looks for in a member."""
        settings = {"name": self.backbone, "backbone": self.backbone, "shape": list(self.shape)}
        return State(settings, {_PREFIX + name: array for name, array in self.weights.items()})

    @property
    def key(self) -> str:
        """Equal for equal weights."""
        return state_key(State(arrays=self.weights))

    def __repr__(self) -> str:
        """By content: it tells whether a job resumes."""
        return f"Trunk({self.name!r}, {self.backbone!r}, {self.seed}, {self.key})"

    def options(
        self, patches: int | None, patch_size: int | None, rank_by: Ranking, align: bool
    ) -> RepresentationOptions:
        """Unless told otherwise, patches are as many and as large as those that the trunk learnt from."""
        count, side = PatchSettings.patches, PatchSettings.patch_size
        if len(self.shape) == 3 and self.representation != "image":
            count, side = self.shape[:2]
        return RepresentationOptions(
            PatchSettings(patches or count, patch_size or side, rank_by=rank_by), align
        )


def _canonical(backbone: str) -> str:
    return FEWSHOT if backbone.lower() == FEWSHOT else plugins.canonical_name("backbones", backbone)


def fewshot_trunk(name: str, by_kind: dict[str, Arrays]) -> Trunk:
    weights = {f"{kind}.{key}": array for kind, own in by_kind.items() for key, array in own.items()}
    return Trunk(name, FEWSHOT, weights)


def untrained_trunk(backbone: str, seed: int) -> Trunk:
    if _canonical(backbone) == FEWSHOT:
        return fewshot_trunk("untrained weights", {kind: untrained_weights(kind, seed) for kind in KINDS})
    return Trunk("an untrained trunk", _canonical(backbone), seed=seed)


def trunk_weights(member: Arrays) -> Arrays:
    """Those of a member's arrays that are not its head's."""
    return {
        name.removeprefix(_PREFIX): own.copy() for name, own in member.items() if name.startswith(_PREFIX)
    }


def seen_subjects(trunk: Trunk, target: Settled, earlier: Sequence[Dataset] = ()) -> np.ndarray:
    """The digests of the samples whose subjects the trunk, or the `earlier` datasets, had with a label.

    Studies with no class in common tell nothing of each other's labels, and may just number subjects alike.
    """
    classes, is_seen = set(target.labels), np.zeros(len(target), bool)
    if trunk.folder and any(classes.intersection(stage["classes"]) for stage in trunk.lineage):
        is_seen = of_training_subjects(trunk.folder, target)
    related = (dataset for dataset in earlier if classes.intersection(dataset.labels))
    names = {name.casefold() for one in related for entry in one.entries for name in entry.sample.subjects}
    is_seen |= [any(name.casefold() in names for name in entry.sample.subjects) for entry in target.entries]
    if is_seen.any():
        note(
            f"{is_seen.sum()} samples have the group name of a subject of an earlier dataset; "
            "if they are other subjects, add --new-subjects"
        )
    return target.digests[is_seen]


def read_trunk(folder: Path, name: str) -> Trunk:
    """The trunk of a model's network; of several, the first with the largest share."""
    model = Model.open(folder)
    try:
        networks = [member for member in model.config["members"] if "backbone" in member["classifier"]]
        if not networks:
            raise MsimgError(
                f"{folder}: holds no network ({model.config.get('learner')}), and so no trunk; "
                "train one with `msimg train --backbone lenet`, or use --from cumulative"
            )
        member = max(networks, key=lambda member: member["share"])
        return Trunk(
            name,
            _canonical(member["classifier"]["backbone"]),
            trunk_weights(read_arrays(model.file(member["weights"]))[0]),
            shape=tuple(member["classifier"]["shape"]),
            representation=member["preparation"]["name"],
            lineage=model.config["lineage"],
            trained_on=model.trained_on,
            folder=folder,
        )
    except (KeyError, TypeError) as failure:
        raise MsimgError(f"{folder / CONFIG}: damaged ({failure!r}); copy the model again") from None


def _name_of(source: str) -> str:
    path = Path(source).resolve()
    if path.parent.name == STAGES:
        return f"stage {path.name} of {path.parent.parent.name}"
    return source if "://" in source else path.name


def descends(freeze: Freeze, settings: NetworkSettings) -> bool:
    """Whether anything is trained epoch by epoch."""
    return settings.head != "ridge" or freeze != "all"


def open_trunk(source: str, backbone: str | None = None, seed: int = 0, needs_network: bool = False) -> Trunk:
    """`source` is a MODEL argument, `untrained:BACKBONE` or `imagenet:BACKBONE`.

    `cumulative` is the few-shot learner, unless a `backbone` is named or the caller `needs_network`.
    """
    backbone = backbone and _canonical(backbone)
    is_folder = (Path(source) / CONFIG).is_file()
    origin, _, named = ("", "", "") if is_folder else source.lower().partition(":")
    if origin == _UNTRAINED:
        trunk = untrained_trunk(named or backbone or DEFAULT_BACKBONE, seed)
    elif origin == _IMAGENET:
        network = plugins.canonical_name("backbones", named or backbone or "resnet50")
        trunk = Trunk(
            "ImageNet", network, imagenet_weights(network), shape=(3, 224, 224), representation="image"
        )
    else:
        if (origin, named) == (_ZOO, "") and (backbone or needs_network) and backbone != FEWSHOT:
            source = f"{_ZOO}-{backbone or DEFAULT_BACKBONE}"
        trunk = read_trunk(resolve_model(source), _name_of(source))
    if backbone and backbone != trunk.backbone:
        raise UsageError(
            f"--backbone {backbone}: the trunk of {source} is {trunk.backbone}; leave --backbone out"
        )
    return trunk


def write_trunk(folder: Path, trunk: Trunk, dataset: Dataset) -> None:
    """Make `folder` a model with no head and no graph, which serves only as a `--from`."""
    state, weights = trunk.state(), f"{MEMBERS}/trunk.safetensors"
    (folder / MEMBERS).mkdir(parents=True, exist_ok=True)
    write_arrays(folder / weights, state.arrays)
    write_arrays(folder / TRAINED_ON, {"digests": trunk.trained_on})
    described: Json = {
        "preparation": {"name": trunk.representation, "settings": {}},
        "preparation_key": "",
        "preparation_arrays": None,
        "classifier": state.settings,
        "onnx": None,
        "weights": weights,
        "share": 1.0,
    }
    write_config(folder, dataset, [described], trunk.lineage)
