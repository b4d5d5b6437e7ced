"""Learning the tokens' vectors that `runtime.topics` reads. It needs no pass through the encoder, and so is quick.

A token's row is a function of the encoder's own embedding for it, which carries over to words that no label has, plus a
correction of its own.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss
from torch.nn.utils.rnn import pad_sequence

from ...core.batches import batched
from ..corpora.examples import Example, LabelledOpinion
from ..corpora.topics import usual_name
from ..network.context import MASKED
from ..runtime.topics import COLUMNS, NAMING, POOLS, TARGET, ZONES, Bag, Place, bags_around, classifier, whole_bags
from ..spec import TOPIC_TOKENS, TOPIC_ZONES, Arrays, Topics
from ..text.tokens import WordTokenizer
from ..text.windows import WINDOW_TOKENS, readings_of
from .targets import edges, word_tuple

_PASSES, _FEWEST_STEPS, _BATCH = 4, 60, 128
_SHARED_RATE, _OWN_RATE = 2e-3, 3e-3
_TOKEN_DROPOUT, _EMBEDDING_DROPOUT = 0.15, 0.3
_HIDDEN, _STEM = 256, 5
_ZONE_GAIN: Final = 10
"""Adam moves every weight at one pace, and the zones' have several nats to go."""
_FIRST_ZONES: Final = ((4, 0), (0, 4), (0.5, 0.5), (0, 0), (-0.5, -0.5), (-1, -1), (-2, -2), (0, 0), (-2, -2), (-2, -2))
_NONE, _ANY = 0, -1


class _Case(NamedTuple):
    bag: Bag
    classes: list[int]
    """Each counts from 1 among the topics, or is `_NONE`, or `_ANY` for a topic that is not among them."""
    is_named: bool = False
    """Whether the target's own words name the topic."""


