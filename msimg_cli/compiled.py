"""The one way that loops are handed to numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile on first call, release the GIL, and keep the machine code where a folder is writable."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # a read-only installation with no home folder
        return cast(F, numba.njit(**options)(function))


def read_only(array: np.ndarray) -> np.ndarray:
    """A view for a compiled function, which would otherwise compile again for each kind of array."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
