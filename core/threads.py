"""Which thread a comment is in: the one it names, else its nearest ancestor's, else the id at the top of its chain."""

from collections.abc import Mapping


def inherited_threads(parents: Mapping[str, str], known: Mapping[str, str]) -> dict[str, str]:
    """The thread of each reply that names none, given its parent's id and the `known` threads of other comments."""
    settled: dict[str, str] = {}
    for id_ in parents:
        path: dict[str, None] = {}
        while id_ in parents and id_ not in settled and id_ not in path:
            path[id_], id_ = None, parents[id_]
        # A cycle has no top, and goes by its least id.
        top = min(list(path)[list(path).index(id_) :]) if id_ in path else settled.get(id_) or known.get(id_, id_)
        settled |= dict.fromkeys(path, top)
    return settled
