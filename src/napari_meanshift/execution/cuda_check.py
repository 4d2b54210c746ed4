"""Finds out whether the CUDA back end can run, and if not, what is missing."""

from functools import cache
from typing import Any

_INSTALL = 'pip install "napari-meanshift[cuda]"'
_NO_DEVICE = "CUDA_ERROR_NO_DEVICE"


def require_cuda() -> None:
    """Raise a ValueError that names each thing that is missing, with its remedy."""
    if missing := _missing():
        raise ValueError(f'backend="cuda" cannot run here. {" ".join(missing)}')


@cache
def _missing() -> tuple[str, ...]:
    no_package = f"The numba-cuda package is missing: {_INSTALL}."
    try:
        from napari_meanshift.kernels.cuda_jit import SIMULATED, cuda
    except ImportError as error:
        return (f"{no_package} Importing it gave: {error}",)
    if SIMULATED:
        return ()
    if cuda.implementation != "NVIDIA":  # Numba's own copy is no longer maintained
        return (no_package,)
    missing = tuple(filter(None, (_missing_card(cuda), _missing_toolkit(cuda))))
    return missing or tuple(filter(None, (_mismatch(cuda),)))


def _missing_card(cuda: Any) -> str | None:
    no_card = "There is no NVIDIA card, or CUDA_VISIBLE_DEVICES hides it."
    try:
        return None if len(cuda.gpus) else no_card
    except cuda.CudaSupportError:
        reason = " ".join(str(cuda.cuda_error()).split()).split(" (<")[0]
    if _NO_DEVICE in reason:
        return no_card
    return f"The NVIDIA driver is missing or does not start. Numba says: {reason.split('.')[0]}."


def _missing_toolkit(cuda: Any) -> str | None:
    try:
        cuda.cudadrv.nvvm.NVVM()
        cuda.cudadrv.nvvm.LibDevice()
        cuda.runtime.get_version()
    except (ImportError, OSError, RuntimeError):
        return f"The CUDA toolkit (NVVM, libdevice and NVRTC) is missing: {_INSTALL}."
    return None


def _mismatch(cuda: Any) -> str | None:
    toolkit, driver = cuda.runtime.get_version()[0], cuda.cudadrv.driver.get_version()[0]
    older = f'pip install "numba-cuda[cu{toolkit - 1}]" in place of the cuda extra'
    if driver < toolkit:
        return f"The NVIDIA driver is too old for CUDA {toolkit}. Update it, or {older}."
    if cuda.gpus[0].compute_capability < cuda.cudadrv.nvrtc.get_lowest_supported_cc():
        return f"The card is too old for CUDA {toolkit}. Use a newer one, or {older}."
    return None
