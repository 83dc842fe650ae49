"""The loop that waits for each acquisition to be complete, and answers it once."""

import re
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from msimg_cli.datasets.binning import Binning
from msimg_cli.datasets.inputs.input_files import find_input_files
from msimg_cli.datasets.inputs.resolve import resolve_inputs
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, Source
from msimg_cli.datasets.samples import Sample
from msimg_cli.prediction.answers import Answerer
from msimg_cli.prediction.prediction import Prediction
from msimg_cli.prediction.printing import is_file_of_rows
from msimg_cli.prediction.rows import Rows
from msimg_cli.prediction.watch.acquisitions import Acquisition, acquisitions, look_at
from msimg_cli.prediction.watch.converter import Converter
from msimg_cli.prediction.watch.groups import Groups, Sheets
from msimg_cli.prediction.watch.ledger import Answer, Ledger, is_watched_output
from msimg_cli.prediction.watch.writers import Writers
from msimg_cli.readers.choose import is_vendor
from msimg_cli.reports.page import Page
from msimg_cli.reports.page_plots import thumbnail
from msimg_cli.system import console
from msimg_cli.system.errors import MsimgError, UsageError
from msimg_cli.system.outputs import claimed_file
from msimg_cli.system.paths import unlimited

_POLL_S = 0.25


@dataclass(frozen=True)
class WatchSettings:
    folder: Path  # absolute, so that rows name a file alike from any working folder
    settle_s: float
    pattern: str = "*"
    converter: Converter | None = None
    output: Path | None = None  # absolute, as are `sheet` and `page`
    force: bool = False
    page: Path | None = None
    sheet: Path | None = None
    by_group: bool = False
    group_pattern: re.Pattern[str] | None = None
    replicates: int = 1

    @property
    def own_files(self) -> tuple[Path | None, ...]:
        """They may lie in the folder, and are no acquisitions."""
        return self.output, self.page, self.sheet


@dataclass
class _Waiting:
    version: str
    since: float  # when it was first seen in this version
    tried: bool = False


def _sources(path: Path, sample: Sample, binning: Binning) -> list[Source]:
    """A wide table gives its rows. A sheet gives nothing, as its files arrive by themselves."""
    try:
        if path.suffix.lower() == ".csv" and is_file_of_rows(path):  # an earlier output
            return []
        kinds = [file.kind for file in find_input_files([str(path)])]
        if kinds == ["wide"]:
            return resolve_inputs([str(path)], binning=binning)
    except (MsimgError, OSError) as failure:
        return [BadInput(sample, str(failure))]
    return [] if kinds == ["sheet"] else [RawFile(unlimited(path), sample)]


