"""A linear layer in int8, as ONNX Runtime takes it."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

FUSED: Final = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""
LINEAR: Final = "DynamicQuantizeMatMul"
"""Takes the input, the two arrays of `quantised`, nothing, and a bias. It finds the input's one scale as it runs."""
# With larger weights, products overflow on x86 processors without VNNI. ONNX Runtime's own guard halves the speed.
_LARGEST_WEIGHT: Final = 64


def quantised(weight: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """From [outputs, inputs] to [inputs, outputs], and a scale for each output."""
    scale = np.maximum(np.abs(weight).max(1), 1e-12) / _LARGEST_WEIGHT
    return np.ascontiguousarray(np.rint(weight.T / scale), np.int8), scale.astype(np.float32)
