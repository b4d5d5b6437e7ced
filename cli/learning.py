"""The commands of the learning loop."""

import typer

commands = typer.Typer()
