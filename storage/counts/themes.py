"""Filing each opinion under a topic. That depends on the opinion and on what users have said, and on nothing else."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any, Final

from sqlalchemy import Connection, Row, Table, bindparam, delete, select, update

from ...core.names import MAX_KEY_LENGTH
from ...core.topic_keys import part_judged, topic_key
from ...core.topic_rules import AddedTopic, Match, TopicRules
from ..db.bulk import Rows, insert_records
from ..db.locks import require_alone
from ..db.sql import among
from ..db.subject_tables import mentions
from ..db.tables import opinions, results
from ..db.theme_tables import CHANGED, theme_spellings, themes
from .model_topics import model_topics
from .stances import Mention
from .theme_members import as_members, drop_members, member_examples

FILED: Final = select(mentions.c.comment_pk).where(among(mentions.c.theme_pk, "pks"))
"""The comments that count under the topics with these `pks`."""
OPINIONS: Final = select(
    *opinions.c["pk", "meant", "about", "target", "expression", "expression_start", "expression_end"],
    *opinions.c["topic", "topic_code"],
    *results.c["comment_pk", "source"],
).join_from(opinions, results)

_OPINIONS = OPINIONS.where(among(opinions.c.pk, "pks"))
_CHANGED = select(themes).where(CHANGED).order_by(themes.c.pk)
_OF_KEYS = among(themes.c.key, "keys")
_KEYED = select(*themes.c["key", "pk"]).where(_OF_KEYS)
_SPELT = (
    select(*themes.c["key", "pk", "label"], *theme_spellings.c["name", "mentions"])
    .outerjoin_from(themes, theme_spellings, theme_spellings.c.key == themes.c.key)
    .where(_OF_KEYS | among(themes.c.pk, "pks"))
)
_RELABEL = update(themes).where(themes.c.pk == bindparam("changed")).values(label=bindparam("to"))
_DROP_UNUSED = delete(themes).where(_OF_KEYS, *(column.is_(None) for column in themes.c["label", "name", "joined_pk"]))

_rules = lru_cache(maxsize=4)(TopicRules)


class Changes:
    """The topics that users have added, renamed or joined."""

    def __init__(self, connection: Connection) -> None:
        self.rows = {row.pk: row for row in connection.execute(_CHANGED)}
        self.added = [row for row in self.rows.values() if row.key is None]
        rows = list(self.rows.values())[::-1]
        # A topic that was renamed keeps the opinions that bear its former name, even if another is given that.
        self.by_key = (
            {topic_key(row.label): row.pk for row in self.added[::-1]}
            | {topic_key(row.name): row.pk for row in rows if row.name}
            | {row.key: row.pk for row in rows if row.key}
        )

    def counted_as(self, pk: int) -> int:
        return (pk in self.rows and self.rows[pk].joined_pk) or pk


def added_topic(row: Row[Any]) -> AddedTopic:
    codes = (code for codes in (row.examples or {}).values() for code in codes)
    return AddedTopic(row.label, row.pk, tuple(row.keywords or ()), tuple(sorted(codes)))


def with_topics(connection: Connection, rows: Collection[Mention]) -> set[Mention]:
    """The same mentions, each with the name that its opinion gives its topic, and the topic that it counts under.

    A mention that has a name already, even an empty one, has it from a stance label, and keeps it.
    """
    if not rows:
        return set()
    changes = Changes(connection)
    examples = member_examples(connection) if changes.added else ()
    rules = _rules(frozenset((*map(added_topic, changes.added), *examples)))
    found = connection.execute(_OPINIONS, {"pks": {row.opinion_pk for row in rows}}).all()
    names, taken = _read(connection, found, changes, rules)
    named = [(row, _tidy(names.get(row.opinion_pk) if row.topic is None else row.topic)) for row in rows]
    pks = _stored(connection, {topic_key(name) for _, name in named if name}) | changes.by_key
    filed = set()
    for row, name in named:
        # A stance label's topic may be another than that of the opinion which it has as its evidence.
        is_own = row.topic is None or (name and topic_key(name) == topic_key(names.get(row.opinion_pk) or ""))
        match = taken.get(row.opinion_pk) if is_own else rules.by_keyword(name)
        match = match or (Match(pks[topic_key(name)]) if name else None)
        pk, closeness = (changes.counted_as(match.pk), match.closeness or row.confidence) if match else (None, None)
        filed.add(row._replace(topic=name, theme_pk=pk, closeness=closeness))
    return filed


def count_topics(gone: Iterable[Mention], come: Iterable[Mention]) -> dict[Table, Rows]:
    """What to add to the topics' spellings."""
    counts = Counter(row.topic for row in come)
    counts.subtract(row.topic for row in gone)
    return {theme_spellings: [(topic_key(name), name, count) for name, count in counts.items() if name and count]}


