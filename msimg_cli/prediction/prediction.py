"""One answer of a model, and the rules that give it its status."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from msimg_cli.datasets.samples import Sample
from msimg_cli.models.calibration import UNCERTAIN_BELOW, decide
from msimg_cli.system.json_files import Json

Status = Literal["ok", "uncertain", "outlier", "error"]
_FURTHER = "further from the training samples than usual"
_WIDEST_OK = 1.5  # times the model's usual interval
_BEYOND = 0.25  # of the range of the training's values


@dataclass(frozen=True)
class Rules:
    """What config.json says about turning a model's outputs into an answer."""

    classes: Sequence[str]  # none where a number is predicted
    model: str = ""
    threshold: Json | None = None
    target: Json | None = None
    values: Sequence[float] = ()  # the least and the greatest in training
    ok_from: float = UNCERTAIN_BELOW


class Evidence(NamedTuple):
    """All that an answer is worked out from."""

    rules: Rules
    outputs: Sequence[float]  # calibrated probabilities, or the one value
    outlier: str = ""  # the reason, if the sample is one
    doubt: str = ""  # a reason why the answer cannot be "ok" at any confidence
    # The sample's distance from the training samples, over the distance up to which calibration holds.
    # Noise that is r times as large widens an interval r times, and divides log-odds by r squared.
    remoteness: float = 0.0
    remote_reason: str = _FURTHER

    def _of_classes(self) -> tuple[dict[str, Any], str]:
        rules, shares = self.rules, self.outputs
        if self.remoteness > 1:
            odds = [max(share, 1e-30) ** (self.remoteness**-2) for share in shares]
            total = sum(odds)
            shares = [one / total for one in odds]
        best = shares.index(max(shares))
        if rules.threshold:
            best = int(decide(np.array([shares]), rules.classes, rules.threshold)[0])
        doubt = ""
        if shares[best] < rules.ok_from:
            was_lowered = self.outputs[best] >= rules.ok_from
            doubt = self.remote_reason if was_lowered else f"confidence below {rules.ok_from:g}"
        probabilities = dict(zip(rules.classes, shares, strict=True))
        return {
            "label": rules.classes[best],
            "confidence": shares[best],
            "probabilities": probabilities,
        }, doubt

    def _of_number(self, target: Json) -> tuple[dict[str, Any], str]:
        (value,), widening = self.outputs, max(1.0, self.remoteness)
        low, high = self.rules.values or (value, value)
        doubt = self.remote_reason if widening > _WIDEST_OK else ""
        if max(low - value, value - high) > _BEYOND * (high - low):
            doubt = f"beyond the values in training, {low:g} to {high:g}"
        lower, upper = value - widening * target["below"], value + widening * target["above"]
        return {"label": "", "confidence": None, "value": value, "lower": lower, "upper": upper}, doubt

    def answer(self) -> dict[str, Any]:
        """The fields of a `Prediction` that follow from the evidence."""
        answer, doubt = self._of_number(self.rules.target) if self.rules.target else self._of_classes()
        reason = self.outlier or self.doubt or doubt
        status = "outlier" if self.outlier else "uncertain" if reason else "ok"
        return answer | {"status": status, "reason": reason, "model": self.rules.model, "evidence": self}


@dataclass(frozen=True)
class Prediction:
    """The answer for one sample. Check `status` first: an outlier has a `label` too.

    Attributes:
        sample, file: The sample's id, and where it came from.
        label, confidence: The class and its probability; "" and None after an error, and for a number.
        status: "ok", "uncertain", "outlier" or "error".
        reason: Why the status is not "ok". After an error it equals `message`.
        probabilities: The calibrated probability of each class, by name.
        value, lower, upper: For a model of a number, its value and 90 % interval, in the target's unit.
        acquired_at, spot: The time (ISO 8601) and the place on a MALDI plate ("A1"), if the file gives them.
        x, y: The place of a pixel in its section.
        model: The model's name and checksum.
        batch_used: The sample's batch, if the other samples of that batch had a say in this answer.
        mz_shift_ppm: How much too high the m/z axis read; 0 if it was as good as in training.
    """

    sample: str
    file: str
    label: str
    confidence: float | None
    status: Status
    probabilities: dict[str, float] = field(default_factory=dict)
    message: str = ""
    source: Sample = field(default=Sample(""), repr=False)  # its row of the sheet, with the true label if any
    digests: tuple[str, ...] = field(default=(), repr=False)  # of its raw content
    reason: str = ""
    acquired_at: str = ""
    model: str = ""
    spot: str = ""
    x: int | None = None
    y: int | None = None
    batch_used: str = ""
    value: float | None = None
    lower: float | None = None
    upper: float | None = None
    mz_shift_ppm: float = 0.0
    signal: float | None = field(default=None, repr=False)  # the strength of its peaks, in arbitrary units
    summary: np.ndarray | None = field(default=None, repr=False, compare=False)  # along `Model.summary_mz`
    evidence: Evidence | None = field(default=None, repr=False, compare=False)

    @property
    def outputs(self) -> list[float]:
        """The probabilities in the order of the classes, or the one value."""
        return list(self.probabilities.values()) if self.value is None else [self.value]

    @classmethod
    def of(cls, sample: Sample, evidence: Evidence, **facts: Any) -> Prediction:
        if not math.isfinite(sum(evidence.outputs)):
            message = f"{sample.file}: its intensities are beyond what the model can compute"
            return cls.failed(sample, message, evidence.rules.model)
        return cls(sample.id, sample.file, source=sample, **evidence.answer(), **facts)

    @classmethod
    def failed(cls, sample: Sample, message: str, model: str = "") -> Prediction:
        return cls(
            sample.id, sample.file, "", None, "error", {}, message, sample, reason=message, model=model
        )

    def to_json(self) -> Json:
        """All but `summary`, for a watcher that must carry on after a restart."""
        source = asdict(replace(self.source, columns=dict(self.source.columns)))
        evidence = self.evidence and self.evidence._asdict() | {"rules": asdict(self.evidence.rules)}
        return vars(self) | {"source": source, "evidence": evidence, "summary": None}

    @classmethod
    def from_json(cls, stored: Json) -> Prediction:
        if evidence := stored["evidence"]:
            evidence = Evidence(**evidence | {"rules": Rules(**evidence["rules"])})
        source = Sample(**stored["source"] | {"subjects": tuple(stored["source"]["subjects"])})
        rebuilt: Json = {"source": source, "digests": tuple(stored["digests"]), "evidence": evidence}
        return cls(**stored | rebuilt)

    def with_evidence(self, evidence: Evidence, **facts: Any) -> Prediction:
        return replace(self, **evidence.answer(), **facts)
