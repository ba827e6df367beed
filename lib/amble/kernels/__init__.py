"""The hot loops: numba functions over flat arrays."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import numba

_Function = Callable[..., Any]
_RELEASE = version("amble").replace(".", "_")


def _compiled(**options: Any) -> Callable[[_Function], _Function]:
    def compile_lazily(function: _Function) -> _Function:
        # numba names its cache files by this. It would otherwise load those of another release,
        # which may refer to types that are gone, or have inlined code that has changed.
        function.__qualname__ += f"_{_RELEASE}"
        # Kernels release the interpreter lock, so that one task can run them on many threads.
        return numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)

    return compile_lazily


kernel = _compiled()
# For a kernel's small helpers. An ordinary call would update each array's reference count.
inlined = _compiled(forceinline=True, _nrt=False)
