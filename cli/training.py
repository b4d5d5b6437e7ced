"""The commands that train and score models."""

import typer

commands = typer.Typer()
