"""`threadtone dashboard`: serve the web pages."""

import gc
from contextlib import closing, suppress
from functools import partial
from typing import Annotated, Final

import typer

from .options import DbOption, DeviceOption, EncodersOption, ModelOption, open_database, settings_from
from .terminal import say

_UPKEEP_SECONDS: Final = 2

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
    from ..learning.material import label_status
    from ..pipeline.assembly import step_from
    from ..pipeline.backlog import recount_queued
    from ..pipeline.chores import Chores
    from ..pipeline.shared_model import SharedModel
    from ..pipeline.supervisor import start
    from ..pipeline.uploads import Uploads

    settings = settings_from(db=db, model=model, device=device, encoders=encoders)
    password = settings.dashboard_password
    access = Access(host, password.get_secret_value() if password else None, settings.dashboard_hosts)
    with listen(host, port) as listener, open_database(settings) as database:
        step = step_from(database, settings)
        model_in_use = SharedModel(step, settings)
        uploads = Uploads(step, model_in_use, settings)
        site = Site(
            database,
            model_in_use.analyze,
            settings,
            importer=uploads if settings.dashboard_upload_mb else None,
            live_version=model_in_use.version,
            label_status=partial(label_status, database, settings.retrain_min_new),
        )
        say(f"The dashboard of {database.name} is at {address_of(listener)} until you press Ctrl-C.")
        server, chores = web_server(site, access), Chores(rest_seconds=60)
        chores.in_slices(_UPKEEP_SECONDS, recount_queued)
        chores.in_slices(_UPKEEP_SECONDS, model_in_use.analyze_dependants)
        # A full collection would otherwise walk every module's objects in the middle of some page.
        gc.freeze()
        start([lambda: chores.run_until(lambda: server.should_exit, step)])
        with suppress(KeyboardInterrupt), closing(uploads):
            server.run([listener])
