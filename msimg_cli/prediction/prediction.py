"""One answer of a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from msimg_cli.datasets.samples import Sample
from msimg_cli.models.calibration import UNCERTAIN_BELOW

Status = Literal["ok", "uncertain", "outlier", "error"]


@dataclass(frozen=True)
class Prediction:
    """`label` is the most probable class, unless `status` is "error": then `message` gives the cause."""

    sample: str
    file: str
    label: str
    confidence: float | None
    status: Status
    probabilities: dict[str, float] = field(default_factory=dict)
    message: str = ""
    source: Sample = field(default=Sample(""), repr=False)  # its row of the sheet, with the true label if any
    digests: tuple[str, ...] = field(default=(), repr=False)  # of its raw content
    reason: str = ""  # why the status is not "ok"
    acquired_at: str = ""  # ISO 8601, if the file says
    model: str = ""  # its name and checksum
    spot: str = ""  # on a MALDI plate, such as "A1"
    x: int | None = None  # of a pixel
    y: int | None = None
    batch_used: str = ""  # the sample's batch, if the others in it had a say in the answer
    value: float | None = None  # the predicted number, with its 90 % interval
    lower: float | None = None
    upper: float | None = None

    @classmethod
    def of(
        cls,
        sample: Sample,
        classes: Sequence[str],
        probabilities: np.ndarray,
        outlier: bool = False,
        digests: tuple[str, ...] = (),
    ) -> "Prediction":
        if not np.isfinite(probabilities).all():
            return cls.failed(sample, f"{sample.file}: its intensities are beyond what the model can compute")
        best = int(np.argmax(probabilities))
        confidence = float(probabilities[best])
        status: Status = "outlier" if outlier else "uncertain" if confidence < UNCERTAIN_BELOW else "ok"
        by_class = dict(zip(classes, probabilities.tolist(), strict=True))
        return cls(sample.id, sample.file, classes[best], confidence, status, by_class, "", sample, digests)

    @classmethod
    def failed(cls, sample: Sample, message: str) -> "Prediction":
        return cls(sample.id, sample.file, "", None, "error", {}, message, sample, reason=message)
