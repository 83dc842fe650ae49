"""The path of a prediction, in the order of `Answerer._of_parcels`.

1. `reading` bins each input on the model's axis.
2. `models.screening` looks for outliers, takes out any drift in m/z, and prepares the members' inputs.
3. If the model corrects batches, `batches` holds the samples back until it has seen their whole batch.
4. `models.ensemble` runs the ONNX graphs and blends their outputs.
5. `prediction` turns the outputs into a label, a status and a reason.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, groupby

import numpy as np

from msimg_cli.datasets.building.extract import Extracted
from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.inputs.sources import RawFile, Source, map_samples, samples_of
from msimg_cli.datasets.samples import Sample
from msimg_cli.datasets.study import Block, Study
from msimg_cli.datasets.study_facts import with_facts
from msimg_cli.models.calibration import UNCERTAIN_BELOW
from msimg_cli.models.ensemble import Ensemble
from msimg_cli.models.model import FINDINGS, Model
from msimg_cli.models.novelty import Check, Limits
from msimg_cli.models.screening import Screened, screen
from msimg_cli.prediction.batches import Waiting, gather_batches, with_batch_shifts
from msimg_cli.prediction.prediction import Evidence, Prediction, Rules
from msimg_cli.prediction.reading import Item, SampleReader, in_lists
from msimg_cli.prediction.voting import mean_answer
from msimg_cli.system.errors import MsimgError, UsageError
from msimg_cli.system.parallel import job_count, on_threads

_Answer = tuple[Prediction, RawFile | None]  # as `Item`


def _sources_with_facts(sources: Iterable[Source]) -> tuple[list[Source], bool]:
    """The sources with each sample's group, batch, order and role, and whether any has a batch."""
    sources = list(sources)
    given = [sample for source in sources for sample in samples_of(source)]
    known = with_facts(given)
    if known != given:
        rest = iter(known)
        sources = [map_samples(source, lambda _: next(rest)) or source for source in sources]
    return sources, any(sample.batch for sample in known)


def _by_file(answers: Iterable[_Answer], per_scan: bool) -> Iterator[Prediction]:
    """The scans of a file wait for its end, since only there may it turn out to be damaged."""
    for key, run in groupby(answers, lambda answer: answer[1] and id(answer[1])):
        if key is None:
            yield from (prediction for prediction, _ in run)
            continue
        parts, (file, *_) = zip(*run, strict=True)
        if parts[-1].status == "error" and parts[-1].source is file.sample:
            yield parts[-1]
        else:
            yield from parts if per_scan else [mean_answer(file.sample, parts)]


