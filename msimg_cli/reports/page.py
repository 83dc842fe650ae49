"""The page of `predict --page`: one HTML file for the person at the instrument, kept up to date."""

from __future__ import annotations

import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msimg_cli.reports.page_plots import (
    plate_of,
    role_of,
    spectrum_path,
    thumbnail,
    trend_of,
    with_short_name,
)
from msimg_cli.system import console
from msimg_cli.system.outputs import atomic_file, claimed_file
from msimg_cli.system.paths import as_typed, real_path

if TYPE_CHECKING:
    from msimg_cli.models.model import Model
    from msimg_cli.prediction.prediction import Prediction

_SIGNATURE = b"<!doctype html>\n<!-- msimg predict -->"
_LISTED, _KEPT = 200, 1536  # answers in the table, and in the plate map and the trend
_UPDATE_S, _HEARTBEAT_S = 0.5, 20


class _Shown(NamedTuple):
    prediction: Prediction
    answered: datetime
    is_group: bool


class Page:
    """Within its `with` block, a thread writes it soon after each change. `watched` is the folder, if any."""

    def __init__(self, path: Path, model: Model, watched: Path | None = None) -> None:
        import jinja2

        self._path, self._model, self._watched = path, model, watched
        self._shown: dict[tuple[str, str], _Shown] = {}  # the newest last
        self._statuses: dict[tuple[str, str], str] = {}  # of all, for the counts
        self._is_stale, self._ended = False, threading.Event()
        self._thread = threading.Thread(target=self._keep_current, daemon=True)
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.globals |= {"spectrum_path": spectrum_path, "role_of": role_of}
        source = Path(__file__).with_name("page.html.jinja").read_text(encoding="utf-8")
        self._template = environment.from_string(source)

    def add(self, prediction: Prediction, answered: float | None = None, is_group: bool = False) -> None:
        """`answered` is in seconds since 1970, and by default now. It replaces its sample's last."""
        key = "" if is_group else prediction.file, prediction.sample
        small = replace(with_short_name(prediction), summary=thumbnail(prediction.summary))
        self._shown.pop(key, None)
        self._shown[key] = _Shown(small, datetime.fromtimestamp(answered or time.time()), is_group)
        if len(self._shown) > _KEPT:
            del self._shown[next(iter(self._shown))]
        if not is_group:
            self._statuses[key] = prediction.status
        self._is_stale = True

    def showing(self, predictions: Iterable[Prediction], are_groups: bool = False) -> Iterator[Prediction]:
        """Pass them through, and add each. Among groups, samples that stand alone have been added already."""
        for one in predictions:
            if not are_groups or (one.status != "error" and one.source.group):
                self.add(one, is_group=are_groups)
            yield one

    def __enter__(self) -> Page:
        self._write()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._thread.join()
        self._write()

    def _keep_current(self) -> None:
        written, has_warned = time.monotonic(), False
        while not self._ended.wait(_UPDATE_S):
            if self._is_stale or time.monotonic() > written + _HEARTBEAT_S:
                try:
                    self._write()
                    written, has_warned = time.monotonic(), False
                except OSError as failure:  # the rows matter more, and the page says when it is out of date
                    if not has_warned:
                        console.warn(f"{self._path}: not updated ({failure.strerror}); trying again")
                    has_warned = True

    def _write(self) -> None:
        self._is_stale = False
        model, shown = self._model, list(self._shown.copy().values())
        samples = [one.prediction for one in shown if not one.is_group]
        text = self._template.render(
            model=model.identity,
            classes=model.classes,
            target=model.config.get("target", {}).get("column", ""),
            class_paths={
                name: spectrum_path(thumbnail(summary))
                for name, summary in (model.novelty.class_summaries if model.novelty else {}).items()
            },
            mz=None if model.binning.may_lack_values else model.summary_mz,  # a table has features
            watched=self._watched and as_typed(str(self._watched)),
            has_ended=self._ended.is_set(),
            now=datetime.now(),
            rows=shown[: -_LISTED - 1 : -1],
            counts=Counter(self._statuses.copy().values()),
            plate=plate_of(samples),
            trend=trend_of(samples),
        )
        with atomic_file(self._path) as draft:
            draft.write_bytes(text.encode(errors="backslashreplace"))


@contextmanager
def claimed_page(path: Path, model: Model, force: bool, watched: Path | None) -> Iterator[Page]:
    """A page at a name that the user chose. A watcher that is started again takes up its own."""
    with claimed_file(path, force or watched is not None, _SIGNATURE) as real:
        yield Page(real, model, watched and real_path(watched))
