"""Folders that are built once for a machine, whoever asks first."""

import shutil
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

from platformdirs import user_cache_path

from ...core.errors import ModelError


def cached_folder(name: str, build: Callable[[Path], None]) -> Path:
    """Processes that start together wait for one of them. A build that was killed leaves nothing that is used."""
    folder = user_cache_path("threadtone") / "engines" / name
    if folder.is_dir():
        return folder
    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{name}.lock")):
            if not folder.is_dir():
                for abandoned in folder.parent.glob(f"{name}.partial*"):
                    shutil.rmtree(abandoned, ignore_errors=True)
                # A name of its own, since the builder that a killed process started may still be writing.
                partial = folder.with_name(f"{name}.partial-{uuid4().hex}")
                partial.mkdir()
                build(partial)
                partial.rename(folder)
    except OSError as error:
        raise ModelError(
            f"Cannot build the model in {folder}: {error}.\nSet XDG_CACHE_HOME to another folder."
        ) from error
    return folder
