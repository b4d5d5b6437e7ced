"""The parts of threadtone that a plain install leaves out."""

import sys
from importlib.util import find_spec
from typing import Final, Literal

from .errors import ThreadtoneError

Extra = Literal["judge", "kafka", "torch"]
_MODULES: Final[dict[Extra, tuple[str, ...]]] = {
    "judge": ("openai",),
    "kafka": ("faust", "kafka", "prometheus_client"),
    "torch": ("torch", "transformers", "peft", "pooch", "scipy"),
}


def need_extra(extra: Extra, purpose: str) -> None:
    """Call it before any work. It imports nothing."""
    # Once imported, faust replaces its module with one that find_spec refuses.
    if not all(name in sys.modules or find_spec(name) for name in _MODULES[extra]):
        raise ThreadtoneError(f'{purpose} needs an extra. In the project\'s folder, run: pip install ".[{extra}]"')
