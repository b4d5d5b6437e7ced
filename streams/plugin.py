"""Attaching the analysis to a Faust app of the user's own."""

from typing import Any

import faust
from faust.transport.drivers.aiokafka import credentials_to_aiokafka_auth, server_list

from ..core.settings import Settings, load_settings
from .agent import Agent
from .assembly import make_worker
from .broker import Broker, broker_from
from .decoding import Decode, ToComment, message_reader
from .worker import Worker


def attach(
    app: faust.App,
    topic: str | faust.TopicT,
    to_comment: ToComment | None = None,
    *,
    decode: Decode | None = None,
    **settings: Any,
) -> Worker:
    """Analyse the comments of `topic` while `app` runs. Nothing is connected or loaded before that.

    `decode` turns a message's bytes into a record, as JSON by default. `to_comment` turns that into a `Comment`, or
    into None to pass over it. If either raises, the message becomes a dead letter. `settings`, such as `db=`, outrank
    the variables and threadtone.toml. The group and the start offset are the app's.
    """
    chosen = load_settings(**settings)
    worker = make_worker(chosen, _broker(app, chosen), message_reader(chosen, to_comment, decode))
    Agent(app, [topic] if isinstance(topic, str) else list(topic.topics), worker)
    if chosen.worker_port is not None:

        async def serve() -> None:
            worker.monitor.serve(chosen.worker_host, chosen.worker_port)

        app.task(serve)
    return worker


def _broker(app: faust.App, settings: Settings) -> Broker:
    """The app's broker, with the app's credentials unless the settings have their own."""
    servers = ",".join(server_list(app.conf.broker, 9092))
    ours = broker_from(settings.model_copy(update={"kafka": servers}))
    if ours.security["security_protocol"] != "PLAINTEXT":
        return ours
    return Broker(servers, credentials_to_aiokafka_auth(app.conf.broker_credentials, app.conf.ssl_context), settings)
