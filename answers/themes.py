"""Grouping opinions into themes by what their words mean.

An opinion joins the nearest theme of its polarity. Those that are near none are clustered among themselves, and found
new themes. A centre never moves and only a user joins themes, so an id keeps its meaning for good.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Final, Protocol

import numpy as np
from numpy.typing import NDArray

from ..core.names import MAX_KEY_LENGTH, name_key
from ..storage.counts.themes import NewTheme, Placing, load_centres, next_unthemed, save_placings
from ..storage.db.database import Database

Vectors = NDArray[np.float32]

BATCH: Final = 4_000
JOINING: Final = 0.6
"""The cosine with a centre from which a phrase belongs to that theme."""
FOUNDING: Final = 0.5
"""The mean cosine between two groups of phrases from which they found one theme together."""

# As a target, these add nothing to the expression, and would draw unlike phrases together.
_PRONOUNS: Final = frozenset(("it", "its", "this", "that", "they", "them", "these", "those", "它", "这", "这个"))


class Embedder(Protocol):
    @property
    def name(self) -> str: ...

    def __call__(self, texts: Sequence[str]) -> Vectors:
        """One unit vector for each text: [texts, width]."""
        ...


class ThemeStep:
    """Safe to repeat, and to run in several processes at once."""

    def __init__(self, db: Database, load_embedder: Callable[[], Embedder]) -> None:
        self._db, self._load_embedder = db, load_embedder
        self._known: dict[str, tuple[list[int], Vectors]] = {}

    @cached_property
    def _embedder(self) -> Embedder:
        """Loaded only once an opinion lacks a theme."""
        return self._load_embedder()

    def warm_up(self) -> None:
        self._embedder(["works well"])

    def catch_up(self, batches: int = sys.maxsize, size: int = BATCH) -> int:
        """Give a theme to each opinion that awaits one, in at most so many batches. Return how many got one."""
        placed = 0
        for _ in range(batches):
            after, waiting = next_unthemed(self._db, min(size, BATCH))
            if not waiting:
                break
            placings = [
                placing
                for meant in ("positive", "negative")
                for placing in self._place(meant, [row for row in waiting if row.meant == meant])
            ]
            placed += len(placings) * save_placings(self._db, after, placings)
        return placed

    def _place(self, meant: str, opinions: Sequence[Any]) -> Iterator[Placing]:
        if not opinions:
            return
        wordings = [phrase_of(row.expression, row.target, row.about) for row in opinions]
        distinct = list(dict.fromkeys(wording.lower() for wording in wordings))
        vectors = np.asarray(self._embedder(distinct), np.float32)
        ids, centres = self._centres(meant, vectors.shape[1])
        themes: list[int | NewTheme] = [*ids]
        nearest, closeness = _nearest(vectors, centres)
        if (far := closeness < JOINING).any():
            founded = _cluster(vectors[far])
            themes += [NewTheme(self._embedder.name, meant, centre.tobytes()) for centre in founded]
            nearest, closeness = _nearest(vectors, np.concatenate([centres, founded]))
        numbers = {wording: number for number, wording in enumerate(distinct)}
        for row, wording in zip(opinions, wordings, strict=True):
            number = numbers[wording.lower()]
            yield Placing(row.pk, wording, themes[nearest[number]], float(closeness[number]))

    def _centres(self, meant: str, width: int) -> tuple[list[int], Vectors]:
        ids, centres = self._known.get(meant, ([], np.empty((0, width), np.float32)))
        rows = list(load_centres(self._db, self._embedder.name, meant, after=ids[-1] - 1 if ids else 0))
        # After a restore or a failover, the last known theme may be gone, or its id may be another's.
        if ids and not (rows and tuple(rows.pop(0)) == (ids[-1], centres[-1].tobytes())):
            del self._known[meant]
            return self._centres(meant, width)
        if rows:
            ids = [*ids, *(row.pk for row in rows)]
            centres = np.vstack([centres, *(np.frombuffer(row.centre, np.float32) for row in rows)])
            self._known[meant] = ids, centres
        return ids, centres


def phrase_of(expression: str, target: str | None, about: str | None) -> str:
    """What is said, without the subject's name: `battery: drains fast`, but only `drains fast` of the phone itself."""
    part, whole = name_key(target or ""), name_key(about or "")
    itself = not part or part in _PRONOUNS or (whole and (part in whole or whole in part))
    return " ".join((expression if itself else f"{target}: {expression}").split())[:MAX_KEY_LENGTH]


def _nearest(vectors: Vectors, centres: Vectors) -> tuple[NDArray[np.intp], Vectors]:
    if not len(centres):
        return np.zeros(len(vectors), np.intp), np.full(len(vectors), -1, np.float32)
    # In parts, since [vectors, centres] at once could take gigabytes.
    nearest = np.concatenate([(vectors[at : at + 256] @ centres.T).argmax(1) for at in range(0, len(vectors), 256)])
    return nearest, (vectors * centres[nearest]).sum(1)


def _cluster(vectors: Vectors) -> Vectors:
    """The centres of an average-linkage clustering, by chains of nearest neighbours (Murtagh 1983): [themes, width]."""
    sums, sizes, cosines = vectors.copy(), np.ones(len(vectors), np.float32), vectors @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    for first in range(len(vectors)):
        chain = [first]
        while chain:
            nearest = int(cosines[chain[-1]].argmax())
            if cosines[chain[-1], nearest] < FOUNDING:
                chain.pop()
            elif nearest not in chain:
                chain.append(nearest)
            else:
                # The last two are each other's nearest, or tie with it.
                kept, gone = pair = sorted((chain.pop(), chain.pop()))
                cosines[kept] = cosines[:, kept] = np.average(cosines[pair], 0, sizes[pair])
                cosines[gone] = cosines[:, gone] = -np.inf
                sums[kept], sizes[kept], sizes[gone] = sums[pair].sum(0), sizes[pair].sum(), 0
                chain = chain or [kept]
    return sums[sizes > 0] / np.linalg.norm(sums[sizes > 0], axis=1, keepdims=True)
