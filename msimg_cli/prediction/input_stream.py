"""INPUT arguments as sources, without waiting for the end of stdin."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BufferedReader
from itertools import groupby

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.inputs.resolve import paths_in, resolve_inputs
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, Source
from msimg_cli.datasets.samples import Sample
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.paths import unlimited_argument


def _waiting_lines() -> Iterator[list[str]]:
    """Whatever whole lines have arrived: one from a program that waits for each answer, many from `find`."""
    stream = getattr(sys.stdin, "buffer", None)
    if not isinstance(stream, BufferedReader):
        yield from ([line] for line in sys.stdin)
        return
    rest = b""
    while chunk := stream.read1():
        *lines, rest = (rest + chunk).split(b"\n")
        yield [line.decode(sys.stdin.encoding, "surrogateescape") for line in lines]
    yield [rest.decode(sys.stdin.encoding, "surrogateescape")]


def _of_line(path: str, files_by_id: dict[str, str], binning: Binning | None) -> Iterator[Source]:
    """A line stands alone, so that its rows do not depend on which others arrived with it."""
    try:
        sources = resolve_inputs(["./-" if path == "-" else unlimited_argument(path)], binning=binning)
    except (MsimgError, OSError) as failure:
        sources = [BadInput(Sample(path, file=path), str(failure))]
    for source in sources:
        if isinstance(source, RawFile | BadInput):
            sample = source.sample
            if files_by_id.setdefault(sample.id, sample.file) != sample.file:
                source = replace(source, sample=replace(sample, id=sample.file))
        yield source


def _from_stdin(binning: Binning | None) -> Iterator[list[Source]]:
    files_by_id: dict[str, str] = {}
    for lines in _waiting_lines():
        yield [source for path in paths_in(lines) for source in _of_line(path, files_by_id, binning)]


def arriving_sources(arguments: Sequence[str], binning: Binning | None = None) -> Iterator[list[Source]]:
    """The sources in order, in portions. All but stdin is resolved at once, so that a refusal comes first."""
    stretches = [
        _from_stdin(binning) if is_stdin else iter([resolve_inputs(list(names), binning=binning)])
        for is_stdin, names in groupby(arguments, "-".__eq__)
    ]
    return (portion for stretch in stretches for portion in stretch)
