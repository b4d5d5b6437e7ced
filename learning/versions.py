"""Between a model's folder and its rows in the registry."""

import json
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Final

from pydantic import BaseModel, JsonValue

from ..core.errors import ModelError, ThreadtoneError
from ..core.settings import Settings
from ..models.manifest import MANIFEST, Manifest, read_manifest, write_manifest
from ..models.runtime.cache import cached_folder
from ..storage.db.database import Database
from ..storage.versions.registry import (
    Origin,
    Version,
    find_version,
    promote,
    promoted_versions,
    read_files,
    save_version,
)

if TYPE_CHECKING:
    from ..models.analyzer import Analyzer

HISTORY: Final = "history.json"

Place = str | PathLike[str]
"""What `--model` takes."""


class _History(BaseModel):
    parent: str | None = None
    data_fingerprint: str | None = None
    recipe: dict[str, JsonValue] | None = None


def load(place: Place, settings: Settings) -> "Analyzer":
    from ..models.analyzer import load_analyzer

    return load_analyzer(place, device=settings.device, encoders=settings.encoders)


def working(place: Place, settings: Settings, *, whole: bool = True) -> "Analyzer":
    """The model, once each of its networks has read a sentence. If not `whole`, all are built and one has."""
    try:
        analyzer = load(place, settings)
        analyzer.warm_up() if whole else analyzer.prepare()
    except ThreadtoneError:
        raise
    except Exception as error:
        raise ModelError(f"The model at {place} does not run: {error!r}. Train or import it again.") from error
    return analyzer


def register(db: Database, manifest: Manifest, origin: Origin, **history: Any) -> str:
    networks = [{"file": each.path.name, "sha256": each.sha256} for each in manifest.networks]
    contents = [each.path.read_bytes() for each in manifest.networks]
    return save_version(db, Version(manifest.version, origin, networks, **history), contents)


def folder_of(db: Database, name: str) -> Path:
    """A version's files on this machine, fetched from the database when the cache has no sound copy."""
    version = find_version(db, name)
    return cached_folder(f"model-{version.version}", partial(_write, db, version))


def current_place(db: Database, settings: Settings) -> Place:
    """The promoted model, or the configured one while there is none."""
    promoted = promoted_versions(db)
    return folder_of(db, promoted[0]) if promoted else settings.model


def live_model(db: Database, settings: Settings) -> "Analyzer":
    """The model to analyse with: the current one, unless the settings pin their own. A damaged one is an error."""
    return load(current_place(db, settings) if settings.follow_promotions else settings.model, settings)


def live_version(db: Database, settings: Settings) -> str:
    """The name of `live_model`, which is not loaded for this."""
    promoted = promoted_versions(db) if settings.follow_promotions else []
    return promoted[0] if promoted else read_manifest(settings.model).version


def promote_if_sound(
    db: Database, settings: Settings, name: str, reason: str, *, over: list[str] | None = None
) -> bool:
    version = find_version(db, name)
    # Other machines will read the database's copy, not this one's cache.
    read_files(db, version)
    working(folder_of(db, version.version), settings)
    return promote(db, version.version, reason, over=over)


def export_version(db: Database, name: str, folder: Path) -> str:
    """Write a folder that `--model` and `import_version` take. It appears whole or not at all."""
    version = find_version(db, name)
    try:
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise ThreadtoneError(f"{folder} exists already. Name a new or empty folder.")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            (made := Path(scratch, "model")).mkdir()
            _write(db, version, made)
            kept = {field: getattr(version, field) for field in _History.model_fields}
            (made / HISTORY).write_text(json.dumps(kept, indent=2, sort_keys=True) + "\n", encoding="utf-8")
            made.replace(folder)
    except OSError as error:
        raise ThreadtoneError(f"Cannot write {folder}: {error.strerror}.") from None
    return version.version


def import_version(db: Database, settings: Settings, place: Place) -> str:
    manifest = read_manifest(place)
    path = manifest.networks[0].path.with_name(HISTORY)
    try:
        history = _History.model_validate_json(path.read_bytes()) if path.exists() else _History()
    except (OSError, ValueError):
        raise ThreadtoneError(f"Cannot read {path}. Export the model again, or remove that file.") from None
    working(place, settings)
    return register(db, manifest, "imported", **history.model_dump())


def _write(db: Database, version: Version, folder: Path) -> None:
    files = {folder / Path(name).name: content for name, content in read_files(db, version).items()}
    for path, content in files.items():
        path.write_bytes(content)
    if write_manifest(folder / MANIFEST, list(files)).version != version.version:
        raise ModelError(f"The model {version.version} is damaged in the database: its list of networks is wrong.")
