import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from threading import Barrier

import pytest

from threadtone import Comment
from threadtone.answers.alerts.checking import Alerts, Target
from threadtone.answers.alerts.rules import replay
from threadtone.answers.subjects import save_subject
from threadtone.core.settings.alerts import AlertSettings
from threadtone.core.subjects import Subject
from threadtone.storage.db.database import Database
from threadtone.storage.searches import remove_search, save_search

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
GOOD, BAD, MOCKING = "Brewlark is good", "Brewlark is bad", "Brewlark is lovely"


@pytest.fixture
def checker(hook):
    def make(**rule):
        rules = [{"name": "turn", "subject": "Brewlark", **rule}]
        return Alerts(AlertSettings(alerts=rules, alert_urls=hook.url))

    return make


@pytest.fixture
def fires(db, checker):
    return lambda now=NOW, **rule: checker(**rule).check(db, now)[0].fired


def test_an_alert_gives_its_numbers_theme_thread_and_examples(db, step, post, checker, hook):
    step.process([Comment(id="kettles", platform="forum", title="Which kettle?")])
    post(NOW - DAY, 36, GOOD)
    post(NOW - DAY, 4, BAD)
    post(NOW, 3, GOOD)
    post(NOW, 2, BAD, thread_id="other")
    post(NOW, 1, "So Brewlark is slow?")
    post(NOW, 6, "Alas, Brewlark is slow", url="https://forum.example/1")
    checker().check(db, NOW)
    [alert] = hook.received
    assert alert["title"] == "threadtone: turn"
    assert alert["message"].splitlines() == [
        "2026-03-10 12:00 UTC. Brewlark, in the last 1h: 9 of 12 authors (75%) were negative in 12 comments, "
        "against 10% of 40 in the 7d before.",
        "Among the stances, praise for good went from 90% to 25%, blame for slow from 0% to 58% and blame for bad from "
        "10% to 17%.",
        "Theme: slow (negative, 7 authors)",
        "Thread: Which kettle? (forum, 7 authors)",
        *["", "“Alas, Brewlark is slow”", "https://forum.example/1"] * 3,
    ]


def test_a_subject_that_was_always_disliked_has_not_turned(post, fires):
    post(NOW - DAY, 30, BAD)
    post(NOW - DAY, 10, GOOD)
    post(NOW, 16, BAD)
    post(NOW, 4, GOOD)
    assert not fires()
    assert fires(level=0.8)


def test_a_rise_that_chance_explains_waits_for_more_authors(post, fires):
    post(NOW - DAY, 60, BAD)
    post(NOW - DAY, 140, GOOD)
    post(NOW, 6, BAD)
    post(NOW, 4, GOOD)
    assert not fires()
    post(NOW, 18, BAD)
    post(NOW, 12, GOOD)
    assert not fires(rise=0.35)
    assert fires()


@pytest.mark.parametrize(("measure", "text"), [("negative", BAD), ("sarcasm", MOCKING), ("volume", GOOD)])
def test_each_measure_works_on_launch_day_from_the_minimum_count(post, fires, measure, text):
    assert not fires(measure=measure)
    post(NOW, 9, text)
    assert not fires(measure=measure)
    post(NOW, 1, text)
    assert fires(measure=measure)


@pytest.mark.parametrize(("measure", "fires_at"), [("negative", 3), ("volume", 2)])
def test_a_launchs_first_authors_do_not_become_its_past(db, post, measure, fires_at):
    post(NOW - 2 * DAY, 6, BAD)
    post(NOW - 2 * DAY, 6, GOOD)
    for hour, (negative, positive) in enumerate([(3, 4), (3, 6), (8, 11), (11, 7), (14, 10)]):
        post(NOW + hour * HOUR, negative, BAD)
        post(NOW + hour * HOUR, positive, GOOD)
    rule = AlertSettings(alerts=[{"name": "turn", "subject": "Brewlark", "measure": measure}]).alerts[0]
    with db.read() as connection:
        [episode] = replay(connection, rule, NOW - DAY, NOW + DAY)
    assert episode.started_at == NOW + fires_at * HOUR
    assert "launch level" in episode.summary


