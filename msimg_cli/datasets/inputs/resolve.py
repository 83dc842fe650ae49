"""From INPUT arguments to sources, with every check that can be made before the long work starts."""

import os
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.inputs.discovery import raw_file
from msimg_cli.datasets.inputs.input_files import InputFile, find_input_files, identity
from msimg_cli.datasets.inputs.labelling import (
    Labelling,
    check_named_labels,
    check_spelling,
    label_from_column,
    relabelled,
)
from msimg_cli.datasets.inputs.masks import MaskOptions, with_masks
from msimg_cli.datasets.inputs.naming import with_ids
from msimg_cli.datasets.inputs.sources import (
    BadInput,
    RawFile,
    Source,
    StoredDataset,
    map_samples,
    samples_of,
)
from msimg_cli.datasets.inputs.table_sources import naming, resolve_tables
from msimg_cli.datasets.layout import Entry
from msimg_cli.datasets.samples import Sample
from msimg_cli.system.console import some
from msimg_cli.system.errors import MsimgError
from msimg_cli.tables.rows import PADDING

_AS_TYPED = Labelling()


@dataclass(frozen=True)
class Origins:
    """Where the samples came from, which a dataset needs to follow its inputs. Paths are `identity`'s."""

    sheets: Mapping[str, str] = field(default_factory=dict)  # by sample id: the sheet that describes it
    given_labels: Mapping[str, str] = field(default_factory=dict)  # by sample id, before --relabel
    excluded: Sequence[Sample] = ()
    tables: frozenset[str] = frozenset()
    listings: frozenset[str] = frozenset()  # the tables and the sheets
    folders: tuple[str, ...] = ()  # each ends in a separator

    def input_of(self, entry: Entry) -> str | None:
        """The table, sheet or folder among these inputs that an earlier sample came from."""
        file = identity(entry.sample.file)
        listing = next((path for path in (file, entry.sheet) if path in self.listings), None)
        return listing or next(filter(file.startswith, self.folders), None)


def resolve_inputs(
    arguments: Sequence[str], labelling: Labelling = _AS_TYPED, binning: Binning | None = None
) -> list[Source]:
    """Sheets, files, folders, globs, wide tables, datasets and `-`, as sources in the order given.

    An input that is missing or unusable keeps its place as a `BadInput`. A fault that puts the labels in
    doubt, such as a repeated id, raises `MsimgError`. `binning` is the axis that the samples are meant for:
    its feature names tell a table's compounds from its facts.
    """
    return resolve_with_origins(arguments, labelling, binning)[0]


def _origins(
    files: Sequence[InputFile], sources: Sequence[Source], sheets: Sequence[str], labelling: Labelling
) -> Origins:
    named = {*labelling.relabel, *labelling.exclude}
    changed = [sample for source in sources for sample in samples_of(source) if sample.label in named]
    return Origins(
        {
            sample.id: sheet
            for source, sheet in zip(sources, sheets, strict=True)
            if sheet
            for sample in samples_of(source)
        },
        {
            sample.id: sample.label
            for sample in changed
            if labelling.relabel.get(sample.label) != sample.label
        },
        [sample for sample in changed if not relabelled(sample, labelling)],
        frozenset(identity(file.path) for file in files if file.kind == "wide"),
        frozenset(identity(file.path) for file in files if file.kind in ("wide", "sheet")),
        tuple(
            sorted(identity(root).rstrip(os.sep) + os.sep for root in {file.root for file in files} if root)
        ),
    )


def resolve_with_origins(
    arguments: Sequence[str],
    labelling: Labelling,
    binning: Binning | None = None,
    masks: MaskOptions | None = None,
) -> tuple[list[Source], Origins]:
    files = find_input_files(list(_with_stdin(arguments)), binning.feature_names if binning else ())
    sources, sheets, roots = _sources(files, labelling.column, binning)
    if binning and not masks:
        masks = MaskOptions(reader=binning.reader, channel=binning.channel)
    sources, sheets = with_masks(sources, sheets, masks or MaskOptions())
    sources = with_ids(sources, roots)
    check_named_labels({sample.label for source in sources for sample in samples_of(source)}, labelling)
    origins = _origins(files, sources, sheets, labelling)
    if labelling.relabel or labelling.exclude:
        changed = (map_samples(source, partial(relabelled, labelling=labelling)) for source in sources)
        sources = [source for source in changed if source]
    if not sources:
        raise MsimgError("--exclude leaves no sample" if files else "no INPUT was given, and none on stdin")
    samples = [sample for source in sources for sample in samples_of(source)]
    _check_ids(samples)
    check_spelling("labels", (sample.label for sample in samples))
    check_spelling("groups", (sample.group for sample in samples))
    return sources, origins


def paths_in(lines: Iterable[str]) -> Iterator[str]:
    """Lines of stdin, without the quotes that Windows puts around a path."""
    return filter(None, (line.strip(PADDING).strip('"') for line in lines))


def _with_stdin(arguments: Sequence[str]) -> Iterator[str]:
    for argument in map(str, arguments):
        if argument == "-":
            yield from paths_in(sys.stdin)
        else:
            yield argument


def _sources(
    files: Sequence[InputFile], label_column: str, binning: Binning | None
) -> tuple[list[Source], list[str], dict[str, Path]]:
    """The sources, the sheet that describes each, if any, and the folder that each file is named from."""
    resolved = resolve_tables(files, label_column, binning)
    roots = {str(file.path): file.root for file in files if file.root}
    for sheet in (file.path for file in files if file.kind == "sheet"):
        roots |= {sample.file: sheet.parent for source in resolved[sheet] for sample in samples_of(source)}
    listed = {identity(sample.file) for group in resolved.values() for s in group for sample in samples_of(s)}
    sources: list[Source] = []
    sheets: list[str] = []
    beside_tables = [
        f for f in files if f.kind == "sheet" and not any(isinstance(s, RawFile) for s in resolved[f.path])
    ]
    for file in files:
        if file.kind in ("sheet", "wide"):
            sources += resolved[file.path]
        elif not listed or identity(file.path) not in listed:  # the sheet's row says more about the file
            sources += _plain_source(file, label_column)
        own = {"sheet": [file], "wide": beside_tables}.get(file.kind)
        sheets += [identity(own[0].path) if own else ""] * (len(sources) - len(sheets))
    return sources, sheets, roots


def _plain_source(file: InputFile, label_column: str) -> list[Source]:
    source: Source
    if file.kind == "dataset":
        from msimg_cli.datasets.dataset import open_dataset

        entries = open_dataset(file.path).entries
        source = StoredDataset(file.path, {row: entry.sample for row, entry in enumerate(entries)})
    elif file.kind == "nothing":
        source = BadInput(Sample(str(file.path), file=str(file.path)), f"{file.path}: {file.cause}")
    else:
        source = raw_file(
            file.path, Sample("", unicodedata.normalize("NFC", file.label), file=str(file.path))
        )
    if label_column == _AS_TYPED.column or not isinstance(source, RawFile | StoredDataset):
        return [source]
    with naming(file.path):
        labelled = map_samples(source, partial(label_from_column, column=label_column))
    return [labelled] if labelled else []


def _check_ids(samples: Sequence[Sample]) -> None:
    repeated = [name for name, count in Counter(sample.id for sample in samples).items() if count > 1]
    if repeated:
        files = dict.fromkeys(sample.file for sample in samples if sample.id == repeated[0])
        raise MsimgError(
            f"{some(files, 3)}: repeated sample id {some(map(repr, repeated))}; give each row its own "
            "`sample`, and put what replicates share in `group`"
        )
