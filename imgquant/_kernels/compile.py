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
from types import CodeType, ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from imgquant._atomic import atomic_write
from imgquant._kernels.threads import thread_count

thread_count()  # Refuses, in one line, a NUMBA_NUM_THREADS that would end Numba's import.

import numba  # noqa: E402
from numba.core.caching import CompileResultCacheImpl, NullCache  # noqa: E402
from numba.core.serialize import dumps  # noqa: E402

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
def _toolchain() -> bytes:
    """A hash of what all machine code depends on."""
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK} {_OPTIONS}".encode())
    digest.update(Path(__file__).with_name("lanes.py").read_bytes())
    return digest.digest()


@cache
def _fingerprint(function: Callable[..., Any]) -> bytes:
    """A hash of a kernel's code, and of every function and constant that it names."""
    names = _names_in(function.__code__)
    digest = hashlib.sha256(_toolchain() + _describe(function.__code__, names))
    named = [function.__globals__[name] for name in names if name in function.__globals__]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    for value in (*named, *enclosed, function.__defaults__):
        if getattr(value, "py_func", None) is not function:
            digest.update(_describe(value, names))
    return digest.digest()


def _names_in(code: CodeType) -> list[str]:
    inner = (_names_in(part) for part in code.co_consts if isinstance(part, CodeType))
    return sorted(set(code.co_names).union(*inner))


def _describe(value: Any, names: list[str]) -> bytes:
    """Bytes that change when `value` does. Of our own modules, only the `names` count."""
    if isinstance(value, CodeType):
        constants = b"".join(_describe(part, names) for part in value.co_consts)
        return value.co_code + repr((value.co_names, value.co_varnames)).encode() + constants
    if hasattr(value, "py_func"):
        return _fingerprint(value.py_func)
    if isinstance(value, ModuleType):
        members = vars(value) if value.__name__.startswith("imgquant") else {}
        used = [members[name] for name in names if name in members]
        return value.__name__.encode() + b"".join(_describe(member, []) for member in used)
    if callable(value):  # A NumPy type, or an operation on lanes.
        return repr((value.__name__, getattr(value, "_fields", None))).encode()
    return pickle.dumps(value)


class _KernelCache(NullCache):  # type: ignore[misc]
    """One sealed file for each signature, in the folder that Numba would choose.

    Numba's own cache goes stale when a function in another file changes, fails when no folder
    is writable, and shares an unlocked index between processes. Here a file that is stale,
    damaged or unreadable is a miss.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _seal(self, payload: bytes) -> bytes:
        return hashlib.sha256(_fingerprint(self._function) + payload).digest()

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
            if stored[:32] == self._seal(stored[32:]):
                return storage.rebuild(target_context, pickle.loads(stored[32:]))
        _log.info("compiling %s", self._function.__name__)
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        with suppress(OSError, RuntimeError):
            storage, path = self._locate(sig, cres.codegen)
            payload = dumps(storage.reduce(cres))
            with atomic_write(path) as stream:
                stream.write(self._seal(payload) + payload)
