"""The decorator that compiles a loop over arrays with numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

import valuer.base.vector_types  # noqa: F401

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """Loads machine code without first importing all that numba could compile, which is slow and
    large. A damaged file counts as an absent one, so the kernel is compiled again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)  # type: ignore[no-untyped-call]
        except Exception:
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None


def kernel(function: Function) -> Function:
    """Compile a function on first use, and cache the machine code on disk.

    There is no fast-math, so a row gets the same bits alone as in a batch. A kernel calls only
    kernels of its own file, because numba's cache does not notice a change in another. It may also
    call the functions of `vectors.py`. One that serves should loop, and not call the likes of
    `np.where` or `np.searchsorted`, with which numba would import SciPy.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No folder can be written, so each start compiles afresh.
        compiled._cache = _Cache(function)  # type: ignore[attr-defined, no-untyped-call]
    return cast(Function, compiled)
