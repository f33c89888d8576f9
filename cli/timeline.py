"""timeline and diff."""

import typer

commands = typer.Typer()
