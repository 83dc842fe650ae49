"""Undoing the delta and linear prediction that msconvert offers for mzMLb."""

import numpy as np

from msimg_cli.system.compiled import compiled


@compiled
def undo_prediction(values: np.ndarray, linear: bool) -> None:
    """In place. The writer allows for rounding in just this order, so a cumulative sum would drift."""
    for i in range(2, len(values)):
        if linear:
            values[i] = values[i] + (values[i - 1] + values[i - 1]) - values[i - 2] - values[1]
        else:
            values[i] = values[i] + values[i - 1] - values[0]
