"""Models in the database, and which is promoted. Each change is one transaction, so a crash leaves no half."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, Row, func, insert, select, update

from ...core.errors import ModelError, ThreadtoneError
from ..db.database import Database
from ..db.learning_tables import model_files, model_versions, promotions

Origin = Literal["base", "retrained", "imported"]


class Learnt(NamedTuple):
    """The latest whole label and the latest stance label that there were when a training began."""

    last_label: int = 0
    last_reading: int = 0


@dataclass(frozen=True, slots=True)
class Version:
    version: str
    origin: Origin
    networks: list[dict[str, str]]
    """Each one's `file` and `sha256`, in the manifest's order."""
    parent: str | None = None
    data_fingerprint: str | None = None
    recipe: dict[str, Any] | None = None
    last_label: int = 0
    last_reading: int = 0
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))


def save_version(db: Database, version: Version, contents: Sequence[bytes]) -> str:
    """Store a model, unless it is there or a twin is, trained alike on the same labels. Gives the stored one's name."""
    with db.write() as connection:
        if twin := next((each for each in _versions(connection) if _twins(each, version)), None):
            seen = {name: max(getattr(twin, name), getattr(version, name)) for name in Learnt._fields}
            connection.execute(update(model_versions).filter_by(version=twin.version).values(seen))
        else:
            connection.execute(insert(model_versions).values(asdict(version)))
        if twin is None or twin.version == version.version:
            for content in contents:
                _save_file(connection, content)
    return (twin or version).version


def list_versions(db: Database) -> list[Version]:
    """Oldest first."""
    with db.read() as connection:
        return _versions(connection)


def find_version(db: Database, name: str) -> Version:
    """By its name, or the start of it."""
    found = [each for each in list_versions(db) if name and each.version.startswith(name)]
    if len(found) != 1:
        fault = f"{len(found)} versions start with {name}" if found else f"There is no version {name}"
        raise ThreadtoneError(f"{fault}. `threadtone models list` shows them all.")
    return found[0]


def read_files(db: Database, version: Version) -> dict[str, bytes]:
    """Each network's file, checked against its checksum."""
    with db.read() as connection:
        stored = {each["file"]: _file(connection, each["sha256"]) for each in version.networks}
    for network in version.networks:
        if sha256(stored[network["file"]]).hexdigest() != network["sha256"]:
            raise ModelError(
                f"The model {version.version} is damaged in the database: {network['file']} fails its checksum.\n"
                "Import it again with `threadtone models import`, or leave it with `threadtone models rollback`."
            )
    return stored


def learnt_by(db: Database, version: str | None = None) -> Learnt:
    """By this model, or by any."""
    latest = select(*(func.coalesce(func.max(model_versions.c[name]), 0) for name in Learnt._fields))
    with db.read() as connection:
        return Learnt._make(connection.execute(latest.filter_by(version=version) if version else latest).one())


def promoted_versions(db: Database) -> list[str]:
    """The promoted model, then those that rollbacks would return to. Empty while the configured model runs."""
    with db.read() as connection:
        return _promoted(connection)


def promotion_history(db: Database) -> Sequence[Row[Any]]:
    with db.read() as connection:
        return connection.execute(select(promotions).order_by(promotions.c.pk)).all()


def promote(db: Database, version: str, reason: str, *, over: Sequence[str] | None = None) -> bool:
    """False if it is promoted already, or if `promoted_versions` is no longer `over`."""
    with db.write() as connection:
        now = _promoted(connection)
        if now[:1] == [version] or (over is not None and now != list(over)):
            return False
        _record(connection, [version, *(each for each in now if each != version)], reason)
    return True


def roll_back(db: Database) -> tuple[str, str | None]:
    """Gives the model that was left, and the one returned to. None is the configured model."""
    with db.write() as connection:
        if not (now := _promoted(connection)):
            raise ThreadtoneError("No model is promoted, so there is nothing to roll back.")
        _record(connection, now[1:], f"Rolled back from {now[0]}.")
    return now[0], next(iter(now[1:]), None)


def _versions(connection: Connection) -> list[Version]:
    rows = connection.execute(select(model_versions).order_by(*model_versions.c["created_at", "version"]))
    return [Version(**row._asdict()) for row in rows]


def _twins(one: Version, other: Version) -> bool:
    made = [(each.origin, each.parent, each.data_fingerprint, each.recipe) for each in (one, other)]
    return one.version == other.version or (one.origin == "retrained" and made[0] == made[1])


def _file(connection: Connection, checksum: str) -> bytes:
    return connection.scalar(select(model_files.c.content).filter_by(sha256=checksum)) or b""


def _save_file(connection: Connection, content: bytes) -> None:
    """A damaged copy is replaced."""
    checksum = sha256(content).hexdigest()
    if _file(connection, checksum) != content:
        connection.execute(model_files.delete().filter_by(sha256=checksum))
        connection.execute(insert(model_files).values(sha256=checksum, content=content))


def _promoted(connection: Connection) -> list[str]:
    return connection.scalar(select(promotions.c.versions).order_by(promotions.c.pk.desc()).limit(1)) or []


def _record(connection: Connection, versions: list[str], reason: str) -> None:
    connection.execute(insert(promotions).values(versions=versions, reason=reason, made_at=datetime.now(UTC)))
