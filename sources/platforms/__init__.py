"""Clients of the platforms. These names are what a plugin builds on."""

from .source import Batch, CutShortError, Query, Source, Thread
from .web import NotFoundError, RefusedError, Web

__all__ = ["Batch", "CutShortError", "NotFoundError", "Query", "RefusedError", "Source", "Thread", "Web"]
