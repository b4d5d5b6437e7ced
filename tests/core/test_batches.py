import pytest

from threadtone.core.batches import BATCH_BYTES, batched, weight
from threadtone.core.comments import Comment, Unreadable


def test_a_batch_ends_at_its_number_or_its_weight_whichever_comes_first():
    half = BATCH_BYTES // 2
    items = [1, 2, 3, half, half, 3 * half, 4]
    assert list(batched(items, 3)) == [[1, 2, 3], [half, half, 3 * half], [4]]
    assert list(batched(items, 3, int)) == [[1, 2, 3], [half, half], [3 * half], [4]]


def test_a_full_batch_does_not_wait_for_the_next_item():
    items = iter([BATCH_BYTES, 1])
    assert next(batched(items, 10, int)) == [BATCH_BYTES]
    assert list(items) == [1]


@pytest.mark.parametrize(
    "make",
    [
        lambda text: Comment(id="1", text=text),
        lambda text: Comment(id="1", title=text),
        lambda text: Comment(id="1", extra={"deep": [{"down": text}]}),
        lambda text: Unreadable("file:1", "no id", text),
        lambda text: (1, None, text),
    ],
)
def test_every_long_field_is_weighed(make):
    assert 10_000 < weight(make("x" * 10_000)) < 11_000
