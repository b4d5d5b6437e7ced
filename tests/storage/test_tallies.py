"""After any changes, each tally equals a count made afresh from the comments and their current opinions."""

from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from hypothesis import given, settings
from hypothesis import strategies as st

from threadtone import Analysis, Comment, Opinion, Span, ThreadtoneError
from threadtone.answers import subjects
from threadtone.answers.added_themes import add_theme
from threadtone.answers.themes import rename_theme
from threadtone.core.subjects import Rules, Subject
from threadtone.storage.comments.results import save_label, withdraw_label
from threadtone.storage.counts.time_zone import set_time_zone
from threadtone.storage.db.tables import metadata

IDS = st.sampled_from("abcd")
NAMES = st.sampled_from(["tea", "Teapot", "pan"])
SENTENCES = st.builds("{} is {}".format, NAMES, st.sampled_from(["good", "bad", "bay", "odd"]))
COMMENTS = st.builds(
    Comment,
    id=IDS,
    text=st.lists(SENTENCES, min_size=1, max_size=3).map(" ".join),
    thread_id=st.sampled_from(["t", "t", "u"]),
    author=st.sampled_from([None, "one", "one", "two"]),
    created_at=st.sampled_from([None, *(1_772_323_200 + seconds for seconds in (60, 4_000, 80_000))]),
    edited_at=st.integers(1, 50),
    deleted=st.sampled_from([False] * 7 + [True]),
)
PATTERNS = st.lists(st.sampled_from(["tea*", "*p*", "pan"]), max_size=2).map(tuple)
CHANGES = st.one_of(
    st.tuples(st.just("store"), st.lists(COMMENTS, min_size=1, max_size=4)),
    st.tuples(st.just("label"), IDS, st.none() | NAMES, st.sampled_from(["positive", "negative", "neutral"])),
    st.tuples(st.just("withdraw"), IDS),
    st.tuples(st.just("declare"), st.builds(Subject, NAMES, PATTERNS, PATTERNS, st.none() | NAMES)),
    st.tuples(st.just("remove"), NAMES),
    st.tuples(st.just("default"), st.none() | NAMES),
    st.tuples(st.just("zone"), st.sampled_from(["UTC", "Asia/Shanghai"])),
    st.tuples(st.just("topic"), NAMES, st.sampled_from(["good", "ba*"])),
    st.tuples(st.just("rename"), st.integers(0, 3), st.sampled_from(["", "good", "tea", "other"])),
)


def label(db, rows, id_, about, meant):
    for (text,) in rows(f"SELECT text FROM comments WHERE id = '{id_}'"):
        opinion = Opinion(Span(0, 3, text[:3]), "positive", meant, about=about, compared_to="pan")
        save_label(db, "unknown", id_, Analysis((opinion,)), "someone")


def counted_afresh(db, rows, slot):
    """For each subject and slot: comments, positive, negative, authors, positive authors."""
    rules = Rules(subjects.declared_subjects(db))
    defaults = dict(rows("SELECT thread_id, subject_key FROM thread_subjects"))
    cells = defaultdict(lambda: defaultdict(lambda: defaultdict(int)))
    for id_, thread, author, time, about, meant, theme in rows(
        "SELECT comment_id, thread_id, author, created_at, about_key, meant, theme_id FROM opinion_facts"
    ):
        place = slot(time and datetime.fromisoformat(str(time)).replace(tzinfo=UTC), theme and f"{theme}{meant}")
        if place is not None and (key := rules.subject_of(about) if about else defaults.get(thread)):
            for each in rules.lineage(key):
                cells[each, str(place)][author or id_][id_] += {"positive": 1, "negative": -1, "neutral": 0}[meant]
    counts = []
    for cell, authors in cells.items():
        signs = [[(lean > 0) - (lean < 0) for lean in comments.values()] for comments in authors.values()]
        flat = [sign for own in signs for sign in own]
        counts.append((*cell, len(flat), flat.count(1), flat.count(-1), len(signs), sum(sum(s) > 0 for s in signs)))
    return sorted(counts)


@settings(max_examples=30)
@given(first=st.lists(COMMENTS, min_size=3, max_size=5), changes=st.lists(CHANGES, min_size=5, max_size=10))
def test_tallies_stay_exact_under_any_changes(db, step, rows, first, changes):
    with db.write() as connection:
        for table in reversed(metadata.sorted_tables):
            connection.execute(
                table.delete().where(table.c.name == "time_zone") if table.name == "meta" else table.delete()
            )
    actions = {
        "store": step.process,
        "label": lambda *arguments: label(db, rows, *arguments),
        "withdraw": lambda id_: withdraw_label(db, "unknown", id_),
        "declare": lambda subject: subjects.save_subject(db, subject),
        "remove": lambda name: subjects.remove_subject(db, name),
        "default": lambda name: subjects.set_default_subject(db, "t", name),
        "zone": lambda name: set_time_zone(db, name),
        "topic": lambda name, keyword: add_theme(db, name, [keyword], (), None),
        "rename": lambda n, name: [
            rename_theme(db, pk, name) for (pk,) in rows("SELECT pk FROM themes ORDER BY pk")[n:][:1]
        ],
    }
    for action, *arguments in [("store", first), *changes]:
        with suppress(ThreadtoneError):
            actions[action](*arguments)

    def tallied(view, slot, counts="comments, positive, negative, authors, positive_authors"):
        return sorted(
            (name.lower(), str(at), *n) for name, at, *n in rows(f"SELECT subject, {slot}, {counts} FROM {view}")
        )

    zone = ZoneInfo(["UTC", *(change[1] for change in changes if change[0] == "zone")][-1])
    assert tallied("subject_totals", "''") == counted_afresh(db, rows, lambda *_: "")
    assert tallied("subject_platforms", "platform") == counted_afresh(db, rows, lambda *_: "unknown")
    assert tallied("subject_days", "day") == counted_afresh(db, rows, lambda t, _: t and t.astimezone(zone).date())
    hours = tallied("subject_hours", "SUBSTR(CAST(hour AS TEXT), 1, 13)")
    assert hours == counted_afresh(db, rows, lambda time, _: time and str(time)[:13])
    themes = counted_afresh(db, rows, lambda _, theme: theme)
    assert tallied("subject_themes", "theme_id || meant", "comments, authors") == [(*row[:3], row[5]) for row in themes]
    assert rows("SELECT thread_id, comments, authors FROM thread_totals ORDER BY 1") == rows(
        "SELECT thread_id, COUNT(*), COUNT(DISTINCT COALESCE(author, comment_id)) FROM comment_facts "
        "WHERE source IS NOT NULL GROUP BY 1 ORDER BY 1"
    )
    assert sorted(rows("SELECT spelling, mentions FROM subject_spellings")) == sorted(
        rows(
            "SELECT name, COUNT(*) FROM (SELECT about AS name FROM opinion_facts "
            "UNION ALL SELECT compared_to FROM opinion_facts) spelt WHERE name IS NOT NULL GROUP BY 1"
        )
    )