@pytest.mark.parametrize("late", [70 * MINUTE, 2 * DAY])
def test_comments_that_are_collected_late_fire_once(db, post, checker, hook, late):
    post(NOW - DAY, 40, GOOD)
    post(NOW, 4, BAD)
    for time in (NOW, NOW + late):
        assert not checker().check(db, time)[0].fired
    post(NOW + 5 * MINUTE, 6, BAD)
    [outcome] = checker().check(db, NOW + late + MINUTE)
    assert outcome.summary.startswith("2026-03-10 12:05 UTC. Brewlark, in the last 1h: 10 of 10 authors")
    post(NOW + 5 * MINUTE, 6, BAD)
    assert not checker().check(db, NOW + late + 2 * MINUTE)[0].fired
    [alert] = hook.received
    assert alert["message"].startswith(outcome.summary)
    assert BAD in alert["message"]


def test_history_fires_nothing_though_it_is_imported_under_a_running_check(post, fires):
    for time in (NOW - 9 * DAY, NOW):
        assert not fires(time, level=0.5)
    for minutes, age in enumerate([2 * DAY, 5 * HOUR], 1):
        post(NOW - age, 20, BAD)
        assert not fires(NOW + minutes * MINUTE, level=0.5)
    post(NOW + DAY, 20, BAD)
    assert not fires(NOW + 5 * DAY, level=0.5)


def test_a_good_launch_is_no_alarm(post, fires):
    post(NOW, 14, GOOD)
    post(NOW, 6, BAD)
    assert not fires()
    assert not fires(measure="sarcasm")
    assert fires(launch_level=0.3)


def test_volume_is_held_against_a_usual_window(post, fires):
    for hours in range(2, 8):
        post(NOW - DAY - hours * HOUR, 8, GOOD)
    post(NOW, 23, GOOD)
    assert not fires(measure="volume")
    post(NOW, 1, GOOD)
    assert fires(measure="volume")


def test_a_subject_is_held_against_its_rival(post, fires):
    post(NOW, 20, MOCKING)
    post(NOW, 20, "Tinwick is lovely")
    post(NOW, 20, "Ladlo is good")
    for measure in ("negative", "sarcasm", "volume"):
        assert not fires(measure=measure, rival="Tinwick")
    assert fires(rival="Ladlo")
    assert fires(measure="sarcasm", rival="Ladlo")
    assert fires(measure="volume", rival="Unheard-of")


def test_one_loud_account_is_no_trend(post, fires):
    post(NOW, 40, f"{BAD}. {BAD}.", author="loud")
    assert not fires(measure="volume")
    post(NOW, 10, GOOD)
    assert not fires()


def test_children_and_spellings_count(db, post, fires):
    save_subject(db, Subject("Brewlark K2", ("k2*",), parent="Brewlark"))
    post(NOW, 5, "K2-mini is bad")
    post(NOW, 5, "BREWLARK is bad", author=None)
    assert fires(subject="brew lark")


def test_an_import_of_old_undated_or_misdated_comments_fires_nothing(post, fires):
    for time in (NOW - 2 * HOUR, NOW - 400 * DAY, None, NOW + DAY):
        post(time, 20, BAD)
    assert not fires()
    assert not fires(measure="volume", level=1, min_authors=1)


def test_an_episode_fires_once_through_a_dip_and_a_quiet_night_and_again_after_a_recovery(db, post, checker, hook):
    alerts, fired = checker(level=0.5), []
    negative_of_twenty = {0: 12, 1: 9, 2: 9, 3: 12, 12: 12, 13: 2, 14: 9, 15: 12, 60: 12}
    for hour, negative in negative_of_twenty.items():
        post(NOW + hour * HOUR, negative, BAD)
        post(NOW + hour * HOUR, 20 - negative, GOOD)
    for hour in (*range(18), 60):
        fired += [hour] * alerts.check(db, NOW + hour * HOUR)[0].fired
    assert (fired, len(hook.received)) == ([0, 15, 60], 3)
    with db.read() as connection:
        replayed = replay(connection, AlertSettings(alerts=[RULE]).alerts[0], None, NOW + 900 * DAY)
    assert [(episode.started_at - NOW) / HOUR for episode in replayed] == fired


RULE = {"name": "turn", "subject": "Brewlark", "level": 0.5}


def test_many_workers_send_one_message(db_url, post, checker, hook):
    post(NOW, 10, BAD)
    together = Barrier(6)

    def work(number):
        alerts = checker()
        with Database(db_url) as db:
            together.wait(30)
            return alerts.check(db, NOW + timedelta(seconds=number))[0].fired

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(work, range(6))) == 1
    assert len(hook.received) == 1


