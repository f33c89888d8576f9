"""mcp and hook."""

import typer

commands = typer.Typer()
