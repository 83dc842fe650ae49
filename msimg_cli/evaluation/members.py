"""Writing a fit into a model folder. No graph is kept until it is seen to agree with the fitted model."""

from pathlib import Path

import numpy as np

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.evaluation.learner import Fit, Member
from msimg_cli.models.model import MEMBERS
from msimg_cli.models.runtime import Graph
from msimg_cli.steps.features import prepare
from msimg_cli.system.arrays import Arrays, write_arrays
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json
from msimg_cli.system.outputs import atomic_file

_CHECKED_SAMPLES = 4
_TOLERANCE = 2e-3  # in a probability, or as a share of the range of the values


def _checked_graph(member: Member, training: Dataset) -> bytes:
    some_samples = np.unique(np.linspace(0, len(training) - 1, _CHECKED_SAMPLES).astype(int))
    features = list(prepare(member.preparation, training.subset(some_samples)))
    content = member.classifier.to_onnx()
    gap = np.abs(Graph(content).run(features) - member.classifier.probabilities(features)).max()
    values = training.study.values
    if not gap <= (
        _TOLERANCE * np.ptp(values) + 1e-6 * np.abs(values).max() if training.study.has_values else _TOLERANCE
    ):
        name = member.classifier.state().settings["name"]
        raise MsimgError(f"the ONNX export of {name} differs from it by {gap:.2g}, so no model was saved")
    return content


def _store(folder: Path, name: str, arrays: Arrays) -> str | None:
    if not arrays:
        return None
    write_arrays(folder / name, arrays)
    return name


def save_members(folder: Path, prefix: str, fit: Fit, training: Dataset) -> list[Json]:
    """Write each member's files, and return its entry for config.json."""
    (folder / MEMBERS).mkdir(exist_ok=True)
    described = []
    for number, member in enumerate(fit.members, 1):
        stem = f"{MEMBERS}/{prefix}-{number}"
        with atomic_file(folder / f"{stem}.onnx") as draft:
            draft.write_bytes(_checked_graph(member, training))
        preparation, classifier = member.preparation.state(), member.classifier.state()
        described.append(
            {
                "preparation": preparation.settings,
                "preparation_key": member.preparation.key,
                "preparation_arrays": _store(folder, f"{stem}.preparation.safetensors", preparation.arrays),
                "classifier": classifier.settings,
                "onnx": f"{stem}.onnx",
                "weights": _store(folder, f"{stem}.weights.safetensors", classifier.arrays),
                "share": member.share,
            }
        )
    return described
