"""config.json, the file that makes a folder a model."""

from collections.abc import Sequence
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from msimg_cli import __version__
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.models.config_checks import sealed
from msimg_cli.models.model import CONFIG, FORMAT, FORMAT_VERSION, NOVELTY, TRAINED_ON, sha256
from msimg_cli.system.json_files import Json, write_json

_LIBRARIES = {"numpy": "numpy", "scikit-learn": "sklearn", "torch": "torch", "onnx": "onnx"}
_MEMBER_FILES = ("onnx", "weights", "preparation_arrays")


def lineage_entry(dataset: Dataset, learner: str, n_samples: int) -> Json:
    classes = sorted(set(dataset.labels) - {""})
    return {"dataset": dataset.path.name, "classes": classes, "n_samples": n_samples, "learner": learner}


def write_config(
    folder: Path,
    dataset: Dataset,
    members: Sequence[Json],
    lineage: Sequence[Json],
    temperature: float = 1.0,
    novelty: Json | None = None,
    **facts: object,
) -> Json:
    """Describe the files that are already in `folder`. The last of `lineage` is this model.

    `facts` are further keys, such as `threshold`.
    """
    names = [member[key] for member in members for key in _MEMBER_FILES if member[key]]
    names += [name for name in (NOVELTY, TRAINED_ON) if (folder / name).exists()]
    libraries = {name: metadata.version(name) for name, module in _LIBRARIES.items() if find_spec(module)}
    config = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "kind": dataset.kind,
        "classes": lineage[-1]["classes"],
        "learner": lineage[-1]["learner"],
        "temperature": temperature,
        **facts,
        "lineage": list(lineage),
        "versions": {"msimg": __version__, **libraries},
        "files": {name: sha256(folder / name) for name in names},
        "members": list(members),
        "novelty": novelty,
        "binning": dataset.binning.to_json(),
    }
    config = sealed(config)
    write_json(folder / CONFIG, config)
    return config
