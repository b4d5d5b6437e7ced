"""The sum of every head's loss. What a corpus does not label has a weight of zero."""

from typing import Final

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss

from ..network.arcs import Label
from ..network.context import MASKED, PADDING
from ..network.details import Queries
from ..network.heads import Heads, Scores
from ..network.parser import GraphScores
from ..tasks import COLUMNS
from .stance_targets import StanceTargets
from .targets import Targets

_TAG_WEIGHT, _ARC_WEIGHT, _NAME_WEIGHT = 0.25, 0.5, 0.5
_STANCE_WEIGHT, _ALIKE_WEIGHT = 2.0, 0.05
_TASK_WEIGHTS: Final = {"subtext": 1.0, "sarcasm": 1.0}
_OTHER_TASKS: Final = 0.4


def loss_of(
    heads: Heads, row: Tensor, kinds: Tensor, usable: Tensor, targets: Targets, stances: StanceTargets
) -> Tensor:
    """Summed over the batch."""
    row, words, graph, subtext, _, intents = scores = heads.score(row, kinds, usable)
    asked = targets.queries
    details = heads.details(
        Queries(asked[:, 0], asked[:, 1:3], asked[:, 3:5], asked[:, 5]), words, subtext.summary, row, kinds
    )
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
    if stances.tagged.any():
        loss = loss + _stance_loss(heads, scores, kinds, usable, stances)
    strongest = intents.new_zeros(stances.intents.shape).scatter_reduce(
        0, stances.owners[:, None].expand_as(intents), intents, "amax", include_self=False
    )
    return loss + _OTHER_TASKS * binary_loss(strongest, stances.intents, stances.intents >= 0, reduction="sum")


def _stance_loss(heads: Heads, scores: Scores, kinds: Tensor, usable: Tensor, wanted: StanceTargets) -> Tensor:
    with torch.no_grad():
        *_, votes = heads.opinions(scores, kinds, usable)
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
