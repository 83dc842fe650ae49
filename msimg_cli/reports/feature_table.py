"""The table of `msimg export`: a row for each sample, with its facts and then its features."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.samples import Sample
from msimg_cli.datasets.study_facts import columns_of, with_facts
from msimg_cli.models.model import Model
from msimg_cli.plugins import RepresentationOptions
from msimg_cli.steps.chain import Preparation
from msimg_cli.system import console
from msimg_cli.system.csv_files import as_text_cell
from msimg_cli.system.errors import MsimgError, UsageError
from msimg_cli.system.outputs import output_file
from msimg_cli.system.paths import real_path

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
Features = tuple[list[str], Iterator[np.ndarray]]  # the columns' names, and each sample's values


def _names_at(mz: np.ndarray, rt_s: np.ndarray | None = None) -> list[str]:
    return [f"{one:.9g}" for one in mz] if rt_s is None else list(map("{:.4f}@{:.1f}s".format, mz, rt_s))


def _axis_names(binning: Binning) -> list[str]:
    return list(binning.feature_names) or _names_at(binning.mz_centers)


def raw_features(dataset: Dataset) -> Features:
    """Spectra and tables as they are stored. Of runs, the areas of the peaks that recur in them."""
    if dataset.kind == "spectra":
        return _axis_names(dataset.binning), (row for block in dataset.blocks() for row in block.samples)
    from msimg_cli.steps.runs.peak_windows import window_areas

    peaks: Any = Preparation.fit("peaks", dataset, RepresentationOptions()).representation
    areas = (sums * dataset.binning.row_period_s for sums in dataset.each(window_areas, peaks.windows))
    return _names_at(*peaks.positions(dataset.binning)), areas


def _prepared_names(preparation: Preparation, dataset: Dataset) -> tuple[bool, list[str]]:
    """Whether the prepared columns are still places on the axis, and their names; none for an image."""
    shape, binning = preparation.transform(dataset.load(0)).shape, dataset.binning
    if len(shape) > 1:
        return False, []
    if dataset.kind == "spectra" and shape == (binning.n_bins,):
        return True, _axis_names(binning)
    positions = getattr(preparation.representation, "positions", None)
    if positions and len(names := _names_at(*positions(binning))) == shape[0]:
        return True, names
    return False, [f"feature_{number + 1}" for number in range(shape[0])]


def prepared_features(dataset: Dataset, model: Model) -> Features:
    """As the model's weightiest member sees them, among those whose columns can be named by m/z."""
    members = sorted(model.members, key=lambda member: -member.share)
    named = [(*_prepared_names(member.preparation, dataset), member.preparation) for member in members]
    _, names, preparation = max(named, key=lambda one: (one[0], bool(one[1])))
    if not names:
        raise MsimgError(f"{model.folder}: reads images or patches, which make no table; leave out --model")
    steps = [name.replace("_", " ") for name in preparation.steps]
    console.note(f"prepared by: {', '.join([preparation.name, *steps])}")
    chain = preparation.for_dataset(dataset)
    return names, (row for block in dataset.blocks() for row in chain.transform_block(block))


def _facts(samples: Sequence[Sample]) -> dict[str, list[str]]:
    """The columns that hold anything. A QC or a blank with no label is labelled by its role."""
    named = {"sample": [sample.id for sample in samples]}
    named["label"] = [
        sample.label or {"qc": "QC", "blank": "blank"}.get(sample.role, "") for sample in samples
    ]
    own = [name for name in columns_of(samples) if name != "role"]
    others = {name: [one.column(name) for one in samples] for name in (*own, "group", "batch", "split")}
    named |= {name: cells for name, cells in others.items() if any(cells)}
    if named.keys() & own or any(sample.role != "sample" for sample in samples):
        named["role"] = [sample.role for sample in samples]  # it also shows `bin` where the facts end
    return named


def _unique(names: Iterable[str]) -> Iterator[str]:
    counts: Counter[str] = Counter()
    for name in names:
        counts[name] += 1
        yield name if counts[name] == 1 else f"{name}_{counts[name]}"


def _line(cells: Iterable[str], separator: str) -> str:
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator="\n").writerow(
        map(as_text_cell, cells)
    )
    return text.getvalue()[:-1]


def _write(path: Path, facts: dict[str, list[str]], names: Sequence[str], rows: Iterable[np.ndarray]) -> None:
    separator = _SEPARATORS[path.suffix.lower()]
    numbers = f"{separator}%.7g" * len(names)
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        # Only the first name is quoted. That tells this file from a lab's own table, for --force.
        file.write(f'"sample"{separator}{_line(list(_unique(chain(facts, names)))[1:], separator)}\n')
        for cells, row in zip(zip(*facts.values(), strict=True), rows, strict=True):
            file.write(f"{_line(cells, separator)}{(numbers % tuple(row.tolist())).replace('nan', 'NA')}\n")


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(14) in (b'"sample",label', b'"sample"\tlabel')


def export_table(
    dataset: Dataset, model: Model | None, target: Path, facts_target: Path | None, force: bool
) -> str:
    """Write the table, and say what it holds. With `facts_target`, all facts but the label go there."""
    targets = [target, *filter(None, [facts_target])]
    if any(path.suffix.lower() not in _SEPARATORS for path in targets):
        raise UsageError("a table's name must end in .csv, .tsv or .txt")
    if facts_target and real_path(facts_target) == real_path(target):
        raise UsageError("--facts needs another name than -o")
    if dataset.kind == "tensors":
        raise MsimgError(f"{dataset.path}: holds patches, which make no table; export the dataset of runs")
    samples = with_facts(
        [entry.sample for entry in dataset.entries], [e.acquired_at for e in dataset.entries]
    )
    dataset = replace(
        dataset, entries=[replace(e, sample=s) for e, s in zip(dataset.entries, samples, strict=True)]
    )
    with ExitStack() as stack:
        draft, *beside = (stack.enter_context(output_file(path, force, _is_ours)) for path in targets)
        facts = _facts(samples)
        names, rows = prepared_features(dataset, model) if model else raw_features(dataset)
        for path in beside:
            _write(path, facts, [], np.empty((len(samples), 0)))
            facts = {name: facts[name] for name in ("sample", "label")}
        _write(draft, facts, names, rows)
    if others := console.some(list(facts)[2:]):
        console.note(f"for MetaboAnalyst, which would take {others} for features, add --facts FILE")
    return f"{len(samples):,} samples; {', '.join(facts)}, then {len(names):,} features"
