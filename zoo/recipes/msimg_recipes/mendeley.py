"""The three sets in Mendeley Data 33cbb37cs2, binned as in Seddiki et al. (2020).

The download's layout is inferred from the paper and from scripts that read it.
Files are therefore found by words in their paths, and the counts are checked against the paper's.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from msimg_cli.datasets.building.axes import BinRequest
from msimg_cli.datasets.building.build import build_dataset
from msimg_cli.datasets.dataset import Dataset, open_dataset
from msimg_cli.datasets.inputs.resolve import resolve_inputs
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, Source, WideTable
from msimg_cli.datasets.samples import Sample
from msimg_cli.readers.choose import read_scans
from msimg_cli.system import console
from msimg_cli.system.errors import MsimgError

MIN_TIC = 1e4  # scans below it lie between laser shots
_TABLES, _SCANS = (".csv", ".txt"), (".mzxml", ".mzml")


@dataclass(frozen=True)
class Kind:
    """A class of spectra."""

    words: str  # a pattern that the path of its files matches
    n_spectra: int  # in the paper's Table 6
    polarity: int = 0


@dataclass(frozen=True)
class PaperSet:
    name: str
    words: str  # a pattern that the path of its files matches
    endings: tuple[str, ...]
    mz_range: tuple[float, float]
    kinds: Mapping[str, Kind]


RAT_BRAIN = PaperSet(
    "rat-brain",
    "",
    _TABLES,
    (300, 1300),
    {"grey matter": Kind("gr[ae]y|grise", 4635), "white matter": Kind("white|blanche", 5465)},
)
BEEF_LIVER = PaperSet(
    "beef-liver",
    "beef|liver",
    _SCANS,
    (100, 1600),
    {"positive": Kind(r"\bpos(itive)?\b", 1372, 1), "negative": Kind(r"\bneg(ative)?\b", 1265, -1)},
)
MICROORGANISMS = PaperSet(
    "microorganisms",
    "",
    _SCANS,
    (100, 1600),
    {
        "Staphylococcus aureus": Kind("aureus|staph", 26),
        "Escherichia coli": Kind("coli", 26),
        "Pseudomonas aeruginosa": Kind("aeruginosa|pseudomonas", 24),
        "Enterococcus faecalis": Kind("faecalis|enterococcus", 18),
        "Candida albicans": Kind("albicans|candida", 23),
    },
)


def _words(name: str) -> str:
    return re.sub("[^a-z]+", " ", name.lower())


def _label(paper_set: PaperSet, relative: Path) -> str | None:
    """The file's own name decides, or else the nearest folder that names just one class."""
    for part in map(_words, reversed(relative.parts)):
        named = [label for label, kind in paper_set.kinds.items() if re.search(kind.words, part)]
        if len(named) == 1:
            return named[0]
    return None


def _label_by_polarity(paper_set: PaperSet, path: Path) -> str | None:
    by_polarity = {kind.polarity: label for label, kind in paper_set.kinds.items() if kind.polarity}
    first = next(read_scans(path), None) if by_polarity else None
    return by_polarity.get(int(first.polarity[0])) if first else None


def find_files(download: Path, paper_set: PaperSet) -> dict[Path, str]:
    """The label of each of a set's files, by its path under `download`."""
    if not download.is_dir():
        raise MsimgError(f"{download}: not a folder; unpack the download, and name the folder that holds it")
    labels = {}
    for path in sorted(download.rglob("*")):
        relative = path.relative_to(download)
        is_wanted = path.name.lower().removesuffix(".gz").endswith(paper_set.endings) and path.name[0] != "."
        if not (is_wanted and path.is_file() and re.search(paper_set.words, _words(str(relative)))):
            continue
        if label := _label(paper_set, relative) or _label_by_polarity(paper_set, path):
            labels[relative] = label
    for label, kind in paper_set.kinds.items():
        if label not in labels.values():
            words = " and ".join(filter(None, [paper_set.words, kind.words])).replace(r"\b", "")
            raise MsimgError(
                f"{download}: has no {' or '.join(paper_set.endings)} file for {paper_set.name}, {label}, "
                f"whose path must match {words}; unpack every archive, convert Waters .raw with msconvert, "
                "or move the files into a folder of such a name"
            )
    return labels


def _sources(download: Path, paper_set: PaperSet, labels: Mapping[Path, str]) -> Iterator[Source]:
    for relative, label in labels.items():
        path, name = download / relative, relative.as_posix()
        if paper_set.endings == _SCANS:
            yield RawFile(path, Sample(name, label, file=str(path)), paper_set.kinds[label].polarity)
            continue
        for source in resolve_inputs([str(path)]):
            if isinstance(source, BadInput):
                raise MsimgError(source.message)
            if not isinstance(source, WideTable):
                raise MsimgError(f"{path}: not a table of many spectra; move it out of {download}")
            yield replace(source, samples=[Sample(f"{name}#{row.id}", label) for row in source.samples])


def bin_set(download: Path, paper_set: PaperSet, n_bins: int, target: Path) -> Dataset:
    """A dataset of single spectra. The paper splits those, as most classes have one physical sample."""
    sources = list(_sources(download, paper_set, find_files(download, paper_set)))
    request = BinRequest("spectra", paper_set.mz_range, n_bins=n_bins)
    if paper_set.endings == _SCANS:
        request = replace(request, mode="scans", min_tic=MIN_TIC)
    if build_dataset(sources, target, request, force=False).failures:
        raise MsimgError(
            f"{download}: some of {paper_set.name} cannot be read, as said above; download it again"
        )
    dataset = open_dataset(target).with_samples(lambda sample: replace(sample, group=""))
    counts = Counter(dataset.labels)
    for label, kind in paper_set.kinds.items():
        line = f"{paper_set.name}, {label}: {counts[label]:,} spectra"
        if counts[label] == kind.n_spectra:
            console.note(line)
        else:
            console.warn(f"{line}, where the paper has {kind.n_spectra:,}")
    return dataset
