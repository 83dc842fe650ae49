"""The loop that waits for each acquisition to be complete, and answers it once."""

import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from msimg_cli.datasets.inputs.input_files import find_input_files
from msimg_cli.datasets.inputs.resolve import resolve_inputs
from msimg_cli.datasets.inputs.sources import BadInput, RawFile, Source
from msimg_cli.datasets.samples import Sample
from msimg_cli.prediction.answers import Answerer
from msimg_cli.prediction.prediction import Prediction
from msimg_cli.prediction.rows import Rows
from msimg_cli.prediction.watch.acquisitions import Acquisition, acquisitions, look_at
from msimg_cli.prediction.watch.converter import Converter
from msimg_cli.prediction.watch.ledger import Ledger
from msimg_cli.prediction.watch.writers import being_written
from msimg_cli.system import console
from msimg_cli.system.errors import MsimgError
from msimg_cli.system.outputs import locked

_POLL_S = 0.25


@dataclass(frozen=True)
class WatchSettings:
    folder: Path  # absolute, so that rows name a file alike from any working folder
    settle_s: float
    pattern: str = "*"
    converter: Converter | None = None
    output: Path | None = None  # absolute; it may lie in the folder, and is no acquisition


@dataclass
class _Waiting:
    version: str
    since: float  # when it was first seen in this version
    tried: bool = False


def _sources(path: Path, sample: Sample) -> list[Source]:
    """A wide table gives its rows, and a sheet nothing: its files arrive by themselves."""
    try:
        kinds = [file.kind for file in find_input_files([str(path)])]
        if kinds == ["wide"]:
            return resolve_inputs([str(path)])
    except (MsimgError, OSError) as failure:
        return [BadInput(sample, str(failure))]
    return [] if kinds == ["sheet"] else [RawFile(path, sample)]


class Watcher:
    def __init__(
        self,
        answerer: Answerer,
        ledger: Ledger,
        settings: WatchSettings,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.failures = 0
        self._answerer, self._ledger, self._settings, self._clock = answerer, ledger, settings, clock
        self._waiting: dict[Path, _Waiting] = {}

    def run(self) -> None:
        """Until Ctrl-C."""
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(max(_POLL_S, 10 * self.look()))

    def look(self) -> float:
        """Answer what is ready. Returns the seconds that listing the folder took."""
        settings, start = self._settings, self._clock()
        found = acquisitions(settings.folder, settings.pattern, settings.converter is not None)
        new = [a for a in found if a.path != settings.output and not self._ledger.has(a.path, a.version)]
        now = self._clock()
        earlier, self._waiting = self._waiting, {}
        for acquisition in new:
            waiting = earlier.get(acquisition.path)
            if waiting is None or waiting.version != acquisition.version:
                waiting = _Waiting(acquisition.version, now)
            self._waiting[acquisition.path] = waiting
            self._consider(acquisition, waiting, now - waiting.since)
        return now - start

    def _consider(self, acquisition: Acquisition, waiting: _Waiting, quiet_s: float) -> None:
        """A failure may be a writer's pause, so it stands only when a second try, much later, fails too."""
        settle_s = self._settings.settle_s
        proves_itself = acquisition.has_end_mark and not self._settings.converter and not waiting.tried
        needed_s = 2 * settle_s if waiting.tried else min(settle_s, _POLL_S) if proves_itself else settle_s
        if quiet_s < needed_s or (not proves_itself and being_written(acquisition.files)):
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
        for prediction in self._ledger.record(acquisition.path, acquisition.version, predictions):
            if prediction.status == "error":
                console.error(prediction.message)
                self.failures += 1

    def _answer(self, acquisition: Acquisition) -> list[Prediction]:
        path, converter = acquisition.path, self._settings.converter
        sample = Sample(acquisition.name_in(self._settings.folder), file=str(path))
        if converter is None:
            return list(self._answerer.predictions(_sources(path, sample)))
        with tempfile.TemporaryDirectory(prefix="msimg-", ignore_cleanup_errors=True) as folder:
            try:
                converted = converter.convert(path, Path(folder))
            except MsimgError as failure:
                return [Prediction.failed(sample, str(failure))]
            return [
                replace(
                    one, file=sample.file, message=one.message.replace(str(converted), f"{path}, converted")
                )
                for one in self._answerer.predictions([RawFile(converted, sample)])
            ]


def watch_folder(answerer: Answerer, rows: Rows, settings: WatchSettings, force: bool) -> int:
    """Watch until Ctrl-C. Returns how many rows were errors."""
    if not settings.folder.is_dir():
        raise MsimgError(f"{settings.folder}: no such folder to watch")
    if settings.output:
        settings.output.parent.mkdir(parents=True, exist_ok=True)
    with locked(settings.output) if settings.output else nullcontext():
        watcher = Watcher(answerer, Ledger(rows, settings.output, force), settings)
        console.note(f"watching {settings.folder}; Ctrl-C ends")
        watcher.run()
    return watcher.failures
