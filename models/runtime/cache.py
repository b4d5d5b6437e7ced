"""Folders that are built once for a machine, whoever asks first, and again if they are damaged."""

import logging
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Final
from uuid import uuid4
from zlib import crc32

from platformdirs import user_cache_path

from ...core.errors import ModelError

_CHECKSUMS: Final = "checksums.txt"
_LONGEST_WAIT_MINUTES: Final = 30


def cached_folder(name: str, build: Callable[[Path], None], *, to_use: bool = True) -> Path:
    """Processes that start together wait for one of them. A build that was killed leaves nothing that is used.

    Checking a folder reads all of it, so one that is not wanted `to_use` now need only have been built.
    """
    folder = user_cache_path("threadtone") / "engines" / name
    if _is_sound(folder) if to_use else (folder / _CHECKSUMS).exists():
        return folder
    from filelock import FileLock, Timeout

    lock = FileLock(folder.with_name(f"{name}.lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = lock.acquire(timeout=10)
        except Timeout:
            logging.getLogger(__name__).warning("Waiting for another process, which is building %s.", folder)
            held = lock.acquire(timeout=60 * _LONGEST_WAIT_MINUTES)
        with held:
            if not _is_sound(folder):
                _rebuild(folder, build)
    except Timeout:
        raise ModelError(
            f"Another process has been building {folder} for {_LONGEST_WAIT_MINUTES} minutes. End it, and try again."
        ) from None
    except OSError as error:
        raise ModelError(
            f"Cannot build the model in {folder}: {error}.\nSet XDG_CACHE_HOME to another folder."
        ) from error
    return folder


def _rebuild(folder: Path, build: Callable[[Path], None]) -> None:
    for abandoned in (folder, *folder.parent.glob(f"{folder.name}.partial*")):
        shutil.rmtree(abandoned, ignore_errors=True)
    made = folder.with_name(f"{folder.name}.partial-{uuid4().hex}")
    made.mkdir()
    try:
        build(made)
        (made / _CHECKSUMS).write_bytes(_checksums(made))
        made.rename(folder)
    finally:
        shutil.rmtree(made, ignore_errors=True)


def _is_sound(folder: Path) -> bool:
    try:
        return (folder / _CHECKSUMS).read_bytes() == _checksums(folder)
    except OSError:
        return False


def _checksums(folder: Path) -> bytes:
    """CRC-32, since every start reads all the files, and it is several times faster than SHA-256."""
    lines = []
    for path in sorted({*folder.glob("[!.]*")} - {folder / _CHECKSUMS}):
        checksum = 0
        with path.open("rb") as file:
            for block in iter(partial(file.read, 1 << 20), b""):
                checksum = crc32(block, checksum)
        lines.append(f"{checksum:08x} {path.name}\n")
    return "".join(lines).encode()
