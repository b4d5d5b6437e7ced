"""What a transaction has changed in the derived rows, and how that reaches the tallies, which all threads share.

Beside other writers, all that they share is left to the end, and added in one statement under `TALLIES`.

A writer checks the families that it has read with a share of `FILINGS`, and keeps that until it commits. Whoever has
moved a name takes all of that lock before it looks for the name's comments. So a writer that derived rows from the
families as they were has either committed by then, and is found, or finds the change itself.
"""

from collections import Counter
from collections.abc import Collection
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection, Table, select

from ...core.names import name_key
from ...core.subjects import Filed, Rules
from ..db.bulk import Rows, add_rows
from ..db.family_tables import families
from ..db.locks import FILINGS, TALLIES, hold, is_alone, lock_keys, other_writers, require_names
from ..db.sql import among
from ..db.subject_tables import WHOLE, mentions, stances
from .candidates import has_unnamed
from .facts import Facts
from .moves import Moved
from .queues import Owed, queue_reserved
from .replacing import replace_rows, stored_rows
from .rollups import Cell, added_up, roll
from .spellings import count_spellings
from .stances import Mention, Stance
from .tallies import tally_mentions, tally_stances
from .themes import count_topics, label_topics

_Row = TypeVar("_Row", Mention, Stance)

_FILED = select(*families.c["key", "subject_key", "maker_key"]).where(among(families.c.key, "keys"))


class Ledger:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._stances, self._mentions = Counter[Stance](), Counter[Mention]()
        self._facts: dict[int, Facts] = {}
        self._rules = Rules(())
        self._rolled: list[Cell] = []
        self._filings: set[tuple[str, Filed]] = set()
        self.moved, self.owed = Moved(), Owed(set())
        self.guesses: dict[int, str] = {}
        self.threads: set[str] = set()
        """Those of the new results."""

    def filing(self, key: str, filed: Filed | None) -> Filed | None:
        """Pass on what the families say of a name, and note that rows depend on it."""
        self._filings.add((key, filed or Filed(key)))
        return filed

    def replace(self, facts: dict[int, Facts], rules: Rules, said: set[Mention], taken: set[Stance]) -> None:
        """Make these the comments' rows."""
        self._facts |= facts
        self._rules = rules
        were_taken = self._replace(stances, Stance, facts, taken, self._stances)
        were_said = self._replace(mentions, Mention, facts, said, self._mentions)
        self._rolled += roll(self._connection, facts, rules, [*were_taken, *were_said], [*taken, *said])

    def roll_stored(self, facts: dict[int, Facts], rules: Rules) -> None:
        """Add the rows that these comments have to any rollups that lack them."""
        rows: list[Stance | Mention] = [*self._rows(stances, Stance, "comment_pk", facts)]
        rows += self._rows(mentions, Mention, "comment_pk", facts)
        cells = roll(self._connection, facts, rules, rows, rows)
        add_rows(self._connection, added_up(cells), None if is_alone(self._connection) else TALLIES)

    def close(self, *, patient: bool = False) -> None:
        """A `patient` writer takes on the comments of moved names, even if it must wait for others' threads."""
        connection, (left, taken), (gone, come) = self._connection, _parted(self._stances), _parted(self._mentions)
        spelt = partial(count_spellings, gone=[*gone, *left], come=[*come, *taken])
        shared = self._additions(left, taken, gone, come) | spelt(self._rules) | added_up(self._rolled)
        # Those of one thread are this writer's alone.
        add_rows(connection, {table: shared.pop(table) for table in list(shared) if "thread_id" in table.c})
        if not is_alone(connection):
            has_moved = bool(self.moved.remade)
            takes_on = patient or (has_moved and not other_writers(connection))
            if has_moved or self._filings:
                hold(connection, FILINGS, shared=not has_moved)
            if misfiled := self._misfiled():
                shared |= spelt(self._rules)
            moved = misfiled | self.moved.follow(connection)
            queue_reserved(connection, self.owed.pks | moved)
            self.owed.pks.update(moved if takes_on else ())
        if come or any(shared.values()):
            add_rows(connection, shared, None if is_alone(connection) else TALLIES)
            label_topics(connection, self._mentions, come)

    def _additions(
        self, left: set[Stance], taken: set[Stance], gone: set[Mention], come: set[Mention]
    ) -> dict[Table, Rows]:
        connection = self._connection
        # Authors are counted from all the rows of a voice. That of a whole comment has one thread, which is held,
        # unless the comment has left it and was queued.
        require_names(connection, lambda _: {row.thread_id for row in left if row.thread_id})
        voices = {row.voice for row in left | taken if row.subject_key != WHOLE}
        lock_keys(connection, voices | {row.voice for row in gone | come})
        # A mention without a topic is in no tally. Each of the others has a stance with its voice.
        on_topics = {row.voice for row in gone | come if row.theme_pk}
        kept = self._rows(stances, Stance, "voice", on_topics | {row.voice for row in left | taken})
        nearby = self._rows(mentions, Mention, "comment_pk", {row.comment_pk for row in kept if row.voice in on_topics})
        others = {row for row in nearby if row.voice in on_topics} - come
        return tally_stances(left, taken, kept - taken) | tally_mentions(gone, come, others) | count_topics(gone, come)

    def _misfiled(self) -> set[int]:
        """The comments whose rows may rest on a name that was filed anew after it was read."""
        keys = {key for key, _ in self._filings}
        rows = self._connection.execute(_FILED, {"keys": keys}).all() if keys else ()
        now = {key: Filed(subject_key, maker_key) for key, subject_key, maker_key in rows}
        if not (changed := {key for key, was in self._filings if was != now.get(key, (key, None))}):
            return set()
        self._rules = self._rules.with_families(now.get)
        return {pk for pk, each in self._facts.items() if self._keys_read(each) & changed}

    def _keys_read(self, comment: Facts) -> set[str]:
        keys = comment.name_keys() | {each.subject_key for each in comment.labels}
        if has_unnamed(comment):
            keys.update(name_key(name) for name in (comment.community, self.guesses.get(comment.pk)) if name)
        if any(row.compared_to for row in comment.opinions):
            # Who is a rival depends on the makers of the subjects.
            keys |= {*map(self._rules.subject_of, keys), comment.default_key or WHOLE}
        return keys

    def _replace(
        self, table: Table, kind: type[_Row], pks: Collection[int], new: set[_Row], changes: Counter[_Row]
    ) -> set[_Row]:
        old = self._rows(table, kind, "comment_pk", pks)
        replace_rows(self._connection, table, old, new)
        changes.update(new - old)
        changes.subtract(old - new)
        return old

    def _rows(self, table: Table, kind: type[_Row], column: str, values: Collection[int]) -> set[_Row]:
        return set(map(kind._make, stored_rows(self._connection, table, values, column)))


def _parted(changes: Counter[_Row]) -> tuple[set[_Row], set[_Row]]:
    """The rows that are gone, and those that have come."""
    return set(-changes), set(+changes)
