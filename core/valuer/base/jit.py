"""The decorator that compiles a loop over arrays with numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

import valuer.base.vector_types  # noqa: F401

Function = TypeVar("Function", bound=Callable[..., Any])


class _Cache(FunctionCache):
    """A damaged cache file counts as an absent one, so the kernel is compiled again."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)  # type: ignore[no-untyped-call]
        except Exception:
            with suppress(OSError):
                self.flush()  # type: ignore[no-untyped-call]
            return None


def kernel(function: Function) -> Function:
    """Compile a function on first use, and cache the machine code on disk.

    There is no fast-math, so a row gets the same bits alone as in a batch. A kernel calls only
    kernels of its own file, because numba's cache does not notice a change in another. It may also
    call the functions of `vectors.py`.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No folder can be written, so each start compiles afresh.
        compiled._cache = _Cache(function)  # type: ignore[attr-defined, no-untyped-call]
    return cast(Function, compiled)
