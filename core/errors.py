"""The errors that are meant for the user's eyes."""


class ThreadtoneError(Exception):
    """Something the user can mend. The message says what was found, the likely cause and the remedy."""


class ModelError(ThreadtoneError):
    """A model cannot be loaded. No comment is to blame for it."""
