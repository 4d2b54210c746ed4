import os
import subprocess
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest

import napari_meanshift as ms
from napari_meanshift.execution import cuda_check
from napari_meanshift.kernels import cuda_jit

FLAT = np.zeros((4, 4))


def test_palette_and_fhms_are_sent_to_the_cpu():
    with pytest.raises(ValueError, match=r'Palette does not use. Use backend="cpu"'):
        ms.segment(FLAT, ms.Palette(), backend="cuda")
    with pytest.raises(ValueError, match=r'For "fhms", use backend="cpu"'):
        ms.smooth(FLAT, ms.Smoothing(variant="fhms"), backend="cuda")
    with pytest.raises(ValueError, match=r'For "fhms", use backend="cpu"'):
        ms.segment_frames([FLAT], ms.Regions(variant="fhms"), backend="cuda")


def test_what_this_installation_lacks_is_named():
    code = "import numpy as np, napari_meanshift as ms; ms.smooth(np.eye(3), backend='cuda')"
    hidden = os.environ | {"NUMBA_ENABLE_CUDASIM": "0", "CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=hidden)
    message = done.stderr.splitlines()[-1]
    assert message.startswith('ValueError: backend="cuda" cannot run here.')
    assert ("NVIDIA" if find_spec("numba_cuda") else '"napari-meanshift[cuda]"') in message


def machine(error=None, has_toolkit=True, driver=13, capability=(9, 0)):
    """Stand in for numba-cuda, as far as the checks look."""

    class Cards(list):
        def __len__(self):
            if error:
                raise ImportError
            return 1

    def library():
        if not has_toolkit:
            raise RuntimeError

    return SimpleNamespace(
        implementation="NVIDIA",
        gpus=Cards([SimpleNamespace(compute_capability=capability)]),
        CudaSupportError=ImportError,
        cuda_error=lambda: error,
        runtime=SimpleNamespace(get_version=lambda: (13, 1)),
        cudadrv=SimpleNamespace(
            driver=SimpleNamespace(get_version=lambda: (driver, 0)),
            nvvm=SimpleNamespace(NVVM=library, LibDevice=library),
            nvrtc=SimpleNamespace(get_lowest_supported_cc=lambda: (7, 5)),
        ),
    )


@pytest.mark.parametrize(
    ("cuda", "message"),
    [
        (machine("CUDA driver library cannot be found.\nIf"), r"driver is missing.*be found\.$"),
        (machine("Call to cuInit results in CUDA_ERROR_NO_DEVICE (100)"), "no NVIDIA card"),
        (machine(has_toolkit=False), r"here\. The CUDA toolkit"),
        (machine("No library", has_toolkit=False), "driver is missing.*toolkit"),
        (machine(driver=12), r"driver is too old for CUDA 13.*cu12"),
        (machine(capability=(6, 1)), r"card is too old for CUDA 13.*cu12"),
    ],
)
def test_each_missing_part_is_named(monkeypatch, cuda, message):
    monkeypatch.setattr(cuda_jit, "SIMULATED", False)
    monkeypatch.setattr(cuda_jit, "cuda", cuda)
    monkeypatch.setattr(cuda_check, "_missing", cuda_check._missing.__wrapped__)
    with pytest.raises(ValueError, match=message):
        ms.smooth(FLAT, backend="cuda")
