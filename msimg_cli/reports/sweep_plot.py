"""Score against patch count, a panel for each patch size."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from msimg_cli.reports.figures import GREY, colour, legend, picture
from msimg_cli.system.json_files import Json


def plot_sweep(points: Sequence[Json], target: Path) -> None:
    methods, sizes, counts = (
        sorted({point[key] for point in points}) for key in ("method", "patch_size", "patches")
    )
    across = min(len(sizes), 4)
    down = -(-len(sizes) // across)
    with picture(target, 1.4 + 3 * across, 3.3 * down) as figure:
        handles = {}
        for panel, size in enumerate(sizes, 1):
            axes = figure.add_subplot(down, across, panel)
            for number, method in enumerate(methods):
                own = [point for point in points if (point["method"], point["patch_size"]) == (method, size)]
                shift = 0.08 * (number - (len(methods) - 1) / 2)  # equal scores must not hide each other
                places = np.array([counts.index(point["patches"]) for point in own]) + shift
                score, low, high = (
                    [point[key] for point in own] for key in ("balanced_accuracy", "low", "high")
                )
                axes.vlines(places, low, high, colour(number), alpha=0.5)
                handles[method] = axes.plot(places, score, "o-", color=colour(number))[0]
            handles["chance"] = axes.axhline(points[0]["chance"], color=GREY, linestyle=":")
            axes.set(title=f"patches of {size} × {size}", xlabel="patches asked for")
            axes.set(xlim=(-0.5, len(counts) - 0.5), ylim=(0, 1.03))
            axes.set_xticks(range(len(counts)), map(str, counts))
        figure.supylabel("balanced accuracy, 95 % interval", size="medium")
        legend(figure, list(handles.values()), list(handles), loc="outside right upper")
