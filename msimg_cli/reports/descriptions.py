"""What `msimg info` says of a raw file, a table, a dataset or a model."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.building.axes import describe_axes
from msimg_cli.datasets.dataset import open_dataset
from msimg_cli.datasets.inputs.input_files import find_input_files
from msimg_cli.datasets.inputs.masks import MaskOptions, Section, mask_labels
from msimg_cli.datasets.inputs.resolve import resolve_inputs
from msimg_cli.datasets.inputs.sheet_joining import with_labels
from msimg_cli.datasets.inputs.sheets import to_sample
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, WideTable, samples_of
from msimg_cli.datasets.inputs.table_sources import naming, read_facts
from msimg_cli.datasets.layout import DATASET_FOLDER
from msimg_cli.datasets.samples import Sample
from msimg_cli.datasets.study_facts import columns_of, with_facts
from msimg_cli.models.hub.resolve import resolve_model
from msimg_cli.models.model import METRICS, MODEL_FOLDER, Model
from msimg_cli.readers.choose import is_raw, is_vendor
from msimg_cli.readers.summary import summarise
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.json_files import Json, read_json
from msimg_cli.tables.recognition import open_table
from msimg_cli.tables.table import Expected, SamplesInColumns, SamplesInRows

Kind = Literal["raw", "inputs", "dataset", "model"]

_OF_CONFIG = ("learner", "target", "threshold", "held_out", "format_version")
_OF_METRICS = ("protocol", "accuracy", "balanced_accuracy", "rmse", "mae", "r2", "coverage")


def kind_of(name: str) -> Kind:
    path = Path(name)
    if DATASET_FOLDER.holds(path):
        return "dataset"
    if MODEL_FOLDER.holds(path) or name.startswith("hf://"):
        return "model"
    if not path.exists():  # perhaps a name in the zoo
        return "raw" if is_raw(path) or path.suffix or len(path.parts) > 1 else "model"
    if path.is_dir():
        return "raw" if is_vendor(path) else "inputs"
    return "inputs" if find_input_files([name])[0].kind in ("sheet", "wide") else "raw"


def _of_samples(given: Sequence[Sample]) -> Json:
    """As training will see them: QCs and blanks are no class, and `Patient ID` is a group."""
    samples = with_facts(given)
    studied = [sample for sample in samples if sample.role == "sample"]
    standard = [name for name in ("label", "group", "batch", "split") if any(s.column(name) for s in given)]
    return {
        "samples": len(samples),
        "classes": dict(sorted(Counter(sample.label for sample in studied if sample.label).items())),
        "unlabelled": sum(not sample.label for sample in studied),
        "qcs": sum(sample.role == "qc" for sample in samples),
        "blanks": sum(sample.role == "blank" for sample in samples),
        "groups": len({sample.group or sample.id for sample in studied}),
        "batches": len({sample.batch for sample in samples} - {""}),
        "test_samples": sum(sample.split == "test" for sample in samples),
        "facts": standard + columns_of(given),
    }


def _of_axes(binning: Binning) -> Json:
    long_lists = ("mz_points", "feature_names", "feature_mz", "feature_rt_s")
    settings = {key: value for key, value in binning.to_json().items() if key not in long_lists}
    channel = {"channel": binning.channel} if binning.channel else {}
    return {"axes": describe_axes(binning), **channel, "binning": settings}


def _of_dataset(path: Path) -> Json:
    dataset = open_dataset(path)
    samples = [entry.sample for entry in dataset.entries]
    sections = {entry.sample.file for entry in dataset.entries if entry.pixel}
    return {
        "kind": dataset.kind,
        **_of_samples(samples),
        **({"imaging_sections": len(sections)} if sections else {}),
        "shape": list(dataset.load(0).shape),
        **_of_axes(dataset.binning),
        "format_version": read_json(path / DATASET_FOLDER.marker)["format_version"],
    }


def _of_model(name: str) -> Json:
    model = Model.open(resolve_model(name))
    metrics = read_json(model.folder / METRICS) if (model.folder / METRICS).is_file() else {}
    members = [
        {"model": m["classifier"]["name"], "representation": m["preparation"]["name"], "share": m["share"]}
        for m in model.config["members"]
    ]
    parent = model.config["lineage"][-1].get("from") if model.config["lineage"] else None
    return {
        "kind": "model" if model.config["members"][0]["onnx"] else "pretrained trunk, for `msimg transfer`",
        "classes": model.classes,
        "members": members,
        **{key: model.config[key] for key in _OF_CONFIG if model.config.get(key)},
        **{key: metrics[key] for key in _OF_METRICS if key in metrics},
        **({"adapted_from": parent} if parent else {}),
        "findings": model.config.get("findings") or [one["kind"] for one in metrics.get("findings", [])],
        "lineage": [stage["dataset"] for stage in model.config["lineage"]],
        **_of_axes(model.binning),
    }


def _of_layout(path: Path, is_sheet: bool) -> Json:
    """The dialect, and what the columns are taken for."""
    with open_table(path, Expected(is_no_sheet=not is_sheet)) as found:
        layout, said = found.layout, {"dialect": found.dialect}
    if isinstance(layout, SamplesInRows):
        return said | {
            "samples_in": "rows",
            "feature_columns": [layout.header.names[n] for n in layout.features],
        }
    if not isinstance(layout, SamplesInColumns):
        return said
    names = layout.header.names
    mz, rt = (None if n is None else names[n] for n in (layout.mz, layout.rt))
    return said | {
        "samples_in": "columns",
        "sample_columns": [names[n] for n in layout.samples],
        "mz_column": mz,
        "rt_column": rt,
        "descriptor_columns": [name for n, name in enumerate(names) if name and n not in layout.samples],
    }


def _of_features(tables: Sequence[WideTable]) -> Json:
    first = tables[0]
    has_mz = None not in first.feature_mz
    return {
        "columns": len(first.mz),
        "features": list(first.feature_names) or len(first.mz),
        "mz_min": float(first.mz[0]) if has_mz else None,
        "mz_max": float(first.mz[-1]) if has_mz else None,
        "missing_values": sum(int(np.isnan(rows).sum()) for t in tables for rows in t.intensities.blocks()),
    }


def _of_inputs(name: str, reader: str | None, channel: str | None) -> Json:
    path, files = Path(name), find_input_files([name])
    file = files[0] if path.is_file() else None
    with naming(path):
        layout = _of_layout(path, file.kind == "sheet") if file and not file.is_bundle else {}
    if layout.get("sample_columns") == []:
        return {"kind": "list of features", **layout}
    if file and file.kind == "sheet" and (sheet := read_facts(file, files)).file_column is None:
        samples = [to_sample(record, "label", sheet.key_columns[0]) for record in with_labels(sheet)]
        return {"kind": "sheet, for a table", **layout, **_of_samples(samples)}
    sources = resolve_inputs([name])
    first = sources[0]
    if len(sources) == 1 and isinstance(first, BadInput):
        raise MsimgError(first.message)
    if len(sources) == 1 and isinstance(first, RawFile) and path.is_dir():  # Bruker flex
        return summarise(first.path, reader, channel)
    tables = [source for source in sources if isinstance(source, WideTable)]
    kind = "folder" if file is None else "peak lists" if file.is_bundle else "sheet"
    return {
        "kind": "wide table" if file and file.kind == "wide" else kind,
        **layout,
        **_of_samples([sample for source in sources for sample in samples_of(source)]),
        **(_of_features(tables) if file and tables else {}),
        "problems": [source.message for source in sources if isinstance(source, BadInput)],
    }


def regions_of(path: Path, mask: Path, options: MaskOptions) -> Json:
    """How many of a section's pixels each of the mask's classes has."""
    counts = Counter(mask_labels(mask, Section.read(path, options.reader, options.channel), options.scale))
    return {"pixels_outside_regions": counts.pop("", 0), "pixels_in_regions": dict(sorted(counts.items()))}


def describe(name: str, kind: Kind, reader: str | None, channel: str | None = None) -> Json:
    if kind == "raw":
        return summarise(Path(name), reader, channel)
    if kind == "inputs":
        return _of_inputs(name, reader, channel)
    return _of_dataset(Path(name)) if kind == "dataset" else _of_model(name)
