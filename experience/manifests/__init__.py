"""What a project's own files declare. Everything here reads files, and runs nothing."""

from pathlib import Path
from typing import Literal

Ecosystem = Literal["python", "npm"]


def vouches_for(ecosystem: Ecosystem, package: str, workspace: Path | None) -> bool:
    """Whether the project takes this package from that registry, or it is a well-known tool."""
    # Imported here, since most commands never ask.
    from packaging.utils import canonicalize_name

    from toedac.experience.manifests.known import known
    from toedac.experience.manifests.node import NodeProject
    from toedac.experience.manifests.python import PythonProject

    name = canonicalize_name(package) if ecosystem == "python" else package
    if workspace is None:
        return name in known(ecosystem)
    if ecosystem == "python":
        python = PythonProject(workspace)
        declared, private = python.names, python.private
    else:
        node = NodeProject(workspace, workspace)
        declared, private = set(node.declared), node.private
    return name not in private and (name in declared or name in known(ecosystem))
