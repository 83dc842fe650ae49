"""The one way that loops are handed to numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])


class _QuickCache(FunctionCache):
    """Loads machine code without first setting up the compiler, which is half of numba's start-up time.

    This reaches into numba, so pyproject.toml holds it to the versions that it has been tested with.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def compiled(function: F) -> F:
    """Compile on first call, release the GIL, and keep the machine code where a folder is writable."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # a read-only installation with no home folder
        dispatcher._cache = _QuickCache(function)
    return cast(F, dispatcher)


def read_only(array: np.ndarray) -> np.ndarray:
    """A view for a compiled function, which would otherwise compile again for each kind of array."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
