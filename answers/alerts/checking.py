"""Checking the rules, and sending their alerts through Apprise."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from hashlib import sha256
from typing import Final

from pydantic import SecretStr

from ...core.errors import ThreadtoneError
from ...core.logs import log
from ...core.settings.alerts import AlertRule, AlertSettings
from ...storage.db.database import Database
from ...storage.searches import NoSuchSearchError
from .arrivals import Watch, arrivals, newest_result, save_watch
from .authors import Authors
from .episodes import Episode, advance_episode, claim, latest, owed_deliveries, release
from .messages import Message, compose
from .rules import Gauge, Reading, advance, moments_covering

_SEND_SECONDS: Final = 30

Vet = Callable[[Database, AlertRule, str, Sequence[int]], bool]
"""Is given a subject's key and the comments that are about to fire a rule, if any. False puts the alert off."""


class Target:
    """One service. Its URL is a secret, so it goes by its scheme and its place in the settings."""

    def __init__(self, url: SecretStr, place: str) -> None:
        from apprise import Apprise

        self._apprise = Apprise()
        if not self._apprise.add([secret := url.get_secret_value()]):
            raise ThreadtoneError(
                f"Apprise cannot use {place}.\n"
                "Write an Apprise URL, such as slack://TOKEN_A/TOKEN_B/TOKEN_C, or jsons://HOST/PATH for a webhook."
            )
        self.key = sha256(secret.encode()).hexdigest()[:12]
        self.name = f"{place} ({secret.partition(':')[0]})"

    def send(self, message: Message, kind: str = "warning", attach: object = None) -> str | None:
        """None if it was sent, or else what went wrong."""
        with self._apprise.notify(
            message.body, message.title, kind, "text", attach=attach, timeout=_SEND_SECONDS, log_level=logging.WARNING
        ) as result:
            if result:
                return None
            reason = next((entry.message for entry in result.logs()), "No reply.")
            return f"Cannot send to {self.name}: {reason}"


@dataclass(frozen=True, slots=True)
class Outcome:
    """What one check made of one rule."""

    rule: str
    summary: str
    """Empty if the rule could not be read."""
    episode: Episode | None
    """The one that is going on."""
    fired: bool
    sent: int
    failures: list[str]


class Alerts:
    """Any number of processes may check one database: each episode goes once to each service.

    Only a process that dies between sending and noting it, or a service that takes a message and reports a failure,
    causes a repeat.
    """

    def __init__(self, settings: AlertSettings, vet: Vet | None = None) -> None:
        self._settings, self._vet = settings, vet
        self.targets = {rule.name: _targets(rule, settings) for rule in settings.alerts}

    def check(self, db: Database, now: datetime | None = None) -> list[Outcome]:
        """Read each rule at `now`, and at the earlier moments for which comments have arrived since its last check."""
        clock = (lambda: now) if now else partial(datetime.now, UTC)
        newest = newest_result(db) if self._settings.alerts else 0
        return [self._check(db, rule, clock, newest) for rule in self._settings.alerts]

    def check_and_log(self, db: Database) -> None:
        for outcome in self.check(db):
            if outcome.fired or outcome.sent:
                log("alert", rule=outcome.rule, fired=outcome.fired, sent=outcome.sent)
            for failure in outcome.failures:
                log("alert not sent", logging.WARNING, rule=outcome.rule, reason=failure)

    def message(self, db: Database, rule: AlertRule, episode: Episode) -> Message:
        with db.snapshot() as connection:
            return compose(connection, rule, episode)

    def _check(self, db: Database, rule: AlertRule, clock: Callable[[], datetime], newest: int) -> Outcome:
        now, key = clock(), _key(rule)
        try:
            readings, watch = _read(db, rule, now, newest)
        except NoSuchSearchError as error:
            return Outcome(rule.name, "", None, fired=False, sent=0, failures=[str(error)])
        summary, fired, episode = readings[now].summary, False, None
        if self._vet and rule.subject:
            subject, pks = _about_to_fire(db, rule, readings)
            if not self._vet(db, rule, subject, pks):
                readings, watch, summary = {}, None, f"{summary} The judge is reading these comments."
            elif pks:
                readings, watch = _read(db, rule, now, newest)
                summary = readings[now].summary
        for moment, reading in readings.items():
            episode, new = advance_episode(db, key, partial(advance, rule, reading, moment), self.targets[rule.name])
            if new:
                summary, fired = f"{moment:%Y-%m-%d %H:%M} UTC. " * (moment < now) + reading.summary, True
        if watch:
            save_watch(db, key, watch)
        attempts = list(self._deliver(db, rule, clock))
        failures = [failure for failure in attempts if failure]
        lasting = episode if episode and not episode.ended_at else None
        return Outcome(rule.name, summary, lasting, fired, len(attempts) - len(failures), failures)

    def _deliver(self, db: Database, rule: AlertRule, clock: Callable[[], datetime]) -> Iterator[str | None]:
        targets, messages = self.targets[rule.name], dict[int, Message]()
        for delivery in owed_deliveries(db, _key(rule), clock()):
            if delivery.target not in targets:
                continue
            if delivery.episode_pk not in messages:
                messages[delivery.episode_pk] = self.message(db, rule, delivery.episode)
            if claim(db, delivery, clock()):
                failure = targets[delivery.target].send(messages[delivery.episode_pk])
                release(db, delivery, None if failure else clock())
                yield failure


def _read(db: Database, rule: AlertRule, now: datetime, newest: int) -> tuple[dict[datetime, Reading], Watch | None]:
    with db.read() as connection:
        gauge = Gauge(connection, rule)
        written, watch = arrivals(connection, _key(rule), gauge.subject, now, newest)
        return {moment: gauge.read(moment) for moment in (*moments_covering(written, rule.window, now), now)}, watch


def _about_to_fire(db: Database, rule: AlertRule, readings: dict[datetime, Reading]) -> tuple[str, list[int]]:
    """The subject's key, and its newest comments in each window that would start an episode."""
    with db.read() as connection:
        subject, (_, last), pks = Authors(connection, rule), latest(connection, _key(rule)), []
        for moment, reading in readings.items():
            before, last = last, advance(rule, reading, moment, last)
            if last and last.started_at != (before and before.started_at):
                pks += subject.newest(moment - rule.window, moment)
    return subject.key, pks


def _key(rule: AlertRule) -> str:
    """A rule that is given another subject, search or measure starts afresh; one that is only tuned does not."""
    return f"{rule.name}\n{rule.watched}\n{rule.measure}"


def _targets(rule: AlertRule, settings: AlertSettings) -> dict[str, Target]:
    urls, owner = (rule.urls, f"the alert {rule.name}") if rule.urls else (settings.alert_urls, "alert_urls")
    targets = (Target(url, f"URL {number} of {owner}") for number, url in enumerate(urls, 1))
    return {target.key: target for target in targets}
