"""The commands of the Kafka pipeline."""

import typer

commands = typer.Typer()
