"""The names in a comment and its context, the writer's stance on each, and the comment's intents."""

from typing import Final, NamedTuple

import torch
from torch import Tensor, nn

from ...core.analysis import INTENTS, POLARITIES
from .context import KINDS, MASKED, PADDING, DistanceBias, split_heads
from .details import NAME_WORDS, NAMES

SIDES: Final = len(POLARITIES) + 1
"""Each polarity, and then no stance."""
_LOWEST_NAME: Final = 0.1
_HEADS, _LAYERS = 4, 2
_FEATURES: Final = (len(NAMES) + 1) * len(POLARITIES) + 2 * (KINDS // 2)


class Votes(NamedTuple):
    """What the parser's k opinions say."""

    window: Tensor
    meant: Tensor
    """[k, polarities]: the chance that the opinion is there, and is meant so."""
    names: Tensor
    """[k, 2, m]: the chance that its `about`, and its `compared_to`, start at each position."""


class StanceScores(NamedTuple):
    sides: Tensor
    """[q, SIDES + 1] logits, and then how much this mention counts among those of its name."""
    alike: Tensor
    """[q, m] logits: a name of the same thing starts here."""


class NameTagger(nn.Sequential):
    """`row` [batch, m, width] to [batch, m, 2] logits: a name starts here, and a name goes on here."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__(nn.Linear(width, width // 2), nn.GELU(), nn.Dropout(dropout), nn.Linear(width // 2, 2))

    def forward(self, row: Tensor) -> Tensor:
        # Near the base rate, so that a network which was never taught names finds none.
        return super().forward(row).float() - 4


def tagged_names(tags: Tensor, kinds: Tensor) -> Tensor:
    """[q, 3]: each name's window, and its first and last position. Position 0 stands for a thing that is unnamed."""
    positions = torch.arange(kinds.shape[1], device=kinds.device)
    is_word = (kinds % 2 == 0) & (kinds != PADDING)
    starts, goes_on = tags.sigmoid().unbind(-1)
    window, first = ((is_word & (starts > _LOWEST_NAME)) | (positions == 0)).nonzero().unbind(1)
    # A word can go on a name only if that began, so its chance is weighed against the chance of the beginning.
    after = (positions > first[:, None]) & (first[:, None] > 0)
    goes = is_word[window] & (goes_on[window] > starts[window, first][:, None] / 2)
    unbroken = after & ((after & ~goes).long().cumsum(1) == 0)
    return torch.stack([window, first, first + unbroken.long().sum(1).clamp(max=NAME_WORDS - 1)], 1)


class _Look(nn.Module):
    """A name attends to the row. It prefers words by their distance from it, and other names of the same thing."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.size = width // _HEADS
        self.query, self.found = nn.Linear(width, width), nn.Linear(width, width)
        self.distance, self.kinds = DistanceBias(_HEADS), nn.Embedding(KINDS, _HEADS)
        nn.init.zeros_(self.kinds.weight)
        self.think = nn.Sequential(
            nn.Linear(2 * width, 2 * width), nn.GELU(), nn.Dropout(dropout), nn.Linear(2 * width, width)
        )
        self.norm = nn.LayerNorm(width)

    def forward(
        self, names: Tensor, key: Tensor, value: Tensor, kinds: Tensor, apart: Tensor, beside: Tensor
    ) -> Tensor:
        """`names` [q, width]; `key` and `value` [q, heads, m, size]; the others [q, m]."""
        query = self.query(names).reshape(-1, _HEADS, 1, self.size)
        bias = (self.distance(apart) * beside[..., None] + 8 * self.kinds(kinds)).transpose(1, 2)[:, :, None]
        scores = (query @ key.transpose(2, 3) * query.shape[3] ** -0.5 + bias).masked_fill(
            kinds[:, None, None] == PADDING, MASKED
        )
        found = self.found((scores.softmax(-1) @ value).flatten(1))
        return self.norm(names + found + self.think(torch.cat([names, found], -1)))


class StanceScorer(nn.Module):
    """Reads the row once for each mention of a name, so a name in the title is judged as one in the comment is."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.size = width // _HEADS
        self.tagger = NameTagger(width, dropout)
        self.thing = nn.Linear(width, width // 3)
        self.name, self.features = nn.Linear(2 * width, width), nn.Linear(_FEATURES, width)
        self.dropout = nn.Dropout(3 * dropout)
        self.key, self.value = nn.Linear(width, width), nn.Linear(width, width)
        self.looks = nn.ModuleList(_Look(width, dropout) for _ in range(_LAYERS))
        self.sides = nn.Linear(width, SIDES + 1)

    def forward(self, mentions: Tensor, row: Tensor, kinds: Tensor, tags: Tensor, votes: Votes) -> StanceScores:
        """`mentions` [q, 3]; `row` [batch, m, width]; `kinds` [batch, m]; `tags` [batch, m, 2]."""
        window, first, last = mentions.unbind(1)
        things = nn.functional.normalize(self.thing(row), dim=-1)
        alike = 10 * (things[window] @ things[window, first][..., None])[..., 0] - 5
        key, value = (split_heads(part(row), _HEADS, self.size)[window] for part in (self.key, self.value))
        kinds, starts = kinds[window], tags[..., 0].sigmoid().detach()[window]
        # With little of the name itself to go by, the head must judge by what is said of it.
        names = self.name(self.dropout(torch.cat([row[window, first], row[window, last]], -1)))
        names = names + self.features(_evidence(window, alike.sigmoid().detach(), starts, kinds, votes))
        apart = torch.arange(kinds.shape[1], device=kinds.device) - first[:, None]
        beside = kinds == kinds.gather(1, first[:, None])
        for look in self.looks:
            names = look(names, key, value, kinds, apart, beside)
        return StanceScores(self.sides(names).float(), alike)


def _evidence(window: Tensor, alike: Tensor, starts: Tensor, kinds: Tensor, votes: Votes) -> Tensor:
    """[q, _FEATURES]: the opinions about it, against it and in all, and how often each window names it or others."""
    ours = (window[:, None] == votes.window).float()
    shares = [(alike @ votes.names[:, role].T) * ours for role in range(len(NAMES))]
    slots = (kinds[..., None] == torch.arange(2, KINDS, 2, device=kinds.device)).float()
    named = (torch.stack([starts * alike, starts * (1 - alike)], 1) @ slots).flatten(1)
    return 3 * torch.cat([*(share @ votes.meant for share in (*shares, ours)), named], -1).tanh()


class IntentScorer(nn.Module):
    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.words = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Dropout(dropout))
        self.intents = nn.Linear(2 * width, len(INTENTS))

    def forward(self, words: Tensor, present: Tensor) -> Tensor:
        """`words` [batch, n, width]; `present` [batch, n]. Gives [batch, intents] logits."""
        seen = self.words(words)
        return self.intents(torch.cat([seen[:, 0], seen.masked_fill(~present[..., None], 0).amax(1)], -1)).float() - 3
