"""The interval round net sentiment, in Python and in SQL."""

from itertools import product

import pytest
from sqlalchemy import insert

from threadtone.core.intervals import SUBJECT_ERROR, net_interval
from threadtone.storage.db.subject_tables import MEASURES, subjects, tally_subjects


def test_more_comments_never_take_the_models_error_away():
    assert net_interval(10**8, 5 * 10**7, 5 * 10**7) == pytest.approx(
        (-1.96 * SUBJECT_ERROR, 1.96 * SUBJECT_ERROR), 1e-3
    )


def test_labels_narrow_it_but_for_the_comments_that_were_missed():
    unread, half, whole = (net_interval(1000, 600, 400, labelled)[0] for labelled in (0, 500, 1000))
    assert unread < half < whole < net_interval(1000, 600, 400, error=0)[0]
    assert 0.2 - whole < (0.2 - unread) / 2


def test_sql_gives_the_same_interval(db, rows):
    sizes = product((0, 1, 7, 90_000), repeat=3)
    counts = [{"comments": sum(each), "positive": each[0], "negative": each[1]} for each in sizes if any(each)]
    with db.write() as connection:
        for key, each in zip(map(str, range(len(counts))), counts, strict=True):
            connection.execute(insert(subjects).values(key=key, name=key, family=key, declared=True))
            connection.execute(insert(tally_subjects).values(dict.fromkeys(MEASURES, 1) | each | {"subject_key": key}))
    found = rows("SELECT net_low, net_high, comments, positive, negative, labelled FROM subject_totals")
    assert len(found) == len(counts)
    for low, high, *counted in found:
        assert (low, high) == pytest.approx(net_interval(*counted))
