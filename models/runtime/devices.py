"""Choosing where a model runs."""

import ctypes
import logging
import os
from functools import cache

from ...core.errors import ModelError, ThreadtoneError
from ...core.extras import need_extra


def choose_device(device: str) -> str:
    """`auto` becomes `cuda` or `cpu`. Any other must be a torch device that is there."""
    if device == "auto":
        return _best_device()
    if device == "cpu":
        return device
    need_extra("torch", f"The device {device!r}")
    import torch

    try:
        return str(torch.zeros(1, device=device).cpu().to(device).device).replace("cpu:0", "cpu")
    except Exception as error:  # torch raises a different kind for each backend.
        reason = str(error).partition("\n")[0].partition(". ")[0]
        raise ModelError(
            f"Cannot use the device {device!r}: {reason}.\nGive auto, cpu, or one such as cuda:0."
        ) from None


@cache
def _best_device() -> str:
    # Importing torch to ask it for a driver would take longer than all the rest of a start.
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return "cpu"
    try:
        need_extra("torch", "Using it")
    except ThreadtoneError as error:
        # A driver with no card fails to start.
        if driver.cuInit(0) == 0:
            logging.getLogger(__name__).warning("There is a GPU, but the model runs on the CPU. %s", error)
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"
