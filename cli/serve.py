"""serve, and its tokens."""

import typer

commands = typer.Typer()
