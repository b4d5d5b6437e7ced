"""The sum of every head's loss. What a corpus does not label has a weight of zero."""

from typing import Final

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as binary_loss

from ..network.arcs import Label
from ..network.context import MASKED
from ..network.details import Queries
from ..network.heads import Heads
from ..network.parser import GraphScores
from ..tasks import COLUMNS
from .targets import Targets

_TAG_WEIGHT, _ARC_WEIGHT, _NAME_WEIGHT = 0.25, 0.5, 0.5
_TASK_WEIGHTS: Final = {"subtext": 1.0, "sarcasm": 1.0}
_OTHER_TASKS: Final = 0.4


def loss_of(heads: Heads, row: Tensor, kinds: Tensor, usable: Tensor, targets: Targets) -> Tensor:
    """Summed over the batch."""
    row, words, graph, subtext = heads.score(row, kinds, usable)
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
    return _graph_loss(graph, targets) + meant + _NAME_WEIGHT * names - (tasks * targets.labels).sum() + constraint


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
