"""Draws with known chances, and the estimates that they give."""

import json
import shutil
from datetime import timedelta
from random import Random
from statistics import mean

import pytest
from audited import KINDS, NET, STANCES, START, TRUTH, answer, feed, pks_of

from threadtone import Analysis, Comment
from threadtone.answers.estimates import Estimate, Part, estimate_of, topic_shares
from threadtone.answers.subjects import save_subject
from threadtone.answers.themes import rename_theme
from threadtone.core.subjects import Subject
from threadtone.pipeline.batch import BatchStep
from threadtone.pipeline.rollout import backfill
from threadtone.storage.audits.drawing import draw, restart
from threadtone.storage.audits.picks import unanswered
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.db.database import Database

from fake import FakeModel

SIZE = 400
PRAISE = [KINDS[0], KINDS[0], KINDS[-1], KINDS[-1]]
on_sqlite = pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)


@pytest.fixture
def estimate(db, step):
    step.process(feed("a", SIZE))

    def estimate(**part):
        with db.read() as connection:
            return estimate_of(connection, "foldo", Part(**part))

    return estimate


def holds(figure, true):
    return figure.low <= true <= figure.high


def test_an_audit_corrects_the_view(estimate, cli, jsonl, db_url, rows):
    figures = "SELECT net, low, high, audited, waiting, corrected FROM subject_estimates WHERE subject = 'Foldo'"
    [counted] = rows("SELECT net, net_low, net_high FROM subject_totals")
    assert rows(figures) == [(*counted, 0, 0, False)]
    lines = list(map(json.loads, cli("audit", "foldo", "--draw", 200, "--seed", 1, "--db", db_url).stdout.splitlines()))
    assert rows("SELECT subject FROM subject_estimates WHERE declared") == [("Foldo",)]
    assert len({(line["platform"], line["id"]) for line in lines}) == 200
    assert "0 labels stored" in cli("labels", "import", jsonl(*lines), "--db", db_url).output
    assert rows(figures) == [(*counted, 0, 200, False)]
    assert "Answer the drawn ones" in cli("audit", "Foldo", "--db", db_url).output

    answers = [{"platform": e["platform"], "id": e["id"], "stances": {"Foldo": TRUTH[e["text"]][0]}} for e in lines]
    cli("labels", "import", jsonl(*answers[:190]), "--db", db_url)
    [(net, low, high, *counts)] = rows(figures)
    assert low < NET < high < 0 < counted[0]
    assert counts == [190, 10, True]
    printed = json.loads(cli("audit", "Foldo", "--json", "--db", db_url).stdout)
    assert printed["net"] == pytest.approx({"value": net, "low": low, "high": high})
    assert f"{round(100 * net):+}" in cli("audit", "Foldo", "--db", db_url).output
    assert list(map(json.loads, cli("audit", "Foldo", "--waiting", "--db", db_url).stdout.splitlines())) == lines[190:]


def test_checking_every_comment_gives_the_truth(estimate, db, rows):
    sizes = []
    for _ in range(3):
        answer(db, pks := pks_of(draw(db, "foldo", 250, seed=1)))
        sizes.append(len(pks))
    assert sizes == [250, 150, 0]
    assert estimate().net == pytest.approx((NET,) * 3, abs=1e-6)
    assert estimate().comments == pytest.approx((STANCES * SIZE,) * 3, abs=1e-3)
    shares = rows("SELECT meant, topic, share, high - low FROM subject_topic_estimates ORDER BY share DESC, 1, 2")
    assert [(meant, topic, round(6 * share, 3), round(width, 3)) for meant, topic, share, width in shares] == [
        ("negative", "price", 3, 0),
        ("negative", "data loss", 1, 0),
        ("negative", "speed", 1, 0),
        ("positive", "speed", 1, 0),
    ]
    [(loss,)] = rows("SELECT theme_id FROM subject_topic_estimates WHERE topic = 'data loss'")
    rename_theme(db, loss, "price")
    assert rows("SELECT MAX(share) FROM subject_topic_estimates")[0][0] == pytest.approx(4 / 6)


