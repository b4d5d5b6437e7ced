"""The commands for subjects, themes and the dashboard."""

import typer

commands = typer.Typer()
