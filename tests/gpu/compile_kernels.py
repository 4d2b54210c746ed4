"""Prints the PTX of each kernel as JSON, compiled for the arguments that the filter gives it.

It needs a CUDA toolkit but no card, and a process in which the simulator is off.
"""

import json
import sys
from contextlib import nullcontext
from types import SimpleNamespace
from unittest import mock

import numpy as np

import napari_meanshift as ms
from napari_meanshift.execution import cuda_check
from napari_meanshift.kernels.cuda_jit import cuda
from napari_meanshift.methods.smoothing import cuda as filtering

H100 = (9, 0)
CASES = [
    (ms.Image(np.zeros((12, 12, 3), "u1")), ms.Smoothing()),
    (ms.Image(np.zeros((12, 12, 12), "u2"), "ZYX"), ms.Smoothing(spatial_bandwidth=5)),
    (ms.Image(np.zeros((9, 9, 7)), "YXC"), ms.Smoothing(kernel="epanechnikov", variant="cmms")),
]
compiled = {}


class Compiler(dict):
    """A workspace that compiles what it is told to launch."""

    def __init__(self, needs):
        super().__init__({name: np.zeros(*need) for name, need in needs.items()})
        self.upload = self.upload_table = self.download = mock.Mock()

    def launch(self, kernel, *arguments):
        signature = tuple(map(kernel.typeof_pyval, arguments))
        if (kernel, signature) not in compiled:
            compiled[kernel, signature], _ = cuda.compile_ptx(kernel.py_func, signature, cc=H100)


if not cuda_check._missing_toolkit(cuda):
    cuda_check._missing = tuple
    cuda.dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=H100)
    filtering.workspace = lambda needs, _: nullcontext(Compiler(needs))
    for image, settings in CASES:
        ms.smooth(image, settings, backend="cuda")
json.dump([(kernel.py_func.__name__, ptx) for (kernel, _), ptx in compiled.items()], sys.stdout)
