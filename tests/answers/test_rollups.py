"""A large subject's rollups give the answers that its rows give, whatever has happened to its comments."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from sqlalchemy import delete

from threadtone import Analysis, Comment, Opinion, Span
from threadtone.answers import wants
from threadtone.answers.counting import attention, listing, rankings, reasons
from threadtone.answers.counting.scope import Scope
from threadtone.answers.counting.selection import Selection, selecting
from threadtone.answers.counting.totals import count_comments, count_intents, totals, totals_by_subject
from threadtone.answers.counting.trends import trend
from threadtone.answers.subjects import save_subject
from threadtone.core.analysis import Stance
from threadtone.core.batches import batched
from threadtone.core.subjects import Subject
from threadtone.pipeline.backlog import recount_queued
from threadtone.pipeline.batch import BatchStep
from threadtone.storage.comments.results import save_label
from threadtone.storage.counts import rolling_up
from threadtone.storage.counts.time_zone import set_time_zone
from threadtone.storage.db.rollup_tables import rolled_subjects

START, DAY = datetime(2026, 4, 2, 15, tzinfo=UTC), timedelta(days=1)
NAMES = ("Brewlark", "Brewlark", "Brewlark", "Tinwick", "Tinwick", "Pourly", "Steamo")
PERIOD = {"since": START + 0.31 * DAY, "until": START + 4.2 * DAY}
SCOPES = (
    {},
    PERIOD,
    {"platform": "a", "subtext": "no", "confidence": 0.5},
    {"community": "x", "intent": "request"},
    {"tag": "z", "platform": "b"},
    {"subtext": "sarcasm", **PERIOD},
    {"intent": "question", "platform": "a", **PERIOD},
    {"confidence": 0.6},
)


class Dice:
    """Its answer is drawn at random, with the text as the seed."""

    version = "dice"

    def pipe(self, passages):
        for passage in passages:
            random, text = Random(passage.text), passage.text
            opinions = [
                Opinion(
                    Span(n, n + 1, text[n]),
                    *[random.choice(["positive", "negative", "neutral"])] * 2,
                    about=random.choice([*NAMES, None]),
                    compared_to=random.choice([*NAMES, None, None]),
                    confidence=random.choice([0.2, 0.5, 0.65, 0.95]),
                    topic=random.choice(["price", "speed", None]),
                )
                for n in range(random.randrange(5))
            ]
            flags = {name: random.choice([0, 1]) for name in ("subtext", "sarcasm", "request", "question", "problem")}
            stances = [Stance(name, 0.05, 0.8, 0.05) for name in random.sample(NAMES, random.randrange(2))]
            yield Analysis(tuple(opinions), stances=tuple(stances), names=tuple(random.sample(NAMES, 2)), **flags)


@pytest.fixture
def model():
    return Dice()


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    limits = {rolling_up: {"LARGE": 16, "MANY_COMMENTS": 30}, rankings: {"MOST_READ": 0}, listing: {"PROBED": 30}}
    for module, values in (limits | {attention: {"MOST_VOTED": 20}}).items():
        for name, value in values.items():
            monkeypatch.setattr(module, name, value)


def made_up(random, number, edit=0):
    return Comment(
        id=str(number),
        text=f"Comment {number}, edit {edit}",
        platform="ab"[number % 2],
        community=random.choice([None, "x", "y"]),
        tag=random.choice([None, "z"]),
        thread_id=random.choice("tuvwxyz"),
        score=random.choice([None, -3, 1, 25, 2**62, random.randrange(100)]),
        created_at=START + 5 * random.random() * DAY if number % 10 else None,
        edited_at=START + edit * DAY,
    )


def answers(wholes):
    subject, drawn = wholes.about("brewlark"), trend(wholes)
    topic = min(reasons.sides_by_topic(subject), default=1)
    lists = (
        {"theme": topic, "polarity": "negative", "voicing": "problem"},
        {"rival": "Tinwick", "winner": "rival"},
        {"rival": "Pourly", "theme": topic},
        {"naming": "Tinwick", "voicing": "request"},
        {"spelling": "Tinwick"},
        {"mentioning": True},
    )
    return {
        "totals": [(totals(each), trend(each), attention.count_votes(each)) for each in (wholes, subject)],
        "subjects": (rankings.subject_totals(wholes, 2), totals_by_subject(wholes, ["", "steamo", "tinwick"])),
        "threads": [rankings.largest_threads(each, 4) for each in (wholes, subject)],
        "votes": (attention.votes_over(subject, drawn), attention.most_voted_threads(subject, 9)),
        "voted": (attention.by_votes(subject, 2), attention.most_voted(subject, 2)),
        "topics": (reasons.sides_by_topic(subject), attention.votes_by_topic(subject)),
        "reasons": rankings.topics(subject, "negative", 5),
        "rivals": (rankings.rivals(subject, 5), reasons.duels_by_topic(subject, "pourly")),
        "intents": (count_intents(subject), attention.also_named(subject.narrowed(voicing="question"))),
        "wants": wants.find_wants(subject, "problem", wants.halves_of(subject), 5),
        "lists": [(count_comments(each), listing.newest(each, 2)) for each in (subject.narrowed(**n) for n in lists)],
    }


def assert_alike(db, scopes):
    with db.read() as connection:
        assert all(Selection.of(connection).about(key).is_rolled for key in ("brewlark", " "))
        rolled = [answers(Selection.of(connection, Scope(**scope), 5)) for scope in scopes]
        # This is never committed.
        connection.execute(delete(rolled_subjects))
        for scope, expected in zip(scopes, rolled, strict=True):
            assert answers(Selection.of(connection, Scope(**scope), 5)) == expected, scope


def test_rollups_agree_with_the_rows_after_any_changes_and_go_with_the_comments(db, step, rows):
    random = Random(0)
    kept = [made_up(random, number) for number in range(120)]
    step.process(kept[:50])
    # Comments come and change while the first are being rolled up.
    assert [recount_queued(step, 20) for _ in range(2)] == [20, 20]
    with selecting(db) as selection:
        assert not selection.is_rolled
    later = [*(made_up(random, number, 1) for number in range(0, 50, 4)), *kept[50:]]
    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(rolling_up.finish_rolling_up, db)]
        jobs += [pool.submit(BatchStep(db, Dice).process, batch, live=True) for batch in batched(later, 21)]
    for job in jobs:
        job.result()
    list(step.catch_up())
    step.process([replace(each, score=70 + n, observed_at=START) for n, each in enumerate(kept[50:70])])
    step.process([Comment(id=each.id, platform=each.platform, deleted=True) for each in kept[70:80]])
    opinion = Opinion(Span(0, 1, "C"), "positive", "positive", about="Pourly", compared_to="Brewlark", topic="lid")
    save_label(db, "b", "81", Analysis((opinion,)), "someone")
    assert_alike(db, SCOPES[:2])

    save_subject(db, Subject("Brewlark"))
    save_subject(db, Subject("Tinwick", parent="Brewlark"))
    save_subject(db, Subject("Pourly"))
    set_time_zone(db, "Asia/Kolkata")
    assert_alike(db, SCOPES)

    step.process([Comment(id=each.id, platform=each.platform, deleted=True) for each in kept])
    assert [rows(f"SELECT * FROM {name}") for name in ("tally_mixes", "tally_facets", "rolled_comments")] == [[]] * 3


def test_the_rollups_give_the_figures_of_the_views_whatever_the_scores(db, step, rows):
    def view(columns, name):
        return set(rows(f"SELECT {columns} FROM subject_{name} WHERE subject = 'Brewlark'"))

    step.process([made_up(Random(number), number) for number in range(40)])
    rolling_up.finish_rolling_up(db)
    votes = "votes, positive_votes, negative_votes"
    with selecting(db, Scope(subject="Brewlark")) as subject:
        assert subject.is_rolled
        assert view(votes, "votes") == {astuple(attention.count_votes(subject))}
        weighed, sides = attention.votes_by_topic(subject), reasons.sides_by_topic(subject)
        assert view(f"theme_id, {votes}", "topic_votes") == {(pk, *astuple(each)) for pk, each in weighed.items()}
        assert view("theme, comments, positive, negative", "topics") == set(map(astuple, sides.values()))
        assert view("intent, comments", "intents") == set(count_intents(subject).items())
        assert view("COUNT(*)", "mentions") == {(attention.count_mentions(subject),)}


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("listed", [{"rival": "Tinwick"}, {"theme": 1}, {"spelling": "Tinwick"}, {"mentioning": True}])
def test_to_look_a_comment_up_in_a_list_reads_only_its_own_rows(db, listed):
    with selecting(db, Scope(subject="Brewlark", **listed)) as selection:
        query = selection.probing.pks().compile(db.engine, compile_kwargs={"literal_binds": True})
        steps = [row.detail for row in selection.connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}")]
    inner = [step for step in steps if step.startswith(("SCAN", "SEARCH"))][1:]
    assert inner
    assert [step for step in inner if not re.search(r"comment_pk=\?|(subjects|families) .*\(key=\?\)", step)] == []


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_topics_go_by_their_comments_where_the_authors_are_too_many_to_count(db, step):
    step.process([made_up(Random(number), number) for number in range(60)])
    found = []
    for most in (None, 5):
        with selecting(db, Scope(subject="Brewlark", **PERIOD), most) as selection:
            found.append(rankings.topics(selection, "negative", 5))
    assert all(each.authors == each.comments for each in found[0])
    assert found[1] == [replace(each, authors=None) for each in found[0]] != []
