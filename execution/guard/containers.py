"""The workspace's files under the names that they have inside a container."""

import re
from dataclasses import replace
from pathlib import Path

from toedac.execution.guard.calls import Launch
from toedac.execution.guard.interpreters import SCRIPT
from toedac.execution.guard.tree import Tree

ENGINES = ("docker", "docker-compose", "podman", "podman-compose", "nerdctl")
_ABSOLUTE = re.compile(r"(?<![\w.:/)}-])/[\w./-]+")


def outside(call: Launch, tree: Tree) -> Launch:
    """With the paths that its words have on this machine."""
    mounts = {}
    for mount in call.values("-v", "--volume", "--mount"):
        fields = dict(re.findall(r"(\w+)=([^,]*)", mount))
        source, target, *_ = (*mount.split(":"), "")
        source = fields.get("source", fields.get("src", source))
        target = fields.get("target", fields.get("dst", fields.get("destination", target)))
        mounts[Path(target)] = call.path(source)

    def local(found: re.Match[str]) -> str:
        path = Path(found[0])
        if tree.name(path):
            return found[0]
        if mount := next((place for place in (path, *path.parents) if place in mounts), None):
            return str(mounts[mount] / path.relative_to(mount))
        # An image or a Compose file may have put the project anywhere.
        tails = (call.folder / path.relative_to(place) for place in reversed(path.parents))
        return str(next(filter(tree.has, tails), path)) if SCRIPT.fullmatch(path.name) else found[0]

    call = call.running(*(_ABSOLUTE.sub(local, word) for word in call.words))
    folders = filter(tree.has_folder, map(call.path, call.values("-w", "--workdir")))
    return replace(call, folder=next(folders, call.folder))
