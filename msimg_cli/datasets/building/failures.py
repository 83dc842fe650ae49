"""The inputs that could not be binned. Those with one cause share a line."""

import re
from collections import defaultdict

from msimg_cli.datasets.samples import Sample
from msimg_cli.system import console

Failure = tuple[Sample, str]

_PARTICULARS = re.compile(r"(?<!\w)'[^']*'|\"[^\"]*\"|\S*[\d.]\S+|\d")  # values, numbers and file names
_MOST_LINES = 2  # for one cause


def reported(failures: list[Failure]) -> list[Failure]:
    by_cause: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for sample, message in failures:
        by_cause[_PARTICULARS.sub("", message.rpartition(": ")[2])].setdefault(message, sample.id)
    for alike in by_cause.values():
        lines, (_, *others) = list(alike), alike.values()
        if len(lines) > _MOST_LINES:
            lines = [
                f"{lines[0]} ({len(lines):,} samples fail like this; the others are {console.some(others)})"
            ]
        for line in lines:
            console.error(line)
    return failures
