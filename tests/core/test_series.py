"""Turns in a series: found where they are, and seldom where there is none."""

import numpy as np

from threadtone.core.series import mood_cuts, volume_cuts


def moods(rng, against, size=30):
    negative = rng.binomial(size, against)
    return [size] * len(against), (size - negative).tolist(), negative.tolist()


def test_a_level_mood_seldom_has_a_turn():
    rng = np.random.default_rng(1)
    assert sum(bool(mood_cuts(*moods(rng, [0.6] * 100, 10), 3)) for _ in range(60)) <= 3


def test_a_fall_and_a_short_dip_are_found_where_they_start():
    rng = np.random.default_rng(1)
    assert mood_cuts(*moods(rng, [0.3] * 12 + [0.8] * 18), 3) == [12]
    assert mood_cuts(*moods(rng, [0.2] * 20 + [0.9] * 2 + [0.2] * 20), 3) == [20, 22]


def test_a_slight_change_is_no_turn_however_many_comments_show_it():
    assert mood_cuts([10**6] * 2, [500_000, 530_000], [500_000, 470_000], 3) == []


def test_a_mood_turns_with_its_first_comment_and_needs_enough_of_them():
    assert mood_cuts([20, 0, 0, 20], [20, 0, 0, 0], [0, 0, 0, 20], 3) == [3]
    assert mood_cuts([50, 5], [50, 0], [0, 5], 3) == mood_cuts([0], [0], [0], 3) == mood_cuts([3], [3], [0], 3) == []


def test_only_the_strongest_turns_are_kept():
    assert mood_cuts([100] * 3, [100, 70, 0], [0, 30, 100], 1) == [2]


def test_nights_are_no_turns_but_a_burst_is_found_to_the_period():
    week = [5, 2, 10, 40, 60, 60, 50, 20] * 7
    assert volume_cuts(week, [3] * 56, 2) == []
    week[28:30] = 900, 700
    assert volume_cuts(week, [3] * 56, 2) == [28, 30]
