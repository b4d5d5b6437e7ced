from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from threadtone import Analysis, Comment, Passage, Span, ThreadtoneError
from threadtone.core.analysis import CONTEXT_LENGTH
from threadtone.core.batches import batched
from threadtone.core.comments import Unreadable
from threadtone.core.errors import ModelError
from threadtone.pipeline.batch import BatchStep, Tally
from threadtone.pipeline.pace import Pace
from threadtone.storage.comments.merging import save_comments
from threadtone.storage.comments.outbox import start_output
from threadtone.storage.comments.pending import count_pending, next_pending
from threadtone.storage.db.database import Database

from fake import POISON, FakeModel, answer

POST = Comment(id="p", title="Tea", text="Tea\n\npot is fine")
TOP = Comment(id="a", thread_id="p", parent_id="p", text="lid is loose", author="account", url="u", extra={"k": 1})
REPLY = Comment(id="b", thread_id="p", parent_id="a", text="mine is tight")
THREAD = [POST, TOP, REPLY]


def test_the_model_reads_the_parent_and_the_title(step, model):
    assert step.process(THREAD) == Tally(new=3, analyzed=3)
    assert model.seen == [Passage(POST.text), Passage(TOP.text, POST.text, "Tea"), Passage(REPLY.text, TOP.text, "Tea")]


def test_stopping_a_catch_up_keeps_all_that_the_model_has_read(db, step, model):
    list(step.store(Comment(id=str(number), text="lid is loose") for number in range(1_000)))
    with closing(step.catch_up()) as tallies:
        next(tallies)
    assert 0 < count_pending(db) == 1_000 - len(model.seen)


def test_a_catch_up_reads_a_thread_together_and_skips_what_another_has_done(db, step, model, monkeypatch):
    list(step.store(Comment(id=str(n), thread_id="ab"[n % 2], text=f"{'ab'[n % 2]} {n}") for n in range(8)))
    monkeypatch.setattr(Pace, "note", lambda *_: None)
    step.pace.size, tallies = 2, step.catch_up()
    first = next(tallies)
    BatchStep(db, FakeModel).analyze(next_pending(db, 0, 8)[-1:])
    assert sum(tallies, first) == Tally(analyzed=7)
    assert [each.text for each in model.seen] == ["a 0", "a 2", "a 4", "a 6", "b 1", "b 3", "b 5"]


def test_a_batch_is_saved_once_the_model_is_at_work_on_the_next_or_fails_on_it(db, step, model, monkeypatch):
    list(step.store(Comment(id=str(number), text="lid is loose") for number in range(9)))
    began, submit, pipe = [], ThreadPoolExecutor.submit, model.pipe

    def fail_on_the_third(passages):
        if len(model.seen) == 6:
            raise ModelError("The card is gone.")
        return pipe(passages)

    monkeypatch.setattr(ThreadPoolExecutor, "submit", lambda *given: began.append(len(model.seen)) or submit(*given))
    model.pipe = fail_on_the_third
    with pytest.raises(ModelError):
        list(step.analyze_in_turn(batched(next_pending(db, 0, 9), 3)))
    assert (began, count_pending(db)) == ([4, 6], 3)


@pytest.mark.parametrize("url", [":memory:", "sqlite://"])
def test_a_database_with_no_file_serves_every_thread(url):
    with Database(url) as db:
        step = BatchStep(db, FakeModel)
        list(step.store(THREAD))
        assert list(step.catch_up()) == [Tally(analyzed=3)]


def test_a_repeat_changes_nothing_and_loads_no_model(db, step, rows):
    start_output(db, keep_marks=False)
    step.process(THREAD)
    before = rows("SELECT * FROM results"), rows("SELECT * FROM outbox")
    assert BatchStep(db, pytest.fail).process(THREAD) == Tally(unchanged=3)
    assert (rows("SELECT * FROM results"), rows("SELECT * FROM outbox")) == before


def test_an_early_reply_is_analysed_at_once_and_as_its_context_arrives(step, model):
    for comment in reversed(THREAD):
        step.process([comment])
    contexts = [(seen.parent, seen.title) for seen in model.seen if seen.text == REPLY.text]
    assert contexts == [(None, None), (TOP.text, None), (TOP.text, "Tea")]


