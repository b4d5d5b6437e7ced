"""The metrics of Barnes et al. (2021), with sentiment graph F1 as SemEval-2022 task 10 computes it."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from ...core.errors import ThreadtoneError
from ..corpora.encodings import Encoding
from ..corpora.examples import Example
from ..corpora.sentences import Sentence, sentences_from
from ..network.arcs import WordTuple

MEASURES: Final = (
    "sf1",
    "nsf1",
    "holder_f1",
    "target_f1",
    "expression_f1",
    "targeted_f1",
    "polarity_f1",
    "uf1",
    "lf1",
    "several_targets_f1",
)
_ABSENT: Final = frozenset({-1})

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Tally:
    counts: Floats
    """[sentences, measures, (predicted, gold), (credit, number)]"""

    def figures(self) -> dict[str, float]:
        """From 0 to 100. `precision` and `recall` are SF1's. Another measure with nothing to count is left out."""
        totals = self.counts.sum(0)
        precision, recall = (100 * totals[0, :, 0] / totals[0, :, 1].clip(min=1)).tolist()
        found = zip(MEASURES, _f1(totals).tolist(), totals, strict=True)
        figures = {name: f1 for name, f1, total in found if total.any() or name in ("sf1", "nsf1")}
        return {"sf1": figures["sf1"], "precision": precision, "recall": recall} | figures

    def p_values(self, other: "Tally", rounds: int = 10_000) -> dict[str, float]:
        """For "this is no better than `other`", by the paired bootstrap of Berg-Kirkpatrick et al. (2012).

        That is the share of resamples of the sentences in which the lead is at least twice the real one.
        """
        random, size, both = np.random.default_rng(0), len(self.counts), np.stack([self.counts, other.counts], 1)
        draws = (np.bincount(random.integers(size, size=size), minlength=size) for _ in range(rounds))
        scores = _f1(np.array([both.sum(0), *(np.tensordot(draw, both, 1) for draw in draws)]))
        leads = scores[:, 0] - scores[:, 1]
        shares = dict(zip(MEASURES, (leads[1:] >= 2 * leads[0]).mean(0).tolist(), strict=True))
        return {name: shares[name] for name in self.figures() if name in shares}


def _f1(totals: Floats) -> Floats:
    shares = totals[..., 0] / totals[..., 1].clip(min=1)
    return 200 * shares.prod(-1) / shares.sum(-1).clip(min=1e-12)


def tally(gold: Sequence[Sentence], predicted: Sequence[Sentence], encoding: Encoding) -> Tally:
    """UF1 and LF1 count a sentence's own edges, or else those that `encoding` gives its tuples."""
    by_id = {sentence.id: sentence for sentence in predicted}
    if differing := sorted({sentence.id for sentence in gold} ^ by_id.keys()):
        raise ThreadtoneError(
            f"The files must hold the same sentences, but {len(differing):,} are in only one, such as {differing[0]}."
        )
    for wanted in gold:
        if len(wanted.words) != len(by_id[wanted.id].words):
            raise ThreadtoneError(
                f"Sentence {wanted.id} has {len(wanted.words):,} words in one file and "
                f"{len(by_id[wanted.id].words):,} in the other. Both must split the same text at the same spaces."
            )
    counts = [
        [_counts(one, other, wanted, encoding) for one, other in ((found, wanted), (wanted, found))]
        for wanted in gold
        for found in [by_id[wanted.id]]
    ]
    return Tally(np.array(counts, dtype=np.float64).reshape(-1, 2, len(MEASURES), 2).swapaxes(1, 2))


def sf1(gold: Mapping[str, Example], predicted: Mapping[str, Example]) -> dict[str, float]:
    """SF1 alone, as `precision`, `recall` and `f1`."""
    figures = tally(sentences_from(gold), sentences_from(predicted), Encoding()).figures()
    return {"precision": figures["precision"], "recall": figures["recall"], "f1": figures["sf1"]}


def _counts(one: Sentence, other: Sentence, gold: Sentence, encoding: Encoding) -> list[tuple[float, int]]:
    """For each measure, the credit that the items of `one` earn against `other`, and their number."""
    sides = one, other
    graphs = [encoding.encode(side) if side.graph is None else side.graph for side in sides]
    holders, targets, expressions = (
        _shared(*({word for each in side.tuples for word in getattr(each, role)} for side in sides))
        for role in ("holder", "target", "expression")
    )
    polar = {(each.expression, each.polarity) for each in one.tuples if each.expression}
    agreed = sum(any(words & o.expression and sign == o.polarity for o in other.tuples) for words, sign in polar)
    return [
        *(
            (sum(_weight(each, other.tuples, signed) for each in one.tuples), len(one.tuples))
            for signed in (True, False)
        ),
        holders,
        targets,
        expressions,
        _shared(*({(each.target, each.polarity) for each in side.tuples if each.target} for side in sides)),
        (agreed, len(polar)),
        _shared(*({edge[:2] for edge in graph} for graph in graphs)),
        _shared(*graphs),
        targets if len({each.target for each in gold.tuples if each.target}) > 1 else (0, 0),
    ]


def _shared(one: Set[object], other: Set[object]) -> tuple[int, int]:
    return len(one & other), len(one)


def _weight(one: WordTuple, others: Sequence[WordTuple], signed: bool) -> float:
    matches = []
    for other in others:
        pairs = ((a or _ABSENT, b or _ABSENT) for a, b in zip(one[:3], other[:3], strict=True))
        if min(shares := [len(a & b) / len(a) for a, b in pairs]):
            matches.append((sum(shares) / len(shares), other.polarity))
    # The best overlap counts even if its polarity is wrong, as in the task's own scorer.
    return max(matches)[0] if any(polarity == one.polarity or not signed for _, polarity in matches) else 0.0
