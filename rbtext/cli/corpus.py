"""The commands that read a corpus."""

import typer

commands = typer.Typer()
