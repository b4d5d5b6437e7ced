"""The commands that take results out: exports and alerts."""

import typer

commands = typer.Typer()
