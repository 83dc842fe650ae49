"""Groups from the names of files or from a changing sheet, and when a watcher answers a group."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from msimg_cli.datasets.inputs.input_files import InputFile, find_input_files, identity
from msimg_cli.datasets.inputs.sheets import sheet_sources
from msimg_cli.datasets.inputs.sources import samples_of
from msimg_cli.datasets.inputs.table_sources import naming, read_facts
from msimg_cli.datasets.samples import Sample
from msimg_cli.datasets.study_facts import with_facts
from msimg_cli.prediction import voting
from msimg_cli.prediction.prediction import Prediction
from msimg_cli.prediction.printing import is_file_of_rows
from msimg_cli.prediction.watch.acquisitions import Acquisition
from msimg_cli.system import console
from msimg_cli.system.errors import MsimgError, UsageError
from msimg_cli.tables.table import is_table


def parse_pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as failure:
        raise UsageError(
            f'--group-pattern: {failure}; write a regular expression such as "(.+)_rep"'
        ) from None


def with_group(prediction: Prediction, pattern: re.Pattern[str] | None) -> Prediction:
    """Its group is what the first brackets of `pattern` match in its name, or else all that it matches."""
    match = pattern and pattern.search(prediction.sample)
    if not match or prediction.source.group:
        return prediction
    return replace(prediction, source=replace(prediction.source, group=match[min(1, match.re.groups)] or ""))


def _as_sheet(path: Path) -> InputFile | None:
    """None if it is no sample sheet. An earlier output of `predict` only looks like one."""
    try:
        file = find_input_files([str(path)])[0]
        return file if file.kind == "sheet" and not is_file_of_rows(path) else None
    except (MsimgError, OSError):
        return None


class Sheets:
    """Sample sheets that may change, and that list files which have yet to arrive."""

    def __init__(self, folder: Path, given: Path | None) -> None:
        self._folder, self._given = folder, given
        self._is_sheet: dict[tuple[Path, str], bool] = {}
        self._versions: object = None
        self._samples: dict[Path, list[list[Sample]]] = {}
        self._by_file: dict[str, Sample] = {}
        self.sizes: Counter[str] = Counter()  # of the groups
        if given:
            self._samples[given] = self._read(given)

    def _read(self, sheet: Path) -> list[list[Sample]]:
        """Its samples, with their files looked for beside it, and again in the watched folder."""
        file = _as_sheet(sheet)
        facts = read_facts(file, []) if file else None
        if facts is None or facts.file_column is None:
            raise MsimgError(f"{sheet}: no such sample sheet, or it has no `file` column; check it")
        with naming(sheet):
            places = dict.fromkeys([sheet, self._folder / sheet.name])
            found = (sheet_sources(place, facts.records, "label") for place in places)
            return [with_facts([one for source in each for one in samples_of(source)]) for each in found]

    def _among(self, found: Sequence[Acquisition]) -> list[Path]:
        known, self._is_sheet = self._is_sheet, {}
        for key in (
            (one.path, one.version) for one in found if one.path.parent == self._folder and is_table(one.path)
        ):
            self._is_sheet[key] = known[key] if key in known else bool(_as_sheet(key[0]))
        return [path for (path, _), is_sheet in self._is_sheet.items() if is_sheet]

    def refresh(self, found: Sequence[Acquisition]) -> bool:
        """Read the given sheet, or else those in the folder, if any file is new. Says whether it did."""
        sheets = [self._given] if self._given else self._among(found)
        stamps = [path.stat().st_mtime_ns for path in sheets if path.exists()]
        versions = stamps, [one.path for one in found]
        if versions == self._versions:
            return False
        self._versions = versions
        for sheet in sheets:
            try:
                self._samples[sheet] = self._read(sheet)
            except (MsimgError, OSError) as failure:  # perhaps it is being saved
                console.warn(f"{failure}; going on with what it said before")
        listed = [self._samples.get(sheet, [[]]) for sheet in sheets]
        self._by_file = {identity(one.file): one for places in listed for each in places for one in each}
        self.sizes = Counter({one.file: one.group for places in listed for one in places[0]}.values())
        return True

    def sample_of(self, file: str) -> Sample | None:
        return self._by_file.get(identity(file))


class Groups:
    """A group is answered once it has all its sheet's files, or `replicates`, and after each later one."""

    def __init__(self, sheets: Sheets, pattern: re.Pattern[str] | None, replicates: int) -> None:
        self._sheets, self._pattern, self._replicates = sheets, pattern, replicates
        self._answered: dict[str, list[tuple[str, ...]]] = {}

    def due(self, answers: Mapping[str, Iterable[Prediction]]) -> Iterator[tuple[str, Prediction]]:
        """Each changed group with an empty path. Failures and samples with no group keep their own path."""
        members: dict[str, list[Prediction]] = {}
        for path, predictions in answers.items():
            listed = self._sheets.sample_of(path)
            for one in predictions:
                group = (listed and listed.group) or with_group(one, self._pattern).source.group
                if group:
                    members.setdefault(group, []).append(
                        replace(one, source=replace(one.source, group=group))
                    )
                if not group or one.status == "error":
                    yield path, one
        for group, arrived in members.items():
            parts = sorted((one for one in arrived if one.status != "error"), key=lambda one: one.file)
            digests = [one.digests for one in parts]
            is_whole = len(arrived) >= (self._sheets.sizes[group] or self._replicates)
            if parts and is_whole and self._answered.get(group) != digests:
                self._answered[group] = digests
                yield "", next(voting.by_group(parts))
