"""Default ids for samples that come from files."""

import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from msimg_cli.datasets.inputs.discovery import is_fid
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, Source, samples_of
from msimg_cli.datasets.samples import Sample
from msimg_cli.readers.choose import stem
from msimg_cli.readers.scans import POLARITY_NAMES

BRUKER_FOLDERS = 3  # spot, acquisition and mode, as in 0_A1/1/1SLin/fid


def _ids_for(file: str, path: Path, root: Path | None) -> list[str]:
    """Ever longer ids for a file. The last is its whole path."""
    whole = os.path.abspath(file)  # noqa: PTH100 - resolving links would change the name
    folders = os.path.splitdrive(whole)[1].split(os.sep)[1:-1]  # noqa: PTH206 - a tenth of a Path's cost
    least = 0
    if is_fid(path):  # spots recur on every plate, so all folders under the given one are part of the id
        top = os.path.join(os.path.abspath(root or file), "")  # noqa: PTH100, PTH118
        is_under = os.path.normcase(whole).startswith(os.path.normcase(top))
        least = min(len(folders), max(BRUKER_FOLDERS, whole.count(os.sep, len(top)) if is_under else 0))
    name = stem(Path(whole) if path.name in ("", "..") else path)
    ids = ["/".join([*folders[len(folders) - n :], name]) for n in range(least, len(folders) + 1)]
    return [*ids, whole.replace(os.sep, "/")]


def _file_ids(paths: Mapping[str, Path], roots: Mapping[str, Path], taken: Collection[str]) -> dict[str, str]:
    """Each file's name without endings, with as many folders as it takes to tell it from the others."""
    ids = {file: stem(path) for file, path in paths.items()}
    counts = Counter(ids.values())
    unsettled = [
        file for file, name in ids.items() if counts[name] > 1 or name in taken or is_fid(paths[file])
    ]
    choices = {file: _ids_for(file, paths[file], roots.get(file)) for file in unsettled}
    # Folders cannot tell a.mzML from a.mzXML beside it.
    twins = Counter(ladder[-2] for ladder in choices.values())
    for file, ladder in choices.items():
        if twins[ladder[-2]] > 1:
            ending = paths[file].name[len(ids[file]) :]
            ladder[:-1] = [name + ending for name in ladder[:-1]]
    while unsettled:
        ids |= {file: choices[file].pop(0) for file in unsettled}
        counts = Counter(ids.values())
        unsettled = [
            file for file in choices if choices[file] and (counts[ids[file]] > 1 or ids[file] in taken)
        ]
    return {file: unicodedata.normalize("NFC", name) for file, name in ids.items()}


def with_ids(sources: Sequence[Source], roots: Mapping[str, Path]) -> list[Source]:
    """Fill in the ids that no sheet gave. `roots` holds the folder, or the sheet's, where a file was found.

    A file's polarities and a section's pixels are no independent samples, so by default they form a group.
    """
    files = [source for source in sources if isinstance(source, RawFile | BadInput)]
    taken = {sample.id for source in sources for sample in samples_of(source)}
    raw = [source for source in files if isinstance(source, RawFile) and source.polarity]
    polarities = Counter(file for file, _ in {(source.sample.file, source.polarity) for source in raw})
    needy = {
        source.sample.file: source.path if isinstance(source, RawFile) else Path(source.sample.file)
        for source in files
        if not source.sample.id or polarities[source.sample.file] > 1
    }
    ids = _file_ids(needy, roots, taken)

    def named(source: Source) -> Source:
        if not isinstance(source, RawFile | BadInput) or source.sample.file not in ids:
            return source
        name = group = ids[source.sample.file]
        if isinstance(source, RawFile) and source.polarity and polarities[source.sample.file] > 1:
            name = f"{name}#{POLARITY_NAMES[source.polarity]}"
            source = replace(source, sample=_filled(source.sample, name, group))
        if isinstance(source, RawFile) and source.pixels is not None:
            pixels = {at: _filled(pixel, scan_id(name, at), group) for at, pixel in source.pixels.items()}
            source = replace(source, pixels=pixels)
        return replace(source, sample=_filled(source.sample, name, ""))

    return list(map(named, sources))


def scan_id(name: str, place: Sequence[int]) -> str:
    """Of a file's scan or pixel: `name#7`, `name#3_12`."""
    return f"{name}#{'_'.join(map(str, place))}"


def _filled(sample: Sample, name: str, group: str) -> Sample:
    return replace(sample, id=sample.id or name, group=sample.group or group)