def test_a_service_that_was_down_gets_its_message_later_and_the_others_no_second(db, post, checker, hook, rows):
    post(NOW, 10, BAD)
    alerts = checker(urls=[hook.url, f"{hook.url}/s3cret"])
    hook.down.add("/hook/s3cret")
    [outcome] = alerts.check(db, NOW)
    assert outcome.sent == 1
    assert re.fullmatch(r"Cannot send to URL 2 of the alert turn \(json\): .*500.*", *outcome.failures)
    hook.down.clear()
    for hours in (3, 4):
        alerts.check(db, NOW + hours * HOUR)
    assert [alert["path"] for alert in hook.received] == ["/hook", "/hook/s3cret"]
    assert "s3cret" not in repr((outcome, rows("SELECT * FROM alert_deliveries")))


def test_a_worker_that_dies_before_sending_loses_no_alert(db, post, checker, hook, monkeypatch):
    post(NOW, 10, BAD)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(Target, "send", lambda *_: 1 / 0)
        checker().check(db, NOW)
    assert [checker().check(db, NOW + minutes * MINUTE)[0].sent for minutes in (1, 6, 7)] == [0, 1, 0]


def test_a_checker_without_urls_uses_up_no_alert(db, post, checker, hook):
    post(NOW, 10, BAD)
    assert Alerts(AlertSettings(alerts=[RULE])).check(db, NOW)[0].fired
    assert checker(level=0.5).check(db, NOW + MINUTE)[0].sent == 1


def test_a_late_message_quotes_no_deleted_comment(db, step, post, checker, hook):
    post(NOW, 1, BAD)
    regretted = post(NOW, 9, f"{BAD}, regrettably")
    hook.down.add("/hook")
    checker().check(db, NOW)
    step.process([Comment(platform="forum", id=each.id, deleted=True) for each in regretted])
    hook.down.clear()
    checker().check(db, NOW + MINUTE)
    assert re.findall("“(.*)”", hook.received[0]["message"]) == [BAD]


def test_comments_titles_and_links_call_nobody(db, step, post, checker, hook):
    calls = "@everyone <!channel> <@U1> <users/all> [CQ:at,qq=all] [a](https://x.example) &#64;here \x1b[2J\nTheme: x"
    step.process([Comment(id="kettles", platform="forum", title=calls)])
    post(NOW, 10, f"{'long ' * 900}{BAD} {calls} {'tail ' * 900}", url="https://forum.example/@here/1 <!here>")
    checker().check(db, NOW)
    body = hook.received[0]["message"]
    assert re.findall(r"[@<>\[\]&\x1b]|x\.example|^Theme: x", body, re.MULTILINE) == []
    assert f"{BAD} ＠everyone ‹!channel›" in body
    assert "https://forum.example/%40here/1" in body
    assert len(body) < 2_000


def test_a_saved_search_is_watched_alone_or_within_a_subject(db, post, checker, fires, hook):
    save_search(db, "leaks", "leak*")
    save_search(db, "lids", "lid")
    alone = {"subject": None, "saved": "leaks", "measure": "volume"}
    for thread in range(10):
        post(NOW - HOUR, 1, "It leaks", author="loud", thread_id=str(thread))
    assert not fires(NOW - HOUR, **alone)
    post(NOW - 70 * MINUTE, 9, f"{'Well. ' * 60}Mine leaked")
    assert fires(**alone)
    lines = hook.received[0]["message"].splitlines()
    assert "The search leaks, in the last 1h: 10 authors wrote 19 comments" in lines[0]
    assert lines[-1].endswith("Mine leaked”")
    post(NOW, 30, f"{GOOD}, and so is its lid")
    post(NOW, 10, f"{BAD}: it leaks")
    assert [fires(name="all"), fires(name="within", saved="leaks")] == [False, True]
    assert fires(**alone | {"saved": "lids"}, rival="leaks")

    remove_search(db, "leaks")
    rules = [{"name": "gone", "saved": "leaks"}, {"name": "next", "saved": "lids", "measure": "volume"}]
    gone, following = Alerts(AlertSettings(alerts=rules)).check(db, NOW)
    assert (gone.failures[0].startswith("No saved search is called leaks"), following.fired) == (True, True)