def test_platforms_do_not_share_ids(step, model):
    step.process([POST, TOP, replace(REPLY, platform="other")])
    assert model.seen[-1] == Passage(REPLY.text)


def test_an_edit_replaces_the_opinions_and_outranks_a_later_sighting(step, model, rows):
    step.process(THREAD)
    assert step.process([Comment(id="a", text="spout is bent", edited_at=60)]) == Tally(changed=1, analyzed=2)
    assert model.seen[-1] == Passage(REPLY.text, "spout is bent", "Tea")
    assert step.process([replace(TOP, observed_at=600)]) == Tally(unchanged=1)
    assert rows("SELECT target, parent_id FROM opinion_facts WHERE comment_id = 'a'") == [("spout", "p")]


def test_a_new_score_needs_no_analysis(step, rows):
    step.process(THREAD)
    assert step.process([replace(TOP, score=9, observed_at=60)]) == Tally(changed=1)
    assert rows("SELECT score FROM opinion_facts WHERE comment_id = 'a'") == [(9,)]


def test_an_edit_past_the_start_of_a_parent_leaves_its_replies_alone(step):
    start = "x" * CONTEXT_LENGTH
    step.process([replace(TOP, text=start), REPLY])
    assert step.process([replace(TOP, text=f"{start} more", edited_at=60)]).analyzed == 1


def test_a_deletion_erases_keeps_the_tree_and_outlasts_a_replay(step, model, rows):
    step.process(THREAD)
    step.process([Comment(id="a", deleted=True)])
    step.process([*THREAD, replace(TOP, edited_at=600)])
    assert rows("SELECT text, author, url, extra, parent_id FROM comments WHERE deleted") == [("", *[None] * 3, "p")]
    assert rows("SELECT target FROM opinions ORDER BY 1") == [("mine",), ("pot",)]
    assert model.seen[-1] == Passage(REPLY.text, None, "Tea")


def test_results_and_deletions_are_marked_for_output(db, step, rows):
    start_output(db, keep_marks=False)
    step.process([TOP, Comment(id="gone", deleted=True)])
    assert rows("SELECT id FROM outbox JOIN comments c ON c.pk = comment_pk ORDER BY id") == [("a",), ("gone",)]


def test_a_result_is_dropped_if_the_context_changed_while_the_model_ran(db, step, rows):
    class Overtaken(FakeModel):
        def pipe(self, passages):
            save_comments(db, [TOP])
            return super().pipe(passages)

    assert BatchStep(db, Overtaken).process([REPLY]).analyzed == 0
    step.process([TOP])
    assert rows("SELECT subtext FROM comment_facts WHERE comment_id = 'b'") == [
        (answer(Passage(REPLY.text, TOP.text)).subtext,)
    ]


def test_repeating_a_batch_that_crashed_after_storing_reaches_its_dependants(db, step):
    step.process([REPLY])
    save_comments(db, [TOP])
    assert step.process([TOP]) == Tally(unchanged=1, analyzed=2)


def test_a_comment_that_breaks_the_model_stops_no_other(step, rows):
    assert step.process([*THREAD, Comment(id="x", text=POISON)]) == Tally(new=4, analyzed=3, failed=1)
    assert rows("SELECT comment_id, error FROM failed_comments") == [("x", "RuntimeError('poisoned')")]
    assert list(step.catch_up()) == []


def test_a_model_whose_spans_are_wrong_stores_nothing_and_blames_no_comment(db, step, model, rows):
    model.pipe = lambda passages: (Analysis(evidence=(Span(0, 2, "??"),)) for _ in passages)
    with pytest.raises(ThreadtoneError, match="does not match"):
        step.process(THREAD)
    assert (count_pending(db), rows("SELECT pk FROM results")) == (3, [])


def test_unreadable_input_is_kept_once(step, rows):
    for line in (1, 2):
        assert step.process([Unreadable(f"a:{line}", "not JSON", "{\0\udce9")]) == Tally(unreadable=1)
    assert rows("SELECT source, reason, content FROM unreadable") == [("a:1", "not JSON", r"{\u0000\udce9")]