def fit_topics(
    examples: Sequence[Example], topics: Topics, tokenizer: WordTokenizer, embeddings: Tensor, start: Arrays
) -> Arrays:
    """`embeddings` is [vocabulary, hidden]. Continues from the arrays in `start`, if it has them."""
    cases = sorted(_cases(examples, topics, tokenizer), key=lambda case: len(case.bag.ids))
    if not cases:
        return {}
    table, (weights, biases) = _Table(embeddings, start), map(torch.from_numpy, classifier(topics))
    batches = [_tensors(part, len(biases)) for part in batched(cases, _BATCH)]
    shared = [values for name, values in table.named_parameters() if name != "own.weight"]
    optimizers = torch.optim.Adam(shared, _SHARED_RATE), torch.optim.SparseAdam([table.own.weight], _OWN_RATE)
    order = torch.cat([torch.randperm(len(batches)) for _ in range(max(_PASSES, _FEWEST_STEPS // len(batches)))])
    schedules = [torch.optim.lr_scheduler.LinearLR(each, 1, 0, len(order)) for each in optimizers]
    for number in order.tolist():
        ids, zones, wanted, is_named = batches[number]
        pooled, naming = table(ids, zones)
        logits = pooled @ weights + biases
        # A topic that is not among them teaches only that there is one.
        some = nn.functional.logsigmoid(logits[:, 1:].logsumexp(-1, keepdim=True).detach() - logits[:, :1])
        chances = torch.cat([logits.log_softmax(-1), some], 1)
        named = binary_loss(naming, is_named, (zones == TARGET).any(1), reduction="sum")
        ((named - (wanted * chances).sum()) / _BATCH).backward()
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    with torch.no_grad():
        rows = table.eval().rows(torch.arange(len(embeddings)))
        return {TOPIC_TOKENS: rows.numpy(), TOPIC_ZONES: (_ZONE_GAIN * table.zones).numpy()}


class _Table(nn.Module):
    def __init__(self, embeddings: Tensor, start: Arrays) -> None:
        super().__init__()
        self.embeddings = 8 * nn.functional.normalize(embeddings - embeddings.mean(0))
        self.dropout = nn.Dropout(_EMBEDDING_DROPOUT)
        self.hidden = nn.Sequential(nn.Linear(embeddings.shape[1], _HIDDEN), nn.GELU())
        self.shared = nn.Linear(embeddings.shape[1] + _HIDDEN, COLUMNS)
        for values in self.shared.parameters():
            nn.init.zeros_(values)
        own = torch.tensor(start[TOPIC_TOKENS]) if TOPIC_TOKENS in start else torch.zeros(len(embeddings), COLUMNS)
        self.own = nn.Embedding.from_pretrained(own, freeze=False, sparse=True)
        self.zones = nn.Parameter(torch.tensor(start.get(TOPIC_ZONES, _FIRST_ZONES)) / _ZONE_GAIN)

    def rows(self, ids: Tensor) -> Tensor:
        embedded = self.dropout(self.embeddings[ids])
        return self.shared(torch.cat([embedded, self.hidden(embedded)], -1)) + self.own(ids)

    def forward(self, ids: Tensor, zones: Tensor) -> tuple[Tensor, Tensor]:
        """Both are [batch, tokens], and padding is in no zone. Gives the pooled rows, and the targets' logits."""
        distinct, places = ids.unique(return_inverse=True)
        rows = nn.functional.embedding(places, self.rows(distinct))
        logits = rows[..., -POOLS:] + _ZONE_GAIN * nn.functional.embedding(zones % ZONES, self.zones)
        hidden = MASKED * (2 * (zones == ZONES) + (torch.rand(zones.shape) < _TOKEN_DROPOUT))
        pooled = ((logits + hidden[..., None]).softmax(1).sum(-1)[:, None] @ rows)[:, 0, :NAMING]
        return pooled, (rows[..., NAMING] * (zones == TARGET)).sum(1) / (zones == TARGET).sum(1).clamp(min=1)


def _cases(examples: Sequence[Example], topics: Topics, tokenizer: WordTokenizer) -> Iterator[_Case]:
    """Where the opinions have no topics, the reasons for a stance are taught as those of the whole comment."""
    numbers = {name: number for number, name in enumerate(topics, 1)}

    def class_of(topic: str | None) -> int:
        return numbers.get(usual_name(topic), _ANY) if topic else _NONE

    # Labels are in English, so a name in another language is known from an example that is nothing but that name.
    texts = {(each.passage.text, class_of(o.topic)) for each in examples for o in each.opinions or () if o.topic}

    def is_named(opinion: LabelledOpinion, text: str) -> bool:
        target = " ".join(text[start:end] for start, end in opinion.target).lower()
        stems, wanted = ({word[:_STEM] for word in each.split()} for each in (target, opinion.topic or ""))
        return (bool(stems) and stems == wanted) or (target, class_of(opinion.topic)) in texts

    found: list[tuple[bool, list[int], bool]] = []
    places, wholes = [], []
    for example, readings in zip(examples, readings_of([each.passage for each in examples], tokenizer), strict=True):
        labelled = [each for each in example.opinions or () if example.topical or each.topic is not None]
        for reading, opinion in ((reading, opinion) for reading in readings for opinion in labelled):
            if (words := word_tuple(opinion, reading.own)).expression:
                places.append(Place(reading, edges(words.expression), edges(words.target)))
                found.append((False, [class_of(opinion.topic)], is_named(opinion, example.passage.text)))
        reasons = {class_of(topic) for stance in example.stances or () for _, topic in stance.topics or ()} - {_ANY}
        if reasons and readings and not labelled:
            wholes.append(readings)
            found.append((True, sorted(reasons), False))
    around = iter(bags_around(places))
    whole = (Bag(ids[: 2 * WINDOW_TOKENS], zones[: 2 * WINDOW_TOKENS]) for ids, zones in whole_bags(wholes))
    return (_Case(next(whole if is_whole else around), classes, named) for is_whole, classes, named in found)


def _tensors(cases: Sequence[_Case], classes: int) -> tuple[Tensor, ...]:
    def padded(rows: Iterable[np.ndarray], value: int) -> Tensor:
        return pad_sequence([torch.from_numpy(row).long() for row in rows], batch_first=True, padding_value=value)

    wanted = torch.zeros(len(cases), classes + 1)
    for row, case in zip(wanted, cases, strict=True):
        row[case.classes] = len(case.classes) ** -0.5
    ids, zones = padded((case.bag.ids for case in cases), 0), padded((case.bag.zones for case in cases), ZONES)
    return ids, zones, wanted, torch.tensor([float(case.is_named) for case in cases])
