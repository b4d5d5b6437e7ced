"""Putting together the steps that need a model, from the settings."""

from functools import cache, partial
from typing import Final

from ..answers.alerts.checking import Alerts
from ..answers.themes import BATCH, Embedder, ThemeStep
from ..core.settings import Settings
from ..learning.versions import live_model
from ..storage.db.database import Database
from .batch import BatchStep
from .judging import Judging

# After a large import, an alert must not wait for every old opinion's theme.
_THEME_BATCHES: Final = 5
_LIVE_THEME_BATCH: Final = 200


def themes_from(db: Database, settings: Settings) -> ThemeStep:
    def load() -> Embedder:
        from ..models.runtime.phrase_vectors import load_embedder

        return load_embedder(settings.model, settings.encoders)

    return ThemeStep(db, load)


def step_from(db: Database, settings: Settings) -> BatchStep:
    return BatchStep(db, lambda: live_model(db, settings), themes_from(db, settings))


def alerts_from(settings: Settings, live: Judging | None = None) -> Alerts:
    """The encoder of themes is loaded only if a message is due while some opinion lacks its theme.

    A `live` process has comments waiting behind the message. It finds most themes in the background, and does not wait
    for its judge.
    """
    themes = cache(lambda db: themes_from(db, settings))
    vet = live.vet if live else partial(Judging(settings).vet, wait=True)
    return Alerts(settings, lambda db: themes(db).catch_up(_THEME_BATCHES, _LIVE_THEME_BATCH if live else BATCH), vet)
