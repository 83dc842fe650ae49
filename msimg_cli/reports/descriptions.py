"""What `msimg info` says of a raw file, a table, a dataset or a model."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.axes import describe_axes
from msimg_cli.datasets.dataset import open_dataset
from msimg_cli.datasets.inputs.resolve import resolve_inputs
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, WideTable, samples_of
from msimg_cli.datasets.layout import DATASET_FOLDER
from msimg_cli.datasets.samples import Sample
from msimg_cli.models.hub.resolve import resolve_model
from msimg_cli.models.model import METRICS, MODEL_FOLDER, Model
from msimg_cli.readers.choose import is_raw
from msimg_cli.readers.summary import summarise
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, read_json
from msimg_cli.tables.table import is_table

Kind = Literal["raw", "inputs", "dataset", "model"]


def kind_of(name: str) -> Kind:
    path = Path(name)
    if DATASET_FOLDER.holds(path):
        return "dataset"
    if MODEL_FOLDER.holds(path) or name.startswith("hf://"):
        return "model"
    if not path.exists():  # perhaps a name in the zoo
        return "raw" if is_raw(path) or path.suffix or len(path.parts) > 1 else "model"
    if path.is_file() and not is_table(path):
        return "raw"
    sources = resolve_inputs([name])
    is_itself = len(sources) == 1 and isinstance(sources[0], RawFile) and sources[0].path.samefile(path)
    return "raw" if is_itself else "inputs"


def _of_samples(samples: Sequence[Sample]) -> Json:
    return {
        "samples": len(samples),
        "classes": dict(sorted(Counter(sample.label for sample in samples if sample.label).items())),
        "unlabelled": sum(not sample.label for sample in samples),
        "groups": len({sample.group or sample.id for sample in samples}),
        "test_samples": sum(sample.split == "test" for sample in samples),
    }


def _of_axes(binning: Binning) -> Json:
    long_lists = ("mz_points", "feature_names")
    settings = {key: value for key, value in binning.to_json().items() if key not in long_lists}
    return {"axes": describe_axes(binning), "binning": settings}


def _of_dataset(path: Path) -> Json:
    dataset = open_dataset(path)
    samples = [entry.sample for entry in dataset.entries]
    shape = {"shape": list(dataset.load(0).shape)}
    return {"kind": dataset.kind, **_of_samples(samples), **shape, **_of_axes(dataset.binning)}


def _of_model(name: str) -> Json:
    model = Model.open(resolve_model(name))
    metrics = read_json(model.folder / METRICS) if (model.folder / METRICS).is_file() else {}
    members = [
        {"model": m["classifier"]["name"], "representation": m["preparation"]["name"], "share": m["share"]}
        for m in model.config["members"]
    ]
    return {
        "kind": "model" if model.config["members"][0]["onnx"] else "pretrained trunk, for `msimg transfer`",
        "classes": model.classes,
        "members": members,
        **{key: metrics[key] for key in ("protocol", "accuracy", "balanced_accuracy") if key in metrics},
        "findings": [finding["kind"] for finding in metrics.get("findings", [])],
        "lineage": [stage["dataset"] for stage in model.config["lineage"]],
        **_of_axes(model.binning),
    }


def _of_inputs(name: str, reader: str | None) -> Json:
    sources = resolve_inputs([name])
    first = sources[0]
    if len(sources) == 1 and isinstance(first, BadInput):
        raise MsimgError(first.message)
    if len(sources) == 1 and isinstance(first, RawFile) and Path(name).is_dir():  # Bruker flex
        return summarise(first.path, reader)
    if len(sources) == 1 and isinstance(first, WideTable):
        axis = {"columns": len(first.mz), "mz_min": float(first.mz[0]), "mz_max": float(first.mz[-1])}
        return {"kind": "wide table", **_of_samples(first.samples), **axis}
    samples = [sample for source in sources for sample in samples_of(source)]
    problems = [source.message for source in sources if isinstance(source, BadInput)]
    return {
        "kind": "folder" if Path(name).is_dir() else "sheet",
        **_of_samples(samples),
        "problems": problems,
    }


def describe(name: str, kind: Kind, reader: str | None) -> Json:
    if kind == "raw":
        return summarise(Path(name), reader)
    if kind == "inputs":
        return _of_inputs(name, reader)
    return _of_dataset(Path(name)) if kind == "dataset" else _of_model(name)
