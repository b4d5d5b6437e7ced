"""What the gate and the drift check found, and where each version stands because of it."""

from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from sqlalchemy import Table, insert, select

from ..db.database import Database
from ..db.learning_tables import drift_checks, evaluations
from .registry import Version, list_versions, promotion_history

Outcome = Literal["passed", "rejected", "waiting", "scored"]
Figures = dict[str, dict[str, dict[str, float]]]
"""For each test set and task: `value`, and against a baseline `baseline`, `change`, `low` and `high`."""


@dataclass(frozen=True, slots=True)
class Verdict:
    version: str
    baseline: str | None
    outcome: Outcome
    reason: str
    figures: Figures
    test_fingerprint: str
    made_at: datetime = field(default_factory=lambda: datetime.now(UTC), compare=False)


@dataclass(frozen=True, slots=True)
class Drift:
    version: str
    drifted: bool
    reason: str
    measures: list[dict[str, Any]]
    """Each has `name`, `reference`, `recent`, `margin` and `drifted`."""
    made_at: datetime = field(default_factory=lambda: datetime.now(UTC), compare=False)


@dataclass(frozen=True, slots=True)
class Standing:
    version: Version
    status: str
    verdict: Verdict | None
    """The latest."""


def save_check(db: Database, check: Verdict | Drift) -> None:
    with db.write() as connection:
        connection.execute(insert(evaluations if isinstance(check, Verdict) else drift_checks).values(asdict(check)))


def list_verdicts(db: Database) -> list[Verdict]:
    """Oldest first."""
    return [Verdict(**row) for row in _rows(db, evaluations)]


def list_drifts(db: Database) -> list[Drift]:
    return [Drift(**row) for row in _rows(db, drift_checks)]


def standings(db: Database, live: str | None = None) -> list[Standing]:
    """Oldest first. Only the newest model can be the candidate, and only until it is rejected or promoted.

    The `live` version is called in use, unless it is the promoted one.
    """
    versions, history = list_versions(db), promotion_history(db)
    verdicts = {verdict.version: verdict for verdict in list_verdicts(db)}
    stack = history[-1].versions if history else []
    once_promoted = {name for row in history for name in row.versions}
    newest = next((each for each in reversed(versions) if each.origin != "base"), None)

    def status(each: Version) -> str:
        if each.version == live and live not in stack[:1]:
            return "in use"
        if each.version in stack:
            return "promoted" if each.version == stack[0] else "replaced"
        if each.version in once_promoted:
            return "rolled back"
        if each.origin == "base":
            return "base"
        if each.version in verdicts and verdicts[each.version].outcome == "rejected":
            return "rejected"
        # A child has all that its parent was rolled back for.
        return "candidate" if each is newest and each.parent not in once_promoted - set(stack) else "passed over"

    return [Standing(each, status(each), verdicts.get(each.version)) for each in versions]


def _rows(db: Database, table: Table) -> list[dict[str, Any]]:
    with db.read() as connection:
        rows = connection.execute(select(*(column for column in table.c if column.name != "pk")).order_by(table.c.pk))
        return [row._asdict() for row in rows]
