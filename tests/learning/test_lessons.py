import pytest

from threadtone import Passage
from threadtone.core.settings import load_settings
from threadtone.learning.lessons import Own, lesson_for
from threadtone.models.corpora.examples import Example, share_present

SHIPPED = [Example(Passage(f"written {n}"), ()) for n in range(3_000)]


def labels(count, start=0):
    """A third are sarcastic, and one in a hundred is a pun."""
    flags = {"sarcasm": 3, "homophone": 100}
    return [
        Example(Passage(f"own {n}"), (), labels={flag: share_present(n % each == 0) for flag, each in flags.items()})
        for n in range(start, start + count)
    ]


def lesson(new, earlier=0, **settings):
    own = Own(labels(new), labels(earlier, new))
    return lesson_for(own, SHIPPED, round(own.steps), load_settings(**settings))


@pytest.mark.parametrize(("count", "steps", "replay"), [(40, 14, 0.5), (3_000, 365, 0.2)])
def test_few_labels_are_learnt_with_care_and_many_with_less_replay(count, steps, replay):
    found = lesson(count)
    assert (found.stage.steps, found.stage.corpora["replay"], found.blend) == (steps, replay, 0.5)
    assert lesson(count, retrain_blend=0.3).blend == 0.3


def test_new_labels_are_not_lost_among_many_earlier_ones():
    stage = lesson(100, 5_000).stage
    assert (stage.corpora, stage.steps) == ({"new": 0.4, "earlier": 0.4, "replay": 0.2}, lesson(200).stage.steps)


def test_only_own_labels_that_are_not_trained_on_calibrate_and_only_if_there_are_enough():
    assert lesson(499).calibrating == []
    found = lesson(1_000, 1_000)
    held = {each.passage for each in found.calibrating}
    trained = {each.passage for name in ("new", "earlier") for each in found.corpora[name]}
    assert (150 < len(held) < 250, held | trained, held & trained) == (True, {e.passage for e in labels(2_000)}, set())
    assert {flag for each in found.calibrating for flag in each.labels} == {"sarcasm"}
