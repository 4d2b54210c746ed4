"""The one place that imports CUDA, and that turns kernels into code for a card.

A card's kernel is a plain function that calls the same small functions as the CPU's kernels. Both
are copied for the card, with some of their global names given another meaning.
"""

import hashlib
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba import cuda
from numba.cuda.cudadrv.driver import CudaAPIError
from numba.extending import is_jitted

from napari_meanshift.kernels.jit import cached

__all__ = ["SIMULATED", "CudaAPIError", "cuda", "for_card"]

SIMULATED = bool(numba.config.ENABLE_CUDASIM)

# No fastmath: a card fuses products with sums anyway, and the rest would assume that there is no
# NaN. No link-time optimisation: there is nothing to link, and so the PTX is what runs.
_OPTIONS: dict[str, Any] = {"lto": False}


def for_card(function: Callable[..., None], **meanings: Any) -> Any:
    """Make a kernel in which, and in whose callees, global names stand for the given `meanings`.

    A meaning is a constant or a function. Each set of constants is compiled and cached by itself.
    """
    if SIMULATED:
        return cuda.jit(_silent(_copied(function, meanings)))
    copy = _copied(function, meanings | {"np": _card_numpy()})
    constants = {name: value for name, value in meanings.items() if not callable(value)}
    copy.__qualname__ += f"_{hashlib.sha256(repr(constants).encode()).hexdigest()[:12]}"
    return cached(copy, lambda named: cuda.jit(named, **_OPTIONS))


def _copied(kernel: Callable[..., None], meanings: dict[str, Any]) -> FunctionType:
    """Copy a function with all that it calls. The copies from one module share their globals."""
    modules: dict[str, dict[str, Any]] = {}

    def copy(function: Any) -> FunctionType:
        function = getattr(function, "py_func", function)
        originals = function.__globals__ | meanings
        names = modules.setdefault(function.__module__, dict(originals))
        for name in function.__code__.co_names:
            if isinstance(originals.get(name), FunctionType) or is_jitted(originals.get(name)):
                callee = copy(originals[name])
                names[name] = callee if SIMULATED else cuda.jit(callee, device=True, **_OPTIONS)
        return FunctionType(function.__code__, names)

    return copy(kernel)


def _card_numpy() -> ModuleType:
    """Stand in for NumPy, with the float32 functions that Numba lacks on a card."""
    from numba.cuda.libdevice import ceilf, floorf, sqrtf

    module = ModuleType("numpy_on_card")
    vars(module).update(vars(np), ceil=ceilf, floor=floorf, sqrt=sqrtf, __name__=module.__name__)
    return module


def _silent(function: FunctionType) -> FunctionType:
    """Let floats overflow without a warning, as they do on a card."""
    state = np.errstate

    def run(*arguments: Any) -> None:
        with state(all="ignore"):
            function(*arguments)

    # The simulator finds the kernel's `cuda` among the globals of the function that it is given.
    return FunctionType(run.__code__, function.__globals__, closure=run.__closure__)
