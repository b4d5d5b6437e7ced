import json
import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from threadtone.core.agreement import fleiss_kappa, tae, tae_from

shares = st.integers(0, 100).map(lambda percent: percent / 100)
answers = st.sampled_from("abc")


def test_kappa_is_that_of_the_definition():
    # Observed (1 + 1/3 + 1 + 1/3) / 4 = 2/3, and expected 1/2.
    assert fleiss_kappa(["aaa", "aab", "bbb", "abb"]) == pytest.approx(1 / 3)
    assert fleiss_kappa(["aa", "bbb"]) == 1
    assert fleiss_kappa(["ab", "ab"]) == -1
    assert fleiss_kappa(["aa", "aa"]) is None


def test_tae_is_that_of_the_papers_equations():
    agreeing, randomness = (1 + 2 / 3 + 0) / 3, (0 + 1 / 2 + 2 / 3) / 3
    wanted = (math.exp(agreeing - randomness) - math.exp(-1)) / (math.e - math.exp(-1))
    assert tae([("aaa", "a"), ("aab", "a"), ("abb", "c")]) == pytest.approx(wanted)


@given(shares, shares, shares)
def test_tae_rises_with_agreement_and_falls_with_randomness(one, other, fixed):
    assert (tae_from(one, fixed) < tae_from(other, fixed)) == (one < other)
    assert (tae_from(fixed, one) > tae_from(fixed, other)) == (one < other)


@given(st.lists(st.tuples(st.lists(answers, min_size=1), answers), min_size=1))
def test_tae_is_bounded(items):
    assert 0 <= tae(items) <= 1
    assert (tae_from(0, 1), tae_from(1, 0)) == (pytest.approx(0), pytest.approx(1))


def test_tae_is_independent_of_the_classes_balance_where_kappa_is_not():
    def rounds(positive):
        chance = random.Random(0)
        truths = [number < positive * 2_000 for number in range(2_000)]
        return [([truth ^ (chance.random() < 0.08) for _ in range(3)], truth) for truth in truths]

    even, skewed = rounds(0.5), rounds(0.02)
    assert tae(even) == pytest.approx(tae(skewed))
    assert fleiss_kappa([votes for votes, _ in even]) > fleiss_kappa([votes for votes, _ in skewed]) + 0.4


def test_two_rounds_adopt_what_all_say_and_leave_the_rest_to_one_who_decides(cli, db_url, jsonl, rows):
    def run(*arguments):
        return cli("labels", *arguments, "--db", db_url).stdout

    def line(id_, sarcasm):
        return {"id": id_, "text": f"Sure {id_}", "opinions": [], "sarcasm": sarcasm}

    for person, vote in (("first", "yes"), ("second", "yes"), ("third", "no")):
        run("import", jsonl(line("agreed", "no"), line("disputed", vote)), "--blind", "--person", person)
    current = "SELECT id, sarcasm FROM results JOIN comments c ON c.pk = comment_pk WHERE is_current ORDER BY id"
    assert rows(current) == [("agreed", 0)]
    assert json.loads(run("status", "--json"))["undecided"] == 1

    run("import", jsonl(line("disputed", "no")), "--person", "overruled")
    run("import", jsonl(line("disputed", "yes")), "--person", "third")
    assert rows(current) == [("agreed", 0), ("disputed", 1)]
    found = {each.pop("label"): each for each in json.loads(run("agreement", "--json"))}
    assert found.keys() == {"opinion", "polarity", "sarcasm"}
    wanted = {"comments": 2, "decided": 2, "kappa": 0.25, "tae": tae_from(5 / 6, 1 / 4)}
    assert found["sarcasm"] == pytest.approx(wanted)
    assert "0.25" in run("agreement")
