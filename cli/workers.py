"""submit and worker."""

import typer

commands = typer.Typer()
