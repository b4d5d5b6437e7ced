"""How many comments a batch holds. A GPU wants thousands, which on a CPU would hold up everything else."""

from dataclasses import dataclass
from typing import Final

SMALLEST_MODEL_BATCH, LARGEST_MODEL_BATCH = 256, 8_192
_QUICK_SECONDS: Final = 1
_SLOW_SECONDS: Final = 4


@dataclass(slots=True)
class Pace:
    size: int = SMALLEST_MODEL_BATCH

    def note(self, count: int, seconds: float) -> None:
        """Double the size after a quick batch that was over half full, and halve it after a slow one."""
        if seconds < _QUICK_SECONDS and 2 * count > self.size:
            self.size = min(2 * self.size, LARGEST_MODEL_BATCH)
        elif seconds > _SLOW_SECONDS:
            self.size = max(self.size // 2, SMALLEST_MODEL_BATCH)
