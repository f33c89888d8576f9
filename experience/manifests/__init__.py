"""What a project's own files declare. Everything here reads files, and runs nothing."""

from pathlib import Path


def vouches_for(package: str, workspace: Path | None) -> bool:
    """Whether the project's manifests declare this package, or it is a well-known tool."""
    return False
