"""What tells whether an interrupted job is the one that is asked for again."""

import numpy as np
import xxhash

from msimg_cli import __version__
from msimg_cli.datasets.dataset import Dataset


def job_key(*things: object) -> str:
    """A text that changes with the content of any dataset or array in `things`, and the repr of the rest."""
    digest = xxhash.xxh3_128(__version__.encode())
    for thing in things:
        content = (
            (thing.binning, thing.entries, thing.controls, thing.patches)
            if isinstance(thing, Dataset)
            else thing
        )
        digest.update(thing.tobytes() if isinstance(thing, np.ndarray) else ascii(content).encode())
    return digest.hexdigest()
