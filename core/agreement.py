"""How far people agree: Fleiss' kappa, and the SASICM paper's two-round annotation evaluation (TAE)."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Final, NamedTuple

from .analysis import FLAGS, INTENTS, Analysis

LABELS: Final = ("opinion", "polarity", *FLAGS, "emotion", "attitude", *INTENTS)

Votes = Sequence[Hashable]


class Rounds(NamedTuple):
    """One comment's blind labels, and the decision if there is one."""

    votes: Sequence[Analysis]
    decision: Analysis | None


@dataclass(frozen=True, slots=True)
class Agreement:
    label: str
    comments: int
    """Those with two votes or more."""
    decided: int
    kappa: float | None
    tae: float | None


def agreement(comments: Sequence[Rounds]) -> list[Agreement]:
    """For each label that two people judged on some comment."""
    found = []
    for label in LABELS:
        rounds = [
            (votes, decision and _value(decision, label))
            for analyses, decision in comments
            if len(votes := [value for each in analyses if (value := _value(each, label)) is not None]) > 1
        ]
        settled = [(votes, decision) for votes, decision in rounds if decision is not None]
        if rounds:
            kappa = fleiss_kappa([votes for votes, _ in rounds])
            found.append(Agreement(label, len(rounds), len(settled), kappa, tae(settled) if settled else None))
    return found


def fleiss_kappa(items: Sequence[Votes]) -> float | None:
    """Items may have different numbers of votes, from two up. None if all votes are alike, where it is undefined."""
    totals = Counter(vote for votes in items for vote in votes)
    if len(totals) < 2:
        return None
    observed = fmean(
        sum(math.comb(n, 2) for n in Counter(votes).values()) / math.comb(len(votes), 2) for votes in items
    )
    expected = sum((count / totals.total()) ** 2 for count in totals.values())
    return (observed - expected) / (1 - expected)


def tae(items: Sequence[tuple[Votes, Hashable]]) -> float:
    """Of each item's votes and decision, by the paper's equations 1 and 2."""
    agreeing = fmean(votes.count(decision) / len(votes) for votes, decision in items)
    randomness = fmean(len(set(votes) - {decision}) / len({*votes, decision}) for votes, decision in items)
    return tae_from(agreeing, randomness)


def tae_from(agreeing: float, randomness: float) -> float:
    """`(exp(agreeing - randomness) - 1/e) / (e - 1/e)`, from 0 to 1."""
    return (math.exp(agreeing - randomness) - 1 / math.e) / (math.e - 1 / math.e)


def _value(analysis: Analysis, label: str) -> Hashable:
    if label == "opinion":
        return bool(analysis.opinions)
    if label == "polarity":
        return frozenset(opinion.meant for opinion in analysis.opinions)
    return getattr(analysis, label)
