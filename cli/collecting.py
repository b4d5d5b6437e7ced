"""The commands that fetch comments from platforms, and forget them."""

import typer

commands = typer.Typer()
