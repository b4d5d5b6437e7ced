"""Choosing where a model runs."""

import ctypes
import os

from ...core.errors import ModelError


def choose_device(device: str) -> str:
    """`auto` becomes `cuda` or `cpu`. Any other must be a torch device that is there."""
    if device == "cpu" or (device == "auto" and not _has_cuda_driver()):
        return "cpu"
    import torch

    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return str(torch.zeros(1, device=device).cpu().to(device).device).replace("cpu:0", "cpu")
    except Exception as error:  # torch raises a different kind for each backend.
        reason = str(error).partition("\n")[0].partition(". ")[0]
        raise ModelError(
            f"Cannot use the device {device!r}: {reason}.\nGive auto, cpu, or one such as cuda:0."
        ) from None


def _has_cuda_driver() -> bool:
    """Importing torch to ask it would take longer than all the rest of a start."""
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True
