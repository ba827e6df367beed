"""The hot loops: numba functions over flat arrays."""

from collections.abc import Callable
from typing import Any

import numba

# Kernels release the interpreter lock, so that one task can run them on many threads.
kernel: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(
    cache=True, nogil=True, error_model="numpy"
)
# For the small steps of a kernel: a call that passes arrays counts references to each.
inlined: Callable[[Callable[..., Any]], Callable[..., Any]] = numba.njit(  # type: ignore
    cache=True, nogil=True, error_model="numpy", forceinline=True, _nrt=False
)
