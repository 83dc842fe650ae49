"""What `auto` tries for each kind of dataset, the most generally useful first."""

from dataclasses import dataclass, replace
from typing import Any

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.plugins import PICTURES, RepresentationOptions
from msimg_cli.training.auto.discriminant import Design

# The inner folds choose among the designs of a model.
MODELS = {
    "weighted": (Design(),),
    "adjusted": (Design(factors=8),),
    "sparse": (*(Design(markers=n) for n in (256, 64, 16, 4)), Design(markers=32, factors=8)),
    "curved": (Design("kernel"),),
    "plain": (Design("equal"),),
}


@dataclass(frozen=True)
class Correction:
    """The steps that make batches alike."""

    qc: bool = False
    centre: bool = False
    filters: bool = False
    cautious: bool = False  # whether centring moves the mean score only of batches that are unusually far off

    @property
    def name(self) -> str:
        return " and ".join(name for name in ("qc", "centre", "filters") if getattr(self, name)) or "none"


@dataclass(frozen=True)
class View:
    """A representation with some of its settings."""

    title: str
    representation: str
    extra: tuple[tuple[str, Any], ...] = ()
    align: bool = False

    def options(self, given: RepresentationOptions) -> RepresentationOptions:
        return replace(given, align=given.align or self.align, extra={**dict(self.extra), **given.extra})


@dataclass(frozen=True)
class Candidate:
    model: str  # one of `MODELS`, or a backbone
    view: View

    @property
    def is_network(self) -> bool:
        return self.model not in MODELS

    @property
    def model_name(self) -> str:
        return f"{self.model} LDA" if self.model in MODELS else self.model

    @property
    def name(self) -> str:
        return f"{self.model_name} on {self.view.title}"


_ROOT, _RATIOS = View("root", "root"), View("log ratios", "log-ratios")
_AS_MEASURED = View("logs", "log-ratios", (("normalise", False),))
_BANDS, _LOCAL, _SMOOTH, _LOG = (
    View(name, "stabilised", (("view", name),)) for name in ("bands", "local", "smooth", "log")
)
_FINE = View("fine cells", "cells", (("cell_seconds", 10.0), ("cell_da", 0.02)), align=True)
_MEDIUM = View("medium cells", "cells", (("cell_seconds", 40.0), ("cell_da", 0.1)), align=True)
_COARSE = View("coarse cells", "cells", (("cell_seconds", 120.0), ("cell_da", 1.0)))
_DAPS = View("daps", "daps", align=True)

_FOR_SPECTRA = [
    ("adjusted", _BANDS),
    ("weighted", _SMOOTH),
    ("weighted", _LOCAL),
    ("sparse", _ROOT),
    ("curved", _SMOOTH),
    ("weighted", _BANDS),
    ("adjusted", _LOCAL),
    ("sparse", _BANDS),
    ("weighted", _LOG),
    ("plain", _LOG),
    ("lecun", _ROOT),
    ("lenet", _ROOT),
    ("vgg9", _ROOT),
]
# The neighbours of a named feature say nothing about it.
_FOR_FEATURES = [
    *((model, _RATIOS) for model in MODELS),
    *((model, _ROOT) for model in ("adjusted", "sparse", "plain")),
]
# In a short table, such as a targeted panel, the sum of the features is no measure of dilution.
_SHORT_TABLE, _FOR_SHORT_TABLES = 256, [(model, _AS_MEASURED) for model in ("weighted", "curved", "plain")]
_PATCH_NETWORKS = ["patchnet", "resnet18", "resnet50", "densenet121", "efficientnet-b0"]
_FOR_RUNS = [
    *((model, view) for model in ("sparse", "weighted") for view in (_FINE, _MEDIUM, _COARSE)),
    ("curved", _COARSE),
    *((backbone, _DAPS) for backbone in _PATCH_NETWORKS),
]


def candidates_for(dataset: Dataset, representation: str | None, budget: int | None) -> list[Candidate]:
    """The first `budget` candidates; with no budget, all but the networks."""
    if dataset.kind == "tensors":
        pairs = [(model, View("patches", "")) for model in (*MODELS, *_PATCH_NETWORKS)]
    else:
        pairs = _FOR_RUNS if dataset.kind == "runs" else _FOR_SPECTRA
        if representation:
            networks = [model for model, _ in pairs if model not in MODELS]
            if representation not in PICTURES:  # patchnet takes no vectors
                networks = [model for model in networks if model != "patchnet"]
            pairs = [(model, View(representation, representation)) for model in (*MODELS, *networks)]
        elif dataset.binning.has_features:
            pairs = _FOR_FEATURES + _FOR_SHORT_TABLES * (dataset.binning.n_bins <= _SHORT_TABLE)
        elif dataset.entries[0].pixel:  # a map needs so many answers that the quickest model comes first
            pairs = sorted(pairs, key=lambda pair: pair != ("sparse", _ROOT))
    listed = [
        Candidate(model, view) for model, view in pairs if model in MODELS or not dataset.study.has_values
    ]
    return listed[:budget] if budget else [candidate for candidate in listed if not candidate.is_network]
