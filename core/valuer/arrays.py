"""The array types, and the decorator that compiles a loop over them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np

Floats = np.ndarray[Any, np.dtype[np.float64]]
Ints = np.ndarray[Any, np.dtype[np.int64]]
Indices = np.ndarray[Any, np.dtype[np.uint32]]
Flags = np.ndarray[Any, np.dtype[np.bool_]]

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function on first use, and keep the machine code on disk.

    There is no fast-math, so a row gets the same bits alone as in a batch. A kernel calls only
    kernels of its own file, because numba's cache does not notice a change in another.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No folder can be written, so each start compiles afresh.
        compiled.enable_caching()
    return cast(Function, compiled)