def label_topics(connection: Connection, changed: Iterable[Mention], come: Collection[Mention]) -> None:
    """Label each topic with its commonest spelling. With its last opinion the label goes, as it may be its words."""
    if not (keys := set(map(topic_key, {row.topic for row in changed if row.topic}))):
        return
    pks = {row.theme_pk for row in come if row.theme_pk}
    found = connection.execute(_SPELT, {"keys": keys, "pks": pks}).all()
    rows = sorted(
        (row for row in found if row.key in keys), key=lambda r: (-(r.mentions or 0), len(r.name or ""), r.name)
    )
    commonest = {row.key: row for row in reversed(rows)}
    if pks - {row.pk for row in found} or any(row.topic and topic_key(row.topic) not in commonest for row in come):
        # Another writer has dropped a topic since these mentions were filed under it.
        require_alone(connection)
    if relabelled := [{"changed": row.pk, "to": row.name} for row in commonest.values() if row.label != row.name]:
        connection.execute(_RELABEL, relabelled)
    if unused := [key for key, row in commonest.items() if row.name is None]:
        connection.execute(_DROP_UNUSED, {"keys": unused})


def forget_members(connection: Connection, comment_pks: Collection[int]) -> set[int]:
    """Call once these comments' texts have changed. Gives the topics whose other opinions may no longer belong."""
    pks = drop_members(connection, comment_pks) if comment_pks else set()
    return set(map(Changes(connection).counted_as, pks)) if pks else pks


def _read(
    connection: Connection, found: Sequence[Row[Any]], changes: Changes, rules: TopicRules
) -> tuple[dict[int, str | None], dict[int, Match]]:
    """Each opinion's own name for its topic, and the user's topic that takes it, if one does."""
    labelled = {row.comment_pk for row in found if row.source != "model"}
    models = model_topics(connection, labelled) if labelled else {}
    members = as_members(connection, found) if any(row.keywords is None for row in changes.added) else {}
    names, taken = {}, {}
    for row in found:
        model = row if row.source == "model" else models.get(row.pk)
        topic, code = (model.topic, model.topic_code) if model else (None, None)
        # A label that repeats the model's topic, as a confirmation does, has not overruled the user's rules.
        overruled = row.topic is not None and not (topic and topic_key(row.topic) == topic_key(topic))
        # Without a vector, no topic means that the network knows none, and not that this is mere praise.
        name = row.topic if overruled else topic or (None if code else part_judged(row.target, row.about))
        names[row.pk] = name
        if not changes.added or (overruled and row.source == "person"):
            continue
        match = rules.by_keyword(row.target, row.expression, name) or members.get(row.pk)
        if not (match or overruled):
            match = rules.by_example(code, row.meant)
        if match:
            taken[row.pk] = match
    return names, taken


def _tidy(name: str | None) -> str | None:
    return " ".join((name or "").split())[:MAX_KEY_LENGTH] or None


def _stored(connection: Connection, keys: set[str]) -> dict[str, int]:
    """The `pk` of each key's topic, which is made if it is new."""
    while True:
        pks: dict[str, int] = dict(connection.execute(_KEYED, {"keys": keys}).all())
        if not (new := keys - pks.keys()):
            return pks
        insert_records(connection, themes, [{"key": key} for key in sorted(new)], "ON CONFLICT DO NOTHING")
