"""The one place that sets Numba's options for the CPU."""

import hashlib
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import intrinsic

from napari_meanshift.model.aside import aside

Function = TypeVar("Function", bound=Callable[..., Any])

_PACKAGE = Path(__file__).parent.parent

# Kernels are serial: a parallel one beside napari's own aborts under the workqueue layer.
# The fastmath flags leave out those that assume no NaN or infinity.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "no_cfunc_wrapper": True,
}
_INLINE_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False}

# Numba checks each signed index for wrap-around, which costs as much as the rest of a tight loop.
unsigned: Any = np.uint64


@cache
def _digest(source: Path) -> str:
    """Hash a module together with those of this package that it imports."""
    text = source.read_text(encoding="utf-8")
    imported = re.findall(r"^from napari_meanshift\.([\w.]+) import", text, re.MULTILINE)
    parts = [text, *(_digest(_PACKAGE / f"{name.replace('.', '/')}.py") for name in imported)]
    return hashlib.sha256(f"{parts}{numba.config.BOUNDSCHECK}".encode()).hexdigest()[:12]


def cached(function: Callable[..., Any], compiler: Callable[..., Any]) -> Any:
    """Pass a function to one of Numba's decorators, and keep what that compiles on disk."""
    # Numba's cache sees no change to a callee in another file, but it is keyed by this name.
    function.__qualname__ += f"_{_digest(Path(inspect.getfile(function)))}"
    compiled = compiler(function)
    with suppress(RuntimeError):  # no writable folder: compile in each process
        compiled.enable_caching()
    return compiled


def _cached(function: Function, **options: Any) -> Function:
    compiled = cached(function, numba.njit(**_OPTIONS, **options))
    compiled.compile = partial(_compile_aside, compiled.compile)
    return cast("Function", compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk."""
    return _cached(function)


def lean_kernel(function: Function) -> Function:
    """Compile a kernel that counts no references, so its caller allocates all that it needs."""
    return _cached(function, _nrt=False)


def pasted(function: Function) -> Function:
    """Paste a part of a lean kernel into the one place that calls it.

    Numba otherwise optimises it, and makes machine code, again for each caller above it.
    """
    return cast("Function", numba.njit(**_OPTIONS, inline="always")(function))


def _compile_aside(compile_for: Callable[[Any], Any], signature: Any) -> Any:
    """Keep Ctrl-C out of LLVM, which holds it up for seconds and may then swallow it."""
    if global_compiler_lock.is_locked():  # by this thread, for a kernel that calls this one
        return compile_for(signature)
    return aside(partial(compile_for, signature))


def routine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast("Function", numba.njit(**_OPTIONS, no_cpython_wrapper=True)(function))


def subroutine(function: Function) -> Function:
    """Compile a routine that counts no references, which is faster but means it cannot allocate."""
    return cast("Function", numba.njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=False)(function))


def inline(function: Function) -> Function:
    """Compile a small subroutine into its callers."""
    return cast("Function", numba.njit(**_INLINE_OPTIONS)(function))


def exact(function: Function) -> Function:
    """Compile an inline routine whose rounding is the same at every place in a row.

    With fastmath, a loop's vector body and its scalar tail divide differently.
    """
    return cast("Function", numba.njit(**_INLINE_OPTIONS | {"fastmath": False})(function))


@intrinsic
def choose(_typing: Any, condition: Any, then: Any, otherwise: Any) -> Any:
    """Give ``then if condition else otherwise`` without a branch, for an irregular condition."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        selected = builder.select(*values)
        selected.set_metadata("unpredictable", builder.module.add_metadata([]))
        return selected

    return then(condition, then, then), generate
