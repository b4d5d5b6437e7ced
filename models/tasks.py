"""The comment-level tasks of the SASICM paper, and their classes."""

from itertools import accumulate
from typing import Final

from ..core.analysis import ATTITUDES, EMOTIONS, FLAGS

TASKS: Final[dict[str, tuple[str, ...]]] = {
    **dict.fromkeys(FLAGS, ("absent", "unsure", "present")),
    "emotion": EMOTIONS,
    "attitude": ATTITUDES,
}

_EDGES = list(accumulate(map(len, TASKS.values()), initial=0))
COLUMNS: Final = {task: slice(_EDGES[n], _EDGES[n + 1]) for n, task in enumerate(TASKS)}
"""Where each task's classes stand, when all tasks' logits are laid side by side."""
CLASS_COUNT: Final = _EDGES[-1]
