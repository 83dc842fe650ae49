"""The one way that loops are handed to numba."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload

F = TypeVar("F", bound=Callable[..., Any])
_OPTIONS: Any = {"nogil": True, "error_model": "numpy"}


def compiled(function: F) -> F:
    """Compile on first call, release the GIL, and keep the machine code for later commands.

    If numba's cache is damaged or cannot be written, the function is compiled afresh.
    """
    try:
        kernel = numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # a read-only installation with no home folder
        kernel = numba.njit(function, **_OPTIONS)

    @wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        nonlocal kernel
        try:
            return kernel(*arguments, **named)
        except Exception as failure:  # unpickling a damaged cache can raise anything
            if tuple(map(numba.typeof, arguments)) in kernel.signatures and not isinstance(failure, OSError):
                raise  # it was loaded, so the failure is the function's own
        with suppress(OSError, RuntimeError):  # empty its cache, for the next command to fill
            numba.njit(function, cache=True).recompile()
        kernel = numba.njit(function, **_OPTIONS)
        return kernel(*arguments, **named)

    overload(call, _OPTIONS, strict=False)(lambda *_, **__: function)  # for calls from compiled code
    return cast(F, call)


def read_only(array: np.ndarray) -> np.ndarray:
    """A view for a compiled function, which would otherwise compile again for each kind of array."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
