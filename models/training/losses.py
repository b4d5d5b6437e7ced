"""The sum of every head's loss. What a corpus does not label has a weight of zero."""

from collections.abc import Sequence
from typing import Final

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss

from ..network.arcs import Label
from ..network.context import MASKED, PADDING
from ..network.details import Queries
from ..network.heads import Heads, Scores, queries_of
from ..network.parser import GraphScores
from ..network.stances import Votes
from ..tasks import COLUMNS
from .stance_targets import StanceTargets
from .targets import Targets
from .topic_targets import TopicTargets

_TAG_WEIGHT, _ARC_WEIGHT, _NAME_WEIGHT = 0.25, 0.5, 0.5
_STANCE_WEIGHT, _ALIKE_WEIGHT = 2.0, 0.05
_TOPIC_WEIGHT, _REASON_WEIGHT, _FAINTEST_EVIDENCE = 0.6, 0.4, 0.3
_TASK_WEIGHTS: Final = {"subtext": 1.0, "sarcasm": 1.0}
_OTHER_TASKS: Final = 0.4


def loss_of(
    heads: Heads,
    row: Tensor,
    kinds: Tensor,
    usable: Tensor,
    targets: Targets,
    stances: StanceTargets,
    topics: TopicTargets,
    topic_classifier: Sequence[Tensor],
) -> Tensor:
    """Summed over the batch."""
    row, words, graph, subtext, _, intents = scores = heads.score(row, kinds, usable)
    asked = targets.queries
    queries = Queries(asked[:, 0], asked[:, 1:3], asked[:, 3:5], asked[:, 5])
    details = heads.details(queries, words, subtext.summary, row, kinds)
    meant = -(targets.meant * details.meant.log_softmax(-1)).sum()
    # A name is right wherever it occurs.
    names = -(details.names.masked_fill(~targets.names, MASKED).logsumexp(-1) * targets.name_weights).sum()
    tasks = torch.cat(
        [
            subtext.logits[:, part].log_softmax(-1) * _TASK_WEIGHTS.get(task, _OTHER_TASKS)
            for task, part in COLUMNS.items()
        ],
        -1,
    )
    constraint = heads.subtext.attention.constraint() * len(row)
    loss = _graph_loss(graph, targets) + meant + _NAME_WEIGHT * names - (tasks * targets.labels).sum() + constraint

    def topics_of(opinions: Queries) -> Tensor:
        return (heads.topics(opinions, row, kinds) @ topic_classifier[0] + topic_classifier[1]).log_softmax(-1)

    if not topics.opinions.all():
        loss = loss - _TOPIC_WEIGHT * topics_of(queries).masked_fill(~topics.opinions, MASKED).logsumexp(-1).sum()
    if stances.tagged.any():
        with torch.no_grad():
            found, _, votes = heads.opinions(scores, kinds, usable)
        loss = loss + _stance_loss(heads, scores, kinds, votes, stances)
        if not topics.given.all():
            loss = loss + _REASON_WEIGHT * _reason_loss(topics_of(queries_of(found)), votes, stances.owners, topics)
    strongest = intents.new_zeros(stances.intents.shape).scatter_reduce(
        0, stances.owners[:, None].expand_as(intents), intents, "amax", include_self=False
    )
    return loss + _OTHER_TASKS * binary_loss(strongest, stances.intents, stances.intents >= 0, reduction="sum")


def _stance_loss(heads: Heads, scores: Scores, kinds: Tensor, votes: Votes, wanted: StanceTargets) -> Tensor:
    sides, alike = heads.stances(wanted.mentions, scores.row, kinds, scores.tags, votes)
    weights = sides[:, -1:].exp()
    sums = sides.new_zeros(len(wanted.sides), sides.shape[1]).index_add(
        0, wanted.groups, torch.cat([weights * sides[:, :-1], weights], 1)
    )
    stances = -(wanted.sides * (sums[:, :-1] / sums[:, -1:]).log_softmax(-1)).sum()
    tagged = (wanted.known & (kinds != PADDING))[..., None]
    tags = binary_loss(scores.tags, wanted.tags, tagged, reduction="sum")
    window, first, _ = wanted.mentions.unbind(1)
    things, own = wanted.things[window], wanted.things[window, first][:, None]
    same = binary_loss(alike, (things == own).float(), (things > 0) & (own > 0), reduction="sum")
    return _STANCE_WEIGHT * stances + _TAG_WEIGHT * tags + _ALIKE_WEIGHT * same


def _reason_loss(topics: Tensor, votes: Votes, owners: Tensor, wanted: TopicTargets) -> Tensor:
    """A stance's reason is the topic of one of the opinions on its side that the parser finds in its comment."""
    comment, side = wanted.reasons.unbind(1)
    shares = votes.meant.T[side] * (owners[votes.window] == comment[:, None])
    evidence = shares.sum(1)
    chances = (shares * (wanted.given.float() @ topics.exp().T)).sum(1) / evidence.clamp(min=_FAINTEST_EVIDENCE)
    return -((chances + 1e-9).log() * (evidence >= _FAINTEST_EVIDENCE)).sum()


def _graph_loss(graph: GraphScores, targets: Targets) -> Tensor:
    parsed = targets.parsed
    roots = (binary_loss(graph.roots, targets.roots, reduction="none") * parsed).sum()
    tags = (binary_loss(graph.tags, targets.tags, reduction="none") * parsed[..., None]).sum()
    polarities = -(targets.polarities * graph.polarities.log_softmax(-1)).sum()

    wanted = torch.zeros_like(graph.arcs).index_put_(tuple(targets.arcs.T), graph.arcs.new_ones(()))
    possible = torch.ones_like(wanted[0])
    possible[: Label.TARGET] = possible[0].triu(1)
    weights = targets.head_weights[..., None] * parsed[:, None, None, :] * possible
    arcs = binary_loss(graph.arcs, wanted, weights, reduction="sum")
    return roots + polarities + _TAG_WEIGHT * tags + _ARC_WEIGHT * arcs
