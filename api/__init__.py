"""Who thinks what of which thing, and whether they mean it."""

from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .core.analysis import Analysis, Opinion, Passage, Span, Stance
from .core.comments import Comment
from .core.errors import ThreadtoneError

if TYPE_CHECKING:
    from .database import Database
    from .models.analyzer import Analyzer

__all__ = ["Analysis", "Comment", "Opinion", "Passage", "Span", "Stance", "ThreadtoneError", "connect", "load"]


def connect(db: str | PathLike[str] | None = None, **settings: Any) -> "Database":
    """Open a SQLite file, which is made if it is missing, or a PostgreSQL URL.

    `settings` outrank `threadtone.toml` and the `THREADTONE_*` variables, as flags do.
    """
    from .cli.options import settings_from
    from .database import Database

    return Database(settings_from(db=db and fspath(db), **settings))


def load(
    model: str | PathLike[str] = "default", *, device: str = "auto", encoders: str | PathLike[str] | None = None
) -> "Analyzer":
    """Load a shipped model by its name, or a model's folder.

    `device` is `auto`, which takes CUDA where there is one, or a torch device such as `cpu` or `cuda:1`.
    `encoders` is a folder of base encoders, for a machine that cannot reach the Hugging Face hub.
    """
    from .models.analyzer import load_analyzer

    return load_analyzer(model, device=device, encoders=Path(encoders) if encoders else None)
