"""Who thinks what of which thing, and whether they mean it."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from .core.analysis import Analysis, Opinion, Passage, Span
from .core.comments import Comment
from .core.errors import ThreadtoneError

if TYPE_CHECKING:
    from .models.analyzer import Analyzer

__all__ = ["Analysis", "Comment", "Opinion", "Passage", "Span", "ThreadtoneError", "load"]


def load(
    model: str | PathLike[str] = "default", *, device: str = "auto", encoders: str | PathLike[str] | None = None
) -> "Analyzer":
    """Load a shipped model by its name, or a model's folder.

    `device` is `auto`, which takes CUDA where there is one, or a torch device such as `cpu` or `cuda:1`.
    `encoders` is a folder of base encoders, for a machine that cannot reach the Hugging Face hub.
    """
    from .models.analyzer import load_analyzer

    return load_analyzer(model, device=device, encoders=Path(encoders) if encoders else None)
