"""How every Numba function is compiled and cached.

Kernels release the GIL and run without Numba's memory manager: callers pass in every array,
scratch space included. That keeps reference counting out of the loops and compile times short.
"""

import hashlib
import logging
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

from imgquant._atomic import atomic_write

Function = TypeVar("Function", bound=Callable[..., Any])

_log = logging.getLogger("imgquant.compile")
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

i32: Any = np.int32
i64: Any = np.int64  # Numba mixes signed and unsigned integers into floats unless they are cast.
u: Any = np.uint64  # In a hot loop, `array[u(i)]` spares Numba's test for a negative index.


def kernel(function: Function) -> Function:
    """Compile `function` on its first call from Python, and keep the result on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Mark `function` as a part of the kernels that call it. Python cannot call it."""
    options = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


@cache
def _fingerprint() -> bytes:
    """A hash of everything that machine code may depend on."""
    package = Path(__file__).parent
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for source in sorted(package.rglob("*.py")):
        if source.parent.name not in ("cli", "plot"):
            digest.update(source.read_bytes())
    return digest.digest()


def _seal(payload: bytes) -> bytes:
    return hashlib.sha256(_fingerprint() + payload).digest()


class _KernelCache(NullCache):  # type: ignore[misc]
    """One sealed file for each signature, in the folder that Numba would choose.

    Numba's own cache goes stale when a function in another file changes, fails when no folder
    is writable, and shares an unlocked index between processes. Here a file that is stale,
    damaged or unreadable is a miss.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _locate(self, signature: Any, codegen: Any) -> tuple[Any, Path]:
        """Raises RuntimeError when no folder is writable."""
        storage = CompileResultCacheImpl(self._function)
        variant = repr((tuple(signature), codegen.magic_tuple(), sys.implementation.cache_tag))
        key = hashlib.sha256(variant.encode()).hexdigest()[:16]
        name = f"{self._function.__module__}.{self._function.__name__}.{key}.nbc"
        return storage, Path(storage.locator.get_cache_path(), name)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first register its whole library, which costs 0.3 s and serves compiling only.
        with suppress(OSError, RuntimeError):
            storage, path = self._locate(sig, target_context.codegen())
            stored = path.read_bytes()
            if stored[:32] == _seal(stored[32:]):
                return storage.rebuild(target_context, pickle.loads(stored[32:]))
        _log.info("compiling %s", self._function.__name__)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        with suppress(OSError, RuntimeError):
            storage, path = self._locate(sig, cres.codegen)
            payload = dumps(storage.reduce(cres))
            with atomic_write(path) as stream:
                stream.write(_seal(payload) + payload)
