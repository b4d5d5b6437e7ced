"""`threadtone dashboard`: serve the web pages."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from threading import Lock
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.analysis import Analysis, Passage
from .options import DbOption, DeviceOption, EncodersOption, ModelOption, open_database, settings_from
from .terminal import progress_bar, say

if TYPE_CHECKING:
    from ..core.settings import Settings
    from ..dashboard.site import Analyze, Site
    from ..pipeline.chores import Chores
    from ..storage.db.database import Database

commands = typer.Typer()


@commands.command()
def dashboard(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free port.")] = 8050,
    host: Annotated[str, typer.Option(help="Any but a loopback address needs a password.")] = "127.0.0.1",
    db: DbOption = None,
    model: ModelOption = None,
    device: DeviceOption = None,
    encoders: EncodersOption = None,
) -> None:
    """Serve the dashboard, and an HTTP route that analyses texts."""
    from ..dashboard.guard import Access
    from ..dashboard.server import address_of, listen, web_server
    from ..dashboard.site import Site
    from ..pipeline.assembly import step_from, themes_from
    from ..pipeline.supervisor import start

    settings = settings_from(db=db, model=model, device=device, encoders=encoders)
    password = settings.dashboard_password
    access = Access(host, password.get_secret_value() if password else None, settings.dashboard_hosts)
    with listen(host, port) as listener, open_database(settings) as database:
        with progress_bar() as bar:
            bar.add_task("Reading the database", total=None)
            site = Site(database, _analyzer(database, settings), settings)
        say(f"The dashboard of {database.name} is at {address_of(listener)} until you press Ctrl-C.")
        server, step = web_server(site, access), step_from(database, settings)
        chores = upkeep(site, themes_from(database, settings).catch_up)
        start([lambda: chores.run_until(lambda: server.should_exit, step)])
        with suppress(KeyboardInterrupt):
            server.run([listener])


def upkeep(site: "Site", find_themes: Callable[[], object]) -> "Chores":
    """Keep the facts fresh and give new opinions their themes. Pages work even if that fails."""
    from ..pipeline.chores import Chores
    from ..storage.counts.recount import finish_recount

    def keep_themes(_: object) -> None:
        find_themes()
        site.themes_fault = None

    def note_fault(chore: object, error: Exception) -> None:
        site.themes_fault = str(error) if chore is keep_themes else site.themes_fault

    chores = Chores(note_fault, rest_seconds=60)
    for chore in (lambda step: finish_recount(step.db), lambda _: site.facts.refresh(), keep_themes):
        chores.every(2, chore)
    return chores


def _analyzer(database: "Database", settings: "Settings") -> "Analyze":
    """It loads the model when a text first comes, follows promotions, and takes one request at a time."""
    from ..pipeline.assembly import step_from
    from ..pipeline.isolation import analyze_each
    from ..pipeline.rollout import Rollout

    step, rollout, turn = step_from(database, settings), Rollout(settings), Lock()

    def analyze(passages: Sequence[Passage]) -> list[Analysis | Exception]:
        with turn:
            rollout(step)
            return analyze_each(step.model, passages)

    return analyze
