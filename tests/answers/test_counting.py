"""The query layer, against a count made here from the comments."""

import random
import re
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import event

from threadtone import Comment, ThreadtoneError
from threadtone.answers.counting import listing, rankings
from threadtone.answers.counting.movers import movers
from threadtone.answers.counting.scope import Scope
from threadtone.answers.counting.selection import selecting
from threadtone.answers.counting.totals import count_comments, count_intents, totals, totals_by_subject
from threadtone.answers.counting.trends import trend, trends
from threadtone.storage.counts.time_zone import set_time_zone

# Lord Howe's clocks go back by half an hour two days later, and Kolkata's hours start at half past.
START = datetime(2026, 4, 2, 15, tzinfo=UTC)
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)

on_sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)


def made_up(rng, number):
    minutes = rng.choice([rng.randrange(0, 5 * 1_440, 15), rng.randrange(2_820, 2_940, 5)])
    return Comment(
        id=str(number),
        text=rng.choice(["tea is good", "tea is bad", "pan is bad", "Hello"]),
        platform="ab"[number % 2],
        community=rng.choice([None, "x", "y"]),
        thread_id=rng.choice("tuv"),
        author=rng.choice([None, "one", "two", "three"]),
        created_at=START + minutes * MINUTE if number % 10 else None,
        edited_at=START,
    )


@pytest.mark.parametrize("zone", ["Asia/Kolkata", "Australia/Lord_Howe"])
def test_tallies_and_rows_give_the_true_count_for_any_period_and_place(db, step, zone):
    rng = random.Random(zone)
    set_time_zone(db, zone)
    kept = [made_up(rng, number) for number in range(120)]
    step.process(kept)
    edits = [replace(each, text="tea is bad", tag="z", edited_at=START + DAY) for each in kept[:15]]
    step.process([*edits, *(Comment(id=each.id, platform=each.platform, deleted=True) for each in kept[15:25])])
    kept = edits + kept[25:]
    times = sorted(each.created_at for each in kept if each.created_at)
    periods = [(None, None), (times[5], None), (None, times[-5]), *(sorted(rng.sample(times, 2)) for _ in range(9))]
    for number, (since, until) in enumerate(periods):
        place = [{}, {"platform": "a"}, {"community": "x"}, {"tag": "z"}] if number < 2 else [{}]
        for subject, fields in ((subject, fields) for subject in (None, "tea") for fields in place):
            inside = [
                each
                for each in kept
                if each.text.startswith(subject or "")
                and all(getattr(each, name) == value for name, value in fields.items())
                and (not since or (each.created_at and each.created_at >= since))
                and (not until or (each.created_at and each.created_at < until))
            ]
            with selecting(db, Scope(subject=subject, since=since, until=until, **fields)) as selection:
                count, drawn = totals(selection), trend(selection, "day")
                threads = rankings.largest_threads(selection, 10)
                assert count_comments(selection.narrowed(polarity="negative")) == count.negative
                assert len(listing.newest(selection, 200)) == count.comments == len(inside)
            assert count.negative == sum(each.text.endswith("bad") for each in inside)
            assert count.judging == sum(" is " in each.text for each in inside)
            assert count.authors == len({(each.platform, each.author or each.id) for each in inside})
            days = Counter(each.created_at.astimezone(selection.zone).date() for each in inside if each.created_at)
            assert {p.since.date(): p.comments for p in (drawn.points if drawn else ()) if p.comments} == days
            sizes = Counter((each.platform, each.thread_id) for each in inside)
            assert {thread: each.comments for thread, each in threads.items()} == sizes
            assert [each.comments for each in threads.values()] == sorted(sizes.values(), reverse=True)


@on_sqlite
def test_pages_of_comments_run_from_the_newest_to_those_with_no_usable_time(db, step):
    times = [START, None, START + DAY, START.replace(year=2099), START - DAY]
    step.process([Comment(id=str(n), text="tea is good", created_at=time) for n, time in enumerate(times)])
    with selecting(db) as selection:
        assert [listing.newest(selection, 2, offset) for offset in (0, 2, 4, 6)] == [[3, 1], [5, 4], [2], []]


@on_sqlite
def test_past_a_size_only_the_authors_that_a_tally_has_are_given(db, post):
    post(START, 3, "tea is good")
    for most, timed in ((3, 3), (2, None)):
        with selecting(db, Scope(subject="tea"), most) as selection:
            day = selection.between(START - DAY, START)
            found = totals(selection), totals(day), totals_by_subject(day, ["tea"])["tea"]
        assert [each.authors for each in found] == [3, timed, timed]


@on_sqlite
def test_compared_trends_cover_both_subjects_and_too_many_periods_are_refused(db, post):
    post(START, 2, "tea is good")
    post(START + 200 * DAY, 3, "pan is bad")
    with selecting(db, Scope(subject="tea")) as tea:
        both = trends([tea, tea.about("pan")], "week")
        with pytest.raises(ThreadtoneError, match="over 2,500 hours"):
            trends([tea, tea.about("pan")], "hour")
    assert [each.comments for each in both] == [2, 3]
    assert {point.since.weekday() for point in both[0].points} == {0}


def test_one_question_sees_one_moment(db, post):
    post(START, 1, "tea is good")
    with selecting(db) as selection:
        post(START, 1, "tea is bad")
        assert (totals(selection).comments, len(listing.newest(selection, 5))) == (1, 1)


@on_sqlite
@pytest.mark.parametrize("scope", [{}, {"last": "day"}, {"community": "x"}, {"last": "week", "subtext": "no"}])
def test_common_questions_walk_no_table_of_comments(db, post, scope):
    for days in range(3):
        post(START + days * DAY, 6, "tea is good", community="x")
    asked, everything = [], not scope
    with selecting(db, Scope(**scope)) as wholes:
        event.listen(wholes.connection, "before_cursor_execute", lambda _, __, *call: asked.append(call[:2]))
        tea = wholes.about("tea")
        for selection in (wholes, tea):
            totals(selection, authors=not everything), trend(selection), rankings.largest_threads(selection, 5)
        movers(wholes, 5), rankings.subject_totals(wholes, 5)
        for listed in ({"q": "tea"}, {"thread": "kettles"}, {"theme": 1}, {"rival": "pan"}):
            assert len(listing.newest(tea.narrowed(**listed), 3)) == 3 * ("rival" not in listed)
        count_intents(tea), rankings.rivals(tea, 5), rankings.topics(tea, "positive", 5)
        plans = [
            wholes.connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {query}", values).all() for query, values in asked[:]
        ]
    steps = [row.detail for plan in plans for row in plan]
    assert any("stances" in step for step in steps)
    # All the rows of one subject are as good as a scan, since whole comments are one subject.
    walk = re.compile(r"SCAN (stances|others|mentions|comments)\b|SEARCH (stances|others) .*\(subject_key=\?\)")
    assert [step for step in steps if walk.match(step)] == []
