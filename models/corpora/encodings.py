"""Every way in which Barnes et al. (2021) write opinion tuples as a labelled graph, and the way back."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Final

from ...core.analysis import POLARITIES
from ...core.errors import ThreadtoneError
from ..network.arcs import Words, WordTuple
from .sentences import Edge, Graph, Sentence, Word

INSIDE: Final = "IN:"
EXPRESSIONS: Final = tuple(f"exp-{polarity.capitalize()}" for polarity in POLARITIES)
TARGET, HOLDER = "targ", "holder"
LABELS: Final = (*EXPRESSIONS, TARGET, HOLDER)
_UNLIKELY_HEADS: Final = ("obl", "punct")
_MOST_UNPARSED: Final = 0.1


@dataclass(frozen=True)
class Encoding:
    final: bool = False
    """A span's head is the last of its candidates, and not the first."""
    inside_label: bool = False
    """Edges within a span have labels of their own."""
    dep_edges: bool = False
    """The candidates are the words whose syntactic head lies outside the span."""
    dep_labels: bool = False
    """Of those, obliques and punctuation are passed over where there is another."""

    @property
    def labels(self) -> tuple[str, ...]:
        return (*LABELS, *(INSIDE + label for label in LABELS if self.inside_label))

    def encode(self, sentence: Sentence) -> Graph:
        """A tuple with no expression has no root to hang from, and is left out."""
        edges, inside = set(), INSIDE * self.inside_label
        for expression, target, holder, polarity in sentence.tuples:
            if expression:
                root = self._head(expression, sentence.words)
                spans = (0, expression, EXPRESSIONS[polarity]), (root, target, TARGET), (root, holder, HOLDER)
                for above, span, label in spans:
                    if span:
                        head = self._head(span, sentence.words)
                        edges.add(Edge(above, head, label))
                        edges.update(Edge(head, word, inside + label) for word in span - {head})
        return frozenset(edges)

    def _head(self, span: Words, words: Sequence[Word]) -> int:
        candidates = sorted(span)
        if self.dep_edges:
            candidates = [n for n in candidates if words[n - 1].head not in span] or candidates
        if self.dep_labels:
            candidates = [n for n in candidates if words[n - 1].relation not in _UNLIKELY_HEADS] or candidates
        return candidates[-1 if self.final else 0]


ENCODINGS: Final = {
    "-".join([side, *options[:count]]): Encoding(side == "head_final", *[True] * count)
    for side in ("head_first", "head_final")
    for options in [("inside_label", "dep_edges", "dep_labels")]
    for count in range(len(options) + 1)
}
"""Named as the folders of the paper's released graphs."""


def encoding_named(name: str, sentences: Sequence[Sentence]) -> Encoding:
    """Refuses a syntactic encoding if more than a few sentences have no tree. Those few get a plain head."""
    if name not in ENCODINGS:
        raise ThreadtoneError(f"There is no encoding {name}. There are: {', '.join(ENCODINGS)}.")
    unparsed = sum(all(word.head is None for word in each.words) for each in sentences if each.words)
    if ENCODINGS[name].dep_edges and unparsed > _MOST_UNPARSED * len(sentences):
        raise ThreadtoneError(
            f"The encoding {name} needs syntactic trees, from CoNLL-U with the same words or from spaCy. "
            f"{unparsed:,} of {len(sentences):,} sentences have none."
        )
    return ENCODINGS[name]


def one_label_each(graph: Graph) -> Graph:
    """What a scorer with one label for each pair of words can hold. A link wins over an edge within a span."""
    ordered = sorted(graph, key=lambda edge: (not edge.label.startswith(INSIDE), edge.label))
    return frozenset({edge[:2]: edge for edge in ordered}.values())


def decoded(sentence: Sentence, graph: Graph, inside_label: bool) -> Sentence:
    """`sentence` with the tuples of `graph`: for each root, every pair of its targets and holders."""
    below, inside = defaultdict[tuple[int, str], set[int]](set), INSIDE * inside_label
    for head, dependent, label in graph:
        below[head, label].add(dependent)

    def spans(root: int, label: str) -> list[Words]:
        return [frozenset({head, *below[head, inside + label]}) for head in sorted(below[root, label])] or [frozenset()]

    tuples = []
    for root, polarity in sorted((root, n) for n, label in enumerate(EXPRESSIONS) for root in below[0, label]):
        expression = frozenset({root}).union(*(below[root, inside + label] for label in EXPRESSIONS))
        tuples += [WordTuple(expression, *pair, polarity) for pair in product(spans(root, TARGET), spans(root, HOLDER))]
    return replace(sentence, tuples=tuple(tuples), graph=graph)