@dataclass(frozen=True)
class Answerer:
    """A model, and whether a file of many scans gets one answer or one for each."""

    model: Model
    per_scan: bool = False
    keep_summaries: bool = False  # whether each prediction holds a short form of its spectrum, for plots

    def __post_init__(self) -> None:
        if self.per_scan and self.model.binning.mode == "runs":
            raise UsageError(f"{self.model.folder}: classifies whole runs, so --per-scan does not apply")
        self.model.load()  # now, so that a damaged model is not blamed on each input in turn

    @cached_property
    def _reader(self) -> SampleReader:
        binning = replace(self.model.binning, mode="scans") if self.per_scan else self.model.binning
        return SampleReader(self.model, binning)

    @cached_property
    def _rules(self) -> Rules:
        model, config = self.model, self.model.config
        values = model.novelty.limits.values if model.novelty else ()
        ok_from = config.get("ok_from", UNCERTAIN_BELOW)
        return Rules(
            model.classes, model.identity, config.get("threshold"), config.get("target"), values, ok_from
        )

    def predictions(self, sources: Iterable[Source]) -> Iterator[Prediction]:
        """In order. An input that cannot be used gives a prediction whose status is "error"."""
        sources, has_batches = _sources_with_facts(sources)
        return self._of_parcels(self._reader.parcels(sources), has_batches)

    def of_dataset(self, dataset: Dataset, found: np.ndarray | None = None) -> Iterator[Prediction]:
        """For a settled dataset on the model's axis. Its QCs and blanks are answered after its samples."""
        parcels = self._reader.stored_parcels(dataset.with_controls(), found)
        return self._of_parcels(parcels, any(dataset.study.batches))

    def _of_parcels(self, parcels: Iterable[Iterable[Item]], has_batches: bool) -> Iterator[Prediction]:
        ensemble, jobs = self.model.ensemble, job_count()
        if has_batches and ensemble.uses_batches:
            screened = on_threads(lambda parcel: list(self._screened(parcel)), parcels, jobs)
            blocks, ensemble = gather_batches(chain.from_iterable(screened), ensemble)
            answers = on_threads(lambda block: self._answers([block], ensemble), blocks, jobs)
        else:
            answers = on_threads(
                lambda parcel: self._answers(self._screened(parcel), ensemble), parcels, jobs
            )
        predictions = _by_file(chain.from_iterable(answers), self.per_scan)
        yield from with_batch_shifts(predictions) if has_batches else predictions

    def _screened(self, items: Iterable[Item], block_size: int = 0) -> Iterator[Waiting]:
        for part in in_lists(items, block_size or self._reader.block_size):
            good = [item for item, _ in part if not item.error]
            if not good:
                yield Waiting(part)
                continue
            block = Block.of([item.data for item in good], Study.of([item.sample for item in good]))
            try:
                with np.errstate(all="ignore"):  # an overflow shows as outputs that are not finite
                    screened = screen(self.model, block, good[0].found)
            except MsimgError as failure:  # a representation has refused one of them
                sample = good[0].sample
                refused = Extracted(sample, error=f"{sample.file or sample.id}: {failure}")
                yield from self._screened(part, 1) if len(part) > 1 else [Waiting([(refused, part[0][1])])]
                continue
            yield Waiting(part, screened if self.keep_summaries else replace(screened, summaries=None))

    def _answers(self, blocks: Iterable[Waiting], ensemble: Ensemble) -> list[_Answer]:
        answers, model = [], self._rules.model
        for block in blocks:
            good = self._predictions(block, block.screened, ensemble) if block.screened else iter(())
            for item, file in block.items:
                one = Prediction.failed(item.sample, item.error, model) if item.error else next(good)
                answers.append((one, file))
        return answers

    def _predictions(self, block: Waiting, screened: Screened, ensemble: Ensemble) -> Iterator[Prediction]:
        with np.errstate(all="ignore"):
            outputs = ensemble.outputs(screened.final_inputs(ensemble)).tolist()
        corrected = set(filter(ensemble.corrects, set(screened.study.batches)))
        limits = self.model.novelty.limits if self.model.novelty else Limits([], [])
        shifts, summaries = screened.shifts_ppm.tolist(), screened.summaries
        for index, (item, check) in enumerate(zip(block.good, screened.checks, strict=True)):
            sample, (x, y) = item.sample, item.pixel or (None, None)
            is_corrected = sample.batch in corrected
            # A model that corrects batches was calibrated on corrected ones. It knows less of other samples.
            usual = limits.usual_in_cohort if ensemble.uses_batches and not is_corrected else limits.usual
            outlier, doubt = self._doubts(sample, check)
            yield Prediction.of(
                sample,
                Evidence(self._rules, outputs[index], outlier, doubt, check.distance / usual),
                digests=(item.digest,),
                acquired_at=item.header.acquired_at,
                spot=item.header.spot,
                x=x,
                y=y,
                batch_used=sample.batch if is_corrected else "",
                mz_shift_ppm=shifts[index],
                signal=check.signal,
                summary=self.model.plotted(summaries[index]) if summaries is not None else None,
            )

    def _doubts(self, sample: Sample, check: Check) -> tuple[str, str]:
        """Why the sample is an outlier, and why else its answer cannot be "ok". Either may be empty."""
        if self.model.config["format_version"] == 1:  # it answers as it did
            return check.outlier, ""
        role = "sample" if sample.label in self._rules.classes else sample.role
        if role == "blank":
            return check.outlier or "a blank", ""
        if role == "qc":
            return check.outlier, "a QC, which is not a subject's sample"
        return check.outlier, FINDINGS["chance"] if "chance" in self.model.findings else ""
