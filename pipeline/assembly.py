"""Putting together the steps that need a model, from the settings."""

from functools import partial

from ..answers.alerts.checking import Alerts
from ..core.settings import Settings
from ..learning.versions import live_model
from ..storage.db.database import Database
from .batch import BatchStep
from .judging import Judging


def step_from(db: Database, settings: Settings) -> BatchStep:
    return BatchStep(db, lambda: live_model(db, settings))


def alerts_from(settings: Settings, live: Judging | None = None) -> Alerts:
    """A `live` process has comments waiting behind the message, so it does not wait for its judge."""
    return Alerts(settings, live.vet if live else partial(Judging(settings).vet, wait=True))
