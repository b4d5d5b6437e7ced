"""Who thinks what of which thing, and whether they mean it."""

from os import PathLike
from typing import TYPE_CHECKING

from .core.analysis import Analysis, Opinion, Passage, Span
from .core.errors import ThreadtoneError

if TYPE_CHECKING:
    from .models.analyzer import Analyzer

__all__ = ["Analysis", "Opinion", "Passage", "Span", "ThreadtoneError", "load"]


def load(model: str | PathLike[str] = "default", *, device: str = "auto") -> "Analyzer":
    """Load a shipped model (`default` or `accurate`) or a model's folder.

    `device` is `auto`, which takes CUDA where there is one, or a torch device such as `cpu` or `cuda:1`.
    """
    from .models.analyzer import load_analyzer

    return load_analyzer(model, device=device)