@on_sqlite
def test_a_seed_repeats_a_draw_that_favours_stances_and_leaves_out_no_kind(estimate, db, step, rows):
    step.process([Comment(id=f"far{n}", thread_id="elsewhere", text="Rain again") for n in range(SIZE)])
    first = draw(db, "foldo", 200, seed=5)
    drawn = dict(rows("SELECT text, COUNT(*) FROM audit_picks JOIN comments ON pk = comment_pk GROUP BY 1"))
    assert drawn["Foldo is bad"] / 40 > drawn["Where can I get it"] / 160 > drawn["Rain again"] / SIZE > 0
    restart(db, "foldo")
    assert draw(db, "foldo", 200, seed=5) == first


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(("flags", "undrawn"), [(["--not-random"], 0), ([], 5)])
def test_picked_labels_answer_no_draw_even_if_it_holds_them(estimate, db, cli, jsonl, db_url, rows, flags, undrawn):
    drawn = {pick.id for pick in draw(db, "foldo", SIZE // 2, seed=2)}
    blaming = [f"a{n}" for n in range(SIZE) if KINDS[n % 10][1] == "negative"]
    picked = [*(id_ for id_ in blaming if id_ in drawn), *[id_ for id_ in blaming if id_ not in drawn][:undrawn]]
    lines = [{"id": id_, "stances": {"Foldo": "negative"}} for id_ in picked]
    cli("labels", "import", jsonl(*lines), *flags, "--db", db_url)
    assert (estimate().audited > 50, estimate().net) == (True, None)
    answer = {"id": min(drawn - {*blaming}), "stances": {"Foldo": "none"}}
    cli("labels", "import", jsonl(*lines, answer), "--db", db_url)
    assert rows("SELECT COUNT(*) FROM audit_picks WHERE asked") == [(1,)]


@pytest.mark.parametrize("new_db_url", ["sqlite"], indirect=True)
def test_a_second_import_as_not_random_takes_back_only_that_readers_answers(estimate, db, cli, jsonl, db_url, rows):
    lines = [{"id": pick.id, "stances": {"Foldo": "negative"}} for pick in draw(db, "foldo", 20, seed=2)]
    cli("labels", "import", jsonl(*lines), "--db", db_url)
    cli("labels", "import", jsonl(*lines[:3]), "--person", "second", "--db", db_url)
    assert rows("SELECT COUNT(*) FROM audit_picks WHERE asked") == [(20,)]
    cli("labels", "import", jsonl(*lines), "--not-random", "--db", db_url)
    assert rows("SELECT COUNT(*) FROM audit_picks WHERE asked") == [(3,)]


def test_labels_that_were_not_drawn_correct_only_their_own_rows(estimate, db, cli, jsonl, db_url, rows):
    picks = pks_of(draw(db, "foldo", 200, seed=2))
    blame = [{"id": f"a{n}", "stances": {"Foldo": "negative"}} for n in range(SIZE) if KINDS[n % 10][1] == "negative"]
    cli("labels", "import", jsonl(*blame), "--db", db_url)
    assert rows("SELECT negative FROM subject_totals") == [(len(blame),)]
    assert estimate().audited > 50
    assert estimate().net is None
    with db.read() as connection:
        answer(db, pks_of(unanswered(connection, "foldo", limit=50)))
    assert holds(estimate().net, NET)

    answer(db, picks)
    before = estimate()
    answer(db, range(1, SIZE + 1, 10), asked=False)
    assert estimate() == before


def test_a_new_model_or_new_patterns_move_no_estimate(estimate, db):
    class Blind(FakeModel):
        def pipe(self, passages):
            return (Analysis() for _ in passages)

    answer(db, pks_of(draw(db, "foldo", 150, seed=3)))
    before = estimate()
    save_subject(db, Subject("Foldo", ("fold*",), parent="Apps"))
    assert sum(tally.analyzed for tally in backfill(BatchStep(db, lambda: Blind("blind")), None, [])) > 0
    after = estimate()
    assert (*after.net, *after.comments) == pytest.approx((*before.net, *before.comments))


def test_new_comments_widen_the_interval_until_they_are_drawn_too(estimate, db, step):
    answer(db, pks_of(draw(db, "foldo", 150, seed=4)))
    before = estimate()
    step.process(feed("b", SIZE, day=5, kinds=PRAISE))
    grown = estimate()
    assert grown.unchecked_share > 0.4
    assert grown.net.high - grown.net.low > 1.5 * (before.net.high - before.net.low)
    picks = draw(db, "foldo", 100, seed=4)
    assert {pick.id[0] for pick in picks} == {"b"}
    answer(db, pks_of(picks)[:2])
    assert estimate().unchecked_share > 0.4
    answer(db, pks_of(picks))
    assert estimate().unchecked_share == 0
    assert holds(estimate().net, (NET * 240 + 200) / 440)

    later = START + timedelta(days=5)
    assert (estimate(until=later).audited, estimate(since=later).audited) == (150, 100)
    assert holds(estimate(until=later).net, NET)
    assert estimate(since=later).net.value == 1
    assert estimate(since=later, until=later + timedelta(seconds=40)).net is None
    assert estimate(platform="another") == Estimate()


def test_an_edit_reopens_a_check_and_an_erasure_leaves_the_audit(estimate, db, step, rows):
    answer(db, pks_of(picks := draw(db, "foldo", 100, seed=6)))
    step.process([Comment(id=picks[0].id, text="Oh", edited_at="2026-04-01"), Comment(id=picks[1].id, deleted=True)])
    with db.read() as connection:
        assert unanswered(connection) == picks[:1]
    assert (estimate().audited, estimate().waiting) == (98, 1)
    assert rows("SELECT COUNT(*) FROM audit_frame") == [(SIZE - 1,)]


@on_sqlite
def test_checks_that_age_spares_no_longer_speak_for_the_erased(estimate, db, step, cli, jsonl, db_url):
    step.process(feed("b", 200, day=5, kinds=PRAISE))
    lines = map(json.loads, cli("audit", "Foldo", "--draw", 150, "--seed", 1, "--db", db_url).stdout.splitlines())
    answers = [line | {"stances": {"Foldo": TRUTH[line["text"]][0]}} for line in lines]
    cli("labels", "import", jsonl(*answers), "--db", db_url)
    cli("forget", "--before", "2026-03-03", "--yes", "--db", db_url)
    assert estimate().audited == sum(line["id"].startswith("b") for line in answers)


@on_sqlite
def test_a_comment_that_awaits_the_model_waits_for_the_next_draw(estimate, db, step):
    save_comments(db, late := feed("b", 5))
    assert len(draw(db, "foldo", 2 * SIZE)) == SIZE
    step.process(late)
    assert len(draw(db, "foldo", 2 * SIZE)) == 5


@on_sqlite
@pytest.mark.parametrize(
    ("arguments", "message"),
    [(("Foldi", "--draw", 5), "Did you mean Foldo"), (("Foldo", "--draw", 5, "--since", "7d"), "the whole feed")],
)
def test_a_bad_draw_is_refused(estimate, cli, db_url, rows, arguments, message):
    assert message in cli("audit", *arguments, "--db", db_url, code=1).output
    assert rows("SELECT * FROM audit_draws") == []


def test_intervals_hold_over_growth_several_draws_and_missing_answers():
    """The second wave is unlike the first, and is checked less, so any fault in the chances shows as a bias."""
    with Database("feed.db") as db:
        BatchStep(db, FakeModel).process(feed("a", 300) + feed("b", 300, kinds=PRAISE))
    nets, volumes, prices = [], [], []
    for seed in range(TRIALS := 30):
        with Database(shutil.copy("feed.db", f"{seed}.db")) as db:
            # Hiding the second wave spares analysing it anew in each trial.
            for hidden, size, answered in (("id LIKE 'b%'", 100, 80), ("FALSE", 60, 30), ("FALSE", 60, 60)):
                with db.write() as connection:
                    connection.exec_driver_sql(f"UPDATE comments SET deleted = {hidden}")
                answer(db, Random(seed).sample(pks_of(draw(db, "foldo", size, seed)), answered))
            with db.read() as connection:
                found, topics = estimate_of(connection, "foldo"), topic_shares(connection, "foldo")
        nets.append(found.net)
        volumes.append(found.comments)
        prices += [each.share for each in topics if each.topic == "price"]
    for figures, true, tolerance in ((nets, 90 / 330, 0.04), (volumes, 330, 10), (prices, 90 / 330, 0.025)):
        assert mean(each.value for each in figures) == pytest.approx(true, abs=tolerance)
        assert sum(holds(each, true) for each in figures) >= 0.85 * TRIALS
