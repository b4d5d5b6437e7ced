"""How the threadtone DAGs run its command line, which has an environment of its own. This file holds no DAG."""

import json
import logging
import os
import shlex
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from tempfile import TemporaryFile
from typing import Any, Final, NamedTuple

from airflow.sdk import Connection, Variable
from airflow.sdk.exceptions import AirflowFailException, AirflowNotFoundException

# Each command works from what the database holds now: a missed run needs no catching up, and a retry does no harm.
DAG_OPTIONS: Final[dict[str, Any]] = {
    "catchup": False,
    "max_active_runs": 1,
    "tags": ["threadtone"],
    "default_args": {"owner": "threadtone", "retries": 2, "retry_delay": timedelta(minutes=5)},
}

# Airflow's keys and its other connections are none of the command's business, and its modules would shadow ours.
_WITHHELD: Final = ("AIRFLOW", "PYTHONPATH", "PYTHONHOME")

log = logging.getLogger("airflow.task")


class Finished(NamedTuple):
    code: int
    output: str
    errors: str


class CommandError(Exception):
    def __init__(self, finished: Finished) -> None:
        ended = f"was killed by signal {-finished.code}" if finished.code < 0 else f"exited with {finished.code}"
        super().__init__("\n".join([f"threadtone {ended}.", *finished.errors.splitlines()[-5:]]))


def threadtone(*arguments: str, connections: Sequence[str] = (), check: bool = True) -> Finished:
    """Run one command, with no shell. Secrets travel in its environment, since any user can read its arguments."""
    command = [Variable.get("threadtone_program", default="threadtone"), *arguments]
    folder = Variable.get("threadtone_folder", default=None)
    environment = {name: value for name, value in os.environ.items() if not name.lstrip("_").startswith(_WITHHELD)}
    for name in ("db", *connections):
        with suppress(AirflowNotFoundException):
            settings = _settings(name, Connection.get(f"threadtone_{name}"))
            environment |= {f"THREADTONE_{key.upper()}": value for key, value in settings.items() if value}
    if project := Variable.get("threadtone_project", default=None):
        environment["THREADTONE_PROJECT"] = project
    if not folder and not environment.get("THREADTONE_DB"):
        # The command would make a new SQLite file, wherever the worker happens to be.
        raise AirflowFailException(
            "No database is named. Add the connection threadtone_db, or set the Airflow variable threadtone_folder "
            "to the folder that has your threadtone.toml or threadtone.db."
        )
    log.info("Running %s", shlex.join(command))
    finished = _run(command, folder or None, environment | {"PYTHONIOENCODING": "utf-8"})
    if check and finished.code:
        raise CommandError(finished)
    return finished


def answer(*arguments: str, connections: Sequence[str] = ()) -> dict[str, Any]:
    """What a command prints with --json."""
    found: dict[str, Any] = json.loads(threadtone(*arguments, "--json", connections=connections).output)
    return found


def flags(**values: object) -> list[str]:
    """A flag for each value but None. The = keeps a value from being read as another flag."""
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items() if value is not None]


def _run(command: list[str], folder: str | None, environment: dict[str, str]) -> Finished:
    errors = []
    with TemporaryFile() as file:
        try:
            # It stays in the task's process group, all of which Airflow signals when someone stops the task.
            process = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.PIPE
            )
        except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
            raise AirflowFailException(
                f"Cannot start threadtone: {error}. The Airflow variable threadtone_program is the path of its "
                "executable, and threadtone_folder the folder in which it runs."
            ) from None
        with process:
            try:
                for line in process.stderr or ():
                    errors.append(line.decode(errors="replace").rstrip())
                    log.info("%s", errors[-1])
                process.wait()
            finally:
                # A timeout is raised in this process alone, and the retry would run beside the first try.
                process.kill()
        file.seek(0)
        output = file.read().decode(errors="replace")
    for text in output.splitlines():
        log.info("%s", text)
    return Finished(process.returncode, output, "\n".join(errors))


def _settings(name: str, connection: Connection) -> dict[str, str | None]:
    """The settings of threadtone that the connection `threadtone_NAME` gives."""
    login, password, host = connection.login, connection.password, connection.host
    address = f"{host}:{connection.port}" if host and connection.port else host
    match name:
        case "db":
            return {"db": _database_url(connection)}
        case "reddit":
            return {"reddit_client_id": login, "reddit_client_secret": password}
        case "bluesky":
            return {"bluesky_handle": login, "bluesky_app_password": password, "bluesky_login_url": host}
        case "youtube":
            return {"youtube_key": password}
        case "mastodon":
            url = f"https://{address}" if address and "://" not in address else address
            return {"mastodon_url": url, "mastodon_token": password}
        case "kafka":
            key = connection.extra_dejson.get("key_password")
            return {"kafka": address, "kafka_username": login, "kafka_password": password, "kafka_key_password": key}
        case "judge":
            return {"judge_url": host, "judge_model": login, "judge_key": password}
        case "alerts":
            return {"alert_urls": password}
        case "reports":
            return {"report_urls": password}
    raise ValueError(f"threadtone_{name} is not a connection that threadtone reads.")


def _database_url(connection: Connection) -> str:
    # Airflow's form has a SQLite file as the host, and a URI's path is read as the schema.
    if connection.conn_type == "sqlite" and (path := connection.host or connection.schema):
        return f"sqlite:///{path}"
    if connection.conn_type in ("postgres", "postgresql", "generic"):
        return f"postgresql://{connection.get_uri().partition('://')[2]}"
    raise AirflowFailException(
        f"The connection threadtone_db, of type {connection.conn_type}, names no database that threadtone can use. "
        "Give it the type postgres, or sqlite with the file's path as its host."
    )
