"""Topics that users add, by a name, keywords and example sentences."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from typing import Any, Final

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from ..core.analysis import Analysis, Passage
from ..core.comments import storable
from ..core.conflicts import ConflictError
from ..core.errors import ThreadtoneError
from ..core.names import MAX_KEY_LENGTH
from ..core.topic_keys import topic_key
from ..core.topic_rules import AddedTopic, TopicRules
from ..storage.comments.pending import load_tasks
from ..storage.counts.recount import mark_stale
from ..storage.counts.theme_members import overlaps
from ..storage.counts.themes import OPINIONS, Changes
from ..storage.db.database import Database
from ..storage.db.sql import among
from ..storage.db.subject_tables import mentions
from ..storage.db.tables import opinions, results
from ..storage.db.theme_tables import IS_EXAMPLE, theme_members, theme_spellings, themes
from .themes import SHOWN, checked_name, find_theme, give_name, refile
from .undoing import CHANGED_SINCE, Change, changing

Analyze = Callable[[Sequence[Passage]], Sequence[Analysis | Exception]]

MAX_RULES: Final = 100
MAX_EXAMPLE_LENGTH: Final = 1_000
_SCANNED: Final = 5_000

_TAKEN = (
    select(results.c.comment_pk)
    .join(opinions)
    .where(among(opinions.c.pk, "pks") | (opinions.c.pk > bindparam("after")))
)
_BEARING = select(mentions.c.comment_pk).where(among(mentions.c.topic, "names"))
_NEXT = OPINIONS.where(opinions.c.pk > bindparam("after")).order_by(opinions.c.pk).limit(_SCANNED)
_UNREAD = select(theme_members).where(IS_EXAMPLE, theme_members.c.code.is_(None))
_SET_CODE = update(theme_members).where(theme_members.c.pk == bindparam("member")).values(code=bindparam("read"))


def add_theme(
    db: Database,
    name: str,
    keywords: Iterable[str],
    examples: Iterable[str],
    analyze: Analyze,
    *,
    replacing: bool = False,
    change: Change | None = None,
) -> int:
    """Add a topic, or add to the one of this name. Return the id that it counts under.

    Its name is a keyword too. The model is run only on examples.
    """
    if not _has_letters(name := checked_name(name)):
        raise ThreadtoneError("A topic needs a name with a letter or a digit in it.")
    words = _tidy([name, *chain.from_iterable(re.split("[,，、\n]", each) for each in keywords)], MAX_KEY_LENGTH)
    if bare := next((word for word in words if not _has_letters(word)), None):
        raise ThreadtoneError(f"The keyword '{bare}' has no letters. Write a word or part of one, such as censor*.")
    codes = _read_examples(_tidy(examples, MAX_EXAMPLE_LENGTH), analyze)
    added = AddedTopic(name, 1, tuple(words), tuple(chain.from_iterable(codes.values())))
    taken = _scan(db, [added])
    with changing(db, change) as connection:
        _queue_taken(connection, [added], taken)
        if old := next(iter(_added_as(connection, name)), None):
            if not replacing:
                words, codes = _tidy([*(old.keywords or ()), *words], MAX_KEY_LENGTH), (old.examples or {}) | codes
            refile(connection, old, name)
            connection.execute(update(themes).filter_by(pk=old.pk).values(keywords=words, examples=codes))
            counted = old.joined_pk or old.pk
        else:
            new = insert(themes).values(label=name, keywords=words, examples=codes).returning(themes.c.pk)
            counted = give_name(connection, find_theme(connection, connection.execute(new).scalar_one()), name)
        if len(codes) > MAX_RULES:
            raise ThreadtoneError(f"A topic takes at most {MAX_RULES} examples. Start it anew with --replace.")
    return int(counted)


def remove_theme(db: Database, name: str, *, seen: str | None = None, change: Change | None = None) -> None:
    """Forget an added topic. Its opinions go back to the topics that the model gave them."""
    with changing(db, change) as connection:
        if not (rows := _added_as(connection, name := checked_name(name))):
            raise ThreadtoneError(
                f"No topic was added as {name}. `threadtone themes list` shows those that were.\n"
                'To undo a rename or a join, run `threadtone themes rename ID ""`.'
            )
        find_theme(connection, rows[0].pk, seen)
        for row in rows:
            give_name(connection, row, "")
            connection.execute(delete(themes).filter_by(pk=row.pk))


def undo_themes(db: Database, change: Change) -> None:
    before = change.before["topics"]
    back = [was for pk, was in before.items() if was and not (was["key"] or change.after["topics"][pk])]
    added = [
        AddedTopic(was["label"], 1, tuple(was["keywords"] or ()), tuple(chain(*(was["examples"] or {}).values())))
        for was in back
    ]
    taken = _scan(db, added) if added else None
    with changing(db) as connection:
        restored = change.restored(connection)["topics"]
        joined = {each["joined_pk"] for each in restored.values()} - {None}
        if any(pk not in restored or restored[pk]["joined_pk"] for pk in joined):
            raise ConflictError(CHANGED_SINCE)
        if taken:
            _queue_taken(connection, added, taken)
        _refile_all(connection, before)
        for pk, was in before.items():
            now = was or {"name": None, "joined_pk": None}
            if not connection.execute(update(themes).filter_by(pk=pk).values(now)).rowcount and was:
                if was["key"] and connection.scalar(select(themes.c.pk).filter_by(key=was["key"])):
                    raise ConflictError(CHANGED_SINCE)
                connection.execute(insert(themes).values(was | {"pk": pk}))
        _refile_all(connection, before)
        unsaid = [pk for pk, was in before.items() if not was]
        connection.execute(delete(themes).where(themes.c.pk.in_(unsaid), themes.c.key.is_(None) | SHOWN.is_(None)))


def _refile_all(connection: Connection, pks: Collection[int]) -> None:
    for row in connection.execute(select(themes).where(themes.c.pk.in_(pks))).all():
        refile(connection, row, row.name or row.label or "")


def _queue_taken(connection: Connection, added: Sequence[AddedTopic], taken: dict[str, Any]) -> None:
    mark_stale(connection, _TAKEN, **taken)
    # A stance label's topic need have no opinion.
    keyed, spelt = TopicRules(added), connection.scalars(select(theme_spellings.c.name)).all()
    mark_stale(connection, _BEARING, names=list(filter(keyed.by_keyword, spelt)))


def read_members(db: Database, analyze: Analyze) -> None:
    """Have a model read the typical members of the themes named in release 0.1, so that they serve as examples."""
    with db.read() as connection:
        unread = connection.execute(_UNREAD).all()
        tasks = load_tasks(connection, {member.comment_pk for member in unread}) if unread else []
    if not tasks:
        return
    outcomes = dict(zip((task.pk for task in tasks), analyze([task.passage for task in tasks]), strict=True))
    codes = {}
    for member in unread:
        outcome = outcomes.get(member.comment_pk)
        # A model without topics leaves them to a later one.
        if isinstance(outcome, Analysis) and all(each.topic_code for each in outcome.opinions):
            there = (o for o in outcome.opinions if o.topic and overlaps(member, o.expression.start, o.expression.end))
            codes[member.pk] = next((each.topic_code for each in there), None) or ""
    if codes:
        taken = _scan(db, [AddedTopic("", 1, (), tuple(filter(None, codes.values())))])
        with db.write() as connection:
            connection.execute(_SET_CODE, [{"member": pk, "read": code} for pk, code in codes.items()])
            mark_stale(connection, _TAKEN, **taken)


def _added_as(connection: Connection, name: str) -> list[Row[Any]]:
    return [row for row in Changes(connection).added if topic_key(row.label) == topic_key(name)]


def _has_letters(text: str) -> bool:
    return any(map(str.isalnum, text))


def _tidy(texts: Iterable[str], longest: int) -> list[str]:
    tidy = list(dict.fromkeys(filter(None, (" ".join(storable(text).split()) for text in texts))))
    if len(tidy) > MAX_RULES or any(len(text) > longest for text in tidy):
        raise ThreadtoneError(
            f"A topic takes at most {MAX_RULES} keywords of {MAX_KEY_LENGTH} characters, "
            f"and as many examples of {MAX_EXAMPLE_LENGTH:,}."
        )
    return tidy


def _read_examples(examples: Sequence[str], analyze: Analyze) -> dict[str, list[str]]:
    """The vectors of each one's opinions."""
    codes = {}
    for text, outcome in zip(examples, analyze(list(map(Passage, examples))) if examples else (), strict=True):
        if isinstance(outcome, ThreadtoneError):
            raise outcome
        if isinstance(outcome, Exception):
            raise ThreadtoneError(f"The model failed on the example “{text}”: {outcome!r}")
        if not all(each.topic_code for each in outcome.opinions):
            raise ThreadtoneError(f"The network that reads “{text}” knows no topics. Give keywords instead.")
        codes[text] = [each.topic_code for each in outcome.opinions if each.topic and each.topic_code]
        if not codes[text]:
            raise ThreadtoneError(
                f"The model finds no topic in the example “{text}”, so nothing was saved.\n"
                "Word it as praise or a complaint that says what is good or bad, or give a keyword instead."
            )
    return codes


def _scan(db: Database, topics: Iterable[AddedTopic]) -> dict[str, Any]:
    """The opinions that these topics might take, as the parameters of `_TAKEN`. No writer waits for this."""
    rules, pks, after = TopicRules(topics), list[int](), 0
    with db.read() as connection:
        newest = connection.scalar(select(func.max(opinions.c.pk))) or 0
    # After this, any opinion that is yet to come will be above that one.
    db.outwait_writers()
    while True:
        with db.read() as connection:
            rows = connection.execute(_NEXT.where(opinions.c.pk <= newest), {"after": after}).all()
        if not rows:
            return {"pks": pks, "after": newest}
        pks += (
            row.pk
            for row in rows
            if rules.by_keyword(row.target, row.expression, row.topic) or rules.by_example(row.topic_code, row.meant)
        )
        after = rows[-1].pk
