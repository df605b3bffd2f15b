"""The commands for word vectors."""

import typer

commands = typer.Typer()
