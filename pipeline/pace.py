"""How much a batch holds. A GPU wants thousands of comments, which on a CPU would hold up everything else."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Final

SMALLEST_MODEL_BATCH, LARGEST_MODEL_BATCH = 256, 8_192
_SHORT: Final = 500
_SLOW_BY: Final = 4


def load_of(lengths: Iterable[int]) -> float:
    """How many short comments take as long as texts of these lengths."""
    return sum(max(1, length / _SHORT) for length in lengths)


@dataclass(slots=True)
class Pace:
    quick_seconds: float = 1
    size: int = SMALLEST_MODEL_BATCH
    """The load of the next batch."""

    def note(self, load: float, seconds: float) -> None:
        """Double the size after a quick batch that was over half full, and halve it after a slow one."""
        if seconds < self.quick_seconds and 2 * load > self.size:
            self.size = min(2 * self.size, LARGEST_MODEL_BATCH)
        elif seconds > _SLOW_BY * self.quick_seconds:
            self.size = max(self.size // 2, SMALLEST_MODEL_BATCH)

    def cut(self, lengths: Mapping[int, int]) -> Iterator[list[int]]:
        """The keys in order, in batches that are each of the size that holds when it is drawn."""
        batch, load = list[int](), 0.0
        for key, length in lengths.items():
            batch.append(key)
            if (load := load + load_of([length])) >= self.size:
                yield batch
                batch, load = [], 0
        if batch:
            yield batch