class Watcher:
    def __init__(
        self,
        answerer: Answerer,
        rows: Rows,
        settings: WatchSettings,
        page: Page | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.failures = 0
        self._answerer, self._settings, self._page, self._clock = answerer, settings, page, clock
        self._waiting: dict[Path, _Waiting] = {}
        self._sheets = Sheets(settings.folder, settings.sheet)
        self._groups = Groups(self._sheets, settings.group_pattern, settings.replicates)
        self._groups_are_stale = True
        self._found()
        if settings.by_group and not (settings.group_pattern or any(self._sheets.sizes)):
            raise UsageError(
                "--by-group with --watch needs --group-pattern, or a sheet with a `group` column, "
                "in the folder or as --sheet"
            )
        self._ledger = Ledger(
            rows, settings.output, settings.force, answerer.model.identity, settings.by_group
        )
        self._publish(list(self._ledger.answers))

    def run(self) -> None:
        """Until Ctrl-C."""
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(max(_POLL_S, 10 * self.look()))

    def _found(self) -> list[Acquisition]:
        settings = self._settings
        found = [
            one
            for one in acquisitions(settings.folder, settings.converter is not None)
            if one.path not in settings.own_files
        ]
        if settings.sheet or settings.by_group:
            self._groups_are_stale |= self._sheets.refresh(found)
        return [one for one in found if fnmatchcase(one.path.name.lower(), settings.pattern.lower())]

    def look(self) -> float:
        """Answer what is ready. Returns the seconds that listing the folder took."""
        start = self._clock()
        new = [one for one in self._found() if not self._ledger.has(str(one.path), one.version)]
        now = self._clock()
        earlier, self._waiting, writers = self._waiting, {}, Writers()
        for acquisition in new:
            waiting = earlier.get(acquisition.path)
            if waiting is None or waiting.version != acquisition.version:
                waiting = _Waiting(acquisition.version, now)
            self._waiting[acquisition.path] = waiting
            self._consider(acquisition, waiting, now - waiting.since, writers)
        if self._settings.by_group and self._groups_are_stale:
            self._write(
                self._groups.due({path: one.predictions for path, one in self._ledger.answers.items()})
            )
            self._groups_are_stale = False
        return now - start

    def _consider(
        self, acquisition: Acquisition, waiting: _Waiting, quiet_s: float, writers: Writers
    ) -> None:
        """A failure may be a writer's pause, so it stands only when a second try, much later, fails too."""
        settle_s = self._settings.settle_s
        proves_itself = acquisition.has_end_mark and not self._settings.converter and not waiting.tried
        needed_s = 2 * settle_s if waiting.tried else min(settle_s, _POLL_S) if proves_itself else settle_s
        may_be_open = proves_itself and not is_vendor(acquisition.path)  # never disturb the vendor's software
        if quiet_s < needed_s or (not may_be_open and writers.hold(acquisition.files)):
            return
        predictions = self._answer(acquisition)
        try:
            if look_at(acquisition.path).version != acquisition.version:
                return
        except OSError:
            return
        if not waiting.tried and any(prediction.status == "error" for prediction in predictions):
            waiting.tried = True
            return
        predictions = [replace(one, summary=thumbnail(one.summary)) for one in predictions]
        self._ledger.record(str(acquisition.path), Answer(acquisition.version, time.time(), predictions))
        self._publish([str(acquisition.path)])

    def _publish(self, paths: Sequence[str]) -> None:
        """Put their answers on the page, and write their rows unless those are of groups."""
        due = [(path, one) for path in paths for one in self._ledger.answers[path].predictions]
        if self._page:
            for path, prediction in due:
                self._page.add(prediction, self._ledger.answers[path].time)
        self._groups_are_stale = True
        if not self._settings.by_group:
            self._write(due)

    def _write(self, due: Iterable[tuple[str, Prediction]]) -> None:
        rows = list(due)
        for prediction in self._ledger.write(rows):
            if prediction.status == "error":
                console.error(prediction.message)
                self.failures += 1
        for path, prediction in rows:
            if self._page and not path:
                self._page.add(prediction, is_group=True)

    def _answer(self, acquisition: Acquisition) -> list[Prediction]:
        path, converter = acquisition.path, self._settings.converter
        name = acquisition.name_in(self._settings.folder)
        listed = self._sheets.sample_of(str(path)) or Sample(name)
        # Alone, it is no batch to be corrected.
        sample = replace(listed, id=listed.id or name, file=str(path), batch="")
        if converter is None:
            return list(self._answerer.predictions(_sources(path, sample, self._answerer.model.binning)))
        with tempfile.TemporaryDirectory(prefix="msimg-", ignore_cleanup_errors=True) as folder:
            try:
                converted = converter.convert(path, Path(folder))
            except MsimgError as failure:
                return [Prediction.failed(sample, str(failure), self._answerer.model.identity)]
            said = str(converted), f"{path}, converted"
            return [
                replace(
                    one,
                    file=sample.file,
                    message=one.message.replace(*said),
                    reason=one.reason.replace(*said),
                )
                for one in self._answerer.predictions([RawFile(converted, sample)])
            ]


def watch_folder(answerer: Answerer, rows: Rows, settings: WatchSettings, page: Page | None) -> int:
    """Watch until Ctrl-C. Returns how many rows were errors."""
    if not unlimited(settings.folder).is_dir():
        raise MsimgError(f"{settings.folder}: no such folder to watch")
    with claimed_file(settings.output, True, is_watched_output) if settings.output else nullcontext():
        watcher = Watcher(answerer, rows, settings, page)
        with page or nullcontext():
            console.note(f"watching {settings.folder}; Ctrl-C ends")
            watcher.run()
    return watcher.failures
