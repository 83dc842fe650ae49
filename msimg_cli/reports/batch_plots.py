"""Batches and QCs: on principal components before and after correction, and over the run order."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from msimg_cli.datasets.dataset import Dataset
from msimg_cli.datasets.study import Study
from msimg_cli.models.model import Model
from msimg_cli.reports.embedding import feature_vectors, principal_components
from msimg_cli.reports.figures import colour, legend, shape, thousands
from msimg_cli.steps.features import each_prepared

_MOST_SAMPLES = {"spectra": 300, "runs": 60, "tensors": 60}
MOST_NAMED_BATCHES = 15


@dataclass(frozen=True)
class BatchViews:
    """Some samples and QCs of every batch."""

    study: Study
    signal: np.ndarray  # each one's total intensity
    before: tuple[np.ndarray, np.ndarray]  # scores on two principal components, and their shares of variance
    after: tuple[np.ndarray, np.ndarray] | None  # None if the model corrects nothing

    @classmethod
    def of(cls, dataset: Dataset, model: Model) -> "BatchViews | None":
        """None if there is only one batch and no QC."""
        whole, most = dataset.with_controls(), _MOST_SAMPLES[dataset.kind]
        samples, qcs = (np.flatnonzero(whole.study.roles == role) for role in ("sample", "qc"))
        if len(set(whole.study.batches)) < 2 and not len(qcs):
            return None
        random = np.random.default_rng(0)
        chosen = np.concatenate([random.permutation(samples)[:most], random.permutation(qcs)[: most // 2]])
        drawn = whole.subset(np.sort(chosen))
        member = max(model.members, key=lambda member: (member.preparation.uses_batches, member.share))
        chain = member.preparation.for_dataset(dataset)
        plain = replace(chain, steps={name: s for name, s in chain.steps.items() if not s.uses_batches})
        before, after = (feature_vectors(each_prepared(one, drawn)) for one in (plain, chain))
        intensities = (getattr(one, "values", one) for block in drawn.blocks() for one in block.samples)
        signal = np.array([np.nansum(values, dtype=np.float64) for values in intensities])
        corrected = None if np.array_equal(before, after) else principal_components(after, 2)
        return cls(drawn.study, signal, principal_components(before, 2), corrected)

    @property
    def has_order(self) -> bool:
        return bool(np.isfinite(self.study.order).all() and np.ptp(self.study.order))

    @property
    def run_order(self) -> np.ndarray:
        """The order as given. Where it starts anew in each batch, the batches are put end to end."""
        order, batches = self.study.order.copy(), self.study.batches
        owns = sorted((batches == name for name in dict.fromkeys(batches)), key=lambda own: order[own].min())
        for earlier, own in pairwise(owns):
            order[own] += max(order[earlier].max() + 1 - order[own].min(), 0)
        return order


def _draw_by_batch(axes: Axes, study: Study, across: np.ndarray, up: np.ndarray, qc_lines: bool) -> None:
    names, handles = sorted(set(study.batches)), []
    for number, name in enumerate(names):
        own = study.batches == name
        style: dict[str, Any] = {"color": colour(number), "marker": shape(number), "linestyle": ""}
        samples, qcs = own & (study.roles == "sample"), np.flatnonzero(own & (study.roles == "qc"))
        handles += axes.plot(across[samples], up[samples], ms=4, alpha=0.6, mew=0, **style)
        qcs = qcs[np.argsort(across[qcs])]
        style |= {"marker": "*", "linestyle": "-" if qc_lines else ""}
        axes.plot(across[qcs], up[qcs], ms=8, mec="black", mew=0.5, linewidth=1, zorder=3, **style)
    listed = [name or "not given" for name in names] if 1 < len(names) <= MOST_NAMED_BATCHES else []
    handles = handles[: len(listed)]
    if (study.roles == "qc").any():
        handles += axes.plot([], [], "*", color="white", mec="black", ms=8)
        listed.append("QC")
    legend(axes, handles, listed, loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0, labelspacing=0.25)


def draw_components(axes: Axes, study: Study, scores: np.ndarray, shares: np.ndarray) -> None:
    _draw_by_batch(axes, study, scores[:, 0], scores[:, 1], qc_lines=False)
    first, second = np.append(shares, [0, 0])[:2]
    axes.set(xticks=[], yticks=[], xlabel=f"PC 1 ({first:.0%})", ylabel=f"PC 2 ({second:.0%})")


def draw_drift(axes: Axes, views: BatchViews, values: np.ndarray, title: str) -> None:
    _draw_by_batch(axes, views.study, views.run_order, values, qc_lines=True)
    axes.set(xlabel="run order", ylabel=title)
    thousands(axes)
