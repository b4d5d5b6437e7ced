"""The errors that are meant for the user's eyes."""


class ThreadtoneError(Exception):
    """Something the user can mend. The message says what was found, the likely cause and the remedy."""


class ModelError(ThreadtoneError):
    """A model cannot be loaded. No comment is to blame for it."""


class UnavailableNetworkError(ModelError):
    """One of a model's networks cannot be loaded. The comments with `texts` need it, and others may not."""

    RETRY_SECONDS = 300
    """An attempt can wait seconds for the hub, and other comments wait with it."""

    def __init__(self, message: str, texts: frozenset[str] = frozenset()) -> None:
        super().__init__(message)
        self.texts = texts
