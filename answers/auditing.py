"""Starting or extending the audit of a subject that a user names."""

from ..core.subjects import Subject
from ..storage.audits.drawing import draw
from ..storage.audits.picks import Pick
from ..storage.counts.recount import load_rules
from ..storage.db.database import Database
from .subjects import find_subject, save_subject


def draw_for(db: Database, subject: str, size: int, seed: int | None = None) -> list[Pick]:
    """This declares the subject. Otherwise new comments could merge it into another family, and its audit be lost."""
    with db.read() as connection:
        key, name = find_subject(connection, subject)
        is_declared = key in load_rules(connection).declared
    if not is_declared:
        save_subject(db, Subject(name), adding=True)
    return draw(db, key if is_declared else Subject(name).key, size, seed)
