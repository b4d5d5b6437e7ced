"""Refusing a write that was made on an older state than the stored one, so that nobody's work is lost unseen."""

from .errors import ThreadtoneError


class ConflictError(ThreadtoneError):
    """What the writer saw has changed since. Nothing was written."""

    def __init__(self, message: str, state: str | None = None) -> None:
        super().__init__(message)
        self.state = state
        """The state now, which the writer can name to go ahead anyway. None if that would make no sense."""


def check_seen(seen: str | None, state: str, change: str) -> None:
    """Call inside the transaction that writes. A writer that saw nothing, as a command does, gives None."""
    if seen not in (None, state):
        raise ConflictError(f"{change} Your change is not saved.", state)
