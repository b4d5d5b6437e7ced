"""Tracing the heads, which are written for a batch, into the cheaper operations that do for one reading."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..network.context import MASKED


class OneReading(TorchFunctionMode):
    """`x[window]` would copy the reading's keys and values for each opinion and each name. Here `x` stays as it is,
    and is broadcast. So a first axis of 1 must mean the reading: trace an input with several opinions and names."""

    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        cheaper = _CHEAPER.get(func.__name__) if not kwargs else None
        found = cheaper(*args) if cheaper else None
        return func(*args, **kwargs or {}) if found is None else found


def _is_shared(x: Tensor) -> bool:
    return x.ndim > 0 and int(x.shape[0]) == 1


def _indexed(x: Tensor, index: Any) -> Tensor | None:
    first, *rest = index if isinstance(index, tuple) else (index,)
    if not (_is_shared(x) and isinstance(first, Tensor) and first.dtype == torch.long):
        return None
    return x[0][tuple(rest)] if rest else x


def _gathered(x: Tensor, axis: int, index: Tensor) -> Tensor | None:
    return x[0][index] if _is_shared(x) and (x.ndim, axis) == (2, 1) else None


def _joined(parts: list[Tensor], axis: int = 0) -> Tensor | None:
    """`cat` does not broadcast."""
    full = next((part for part in parts if not _is_shared(part)), None)
    if full is None or axis == 0:
        return None
    return torch.cat([x.expand(full.shape[0], *x.shape[1:]) if _is_shared(x) else x for x in parts], axis)


def _multiplied(left: Tensor, right: Tensor) -> Tensor | None:
    """[q, heads, 1, size] by [1, heads, size, m] is one product for each head, and not one for each name as well."""
    if left.ndim == right.ndim == 4 and int(left.shape[2]) == 1 and _is_shared(right) and not _is_shared(left):
        return (left.transpose(0, 2) @ right).transpose(0, 2)
    return None


def _masked(x: Tensor, mask: Tensor, value: float) -> Tensor | None:
    """For attention, where adding hides a position as well. ONNX Runtime's `Where` takes three passes."""
    return x + mask * value if value == MASKED and int(mask.numel()) == int(mask.shape[-1]) else None


_CHEAPER: dict[str, Callable[..., Tensor | None]] = {
    "__getitem__": _indexed,
    "gather": _gathered,
    "cat": _joined,
    "matmul": _multiplied,
    "masked_fill": _masked,
}
