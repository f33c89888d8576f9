"""What programs print when a sandbox refuses them the network, or a folder to write in."""

import re
from typing import Literal

_NETWORK = re.compile(
    r"(?i)network is unreachable|temporary failure (?:in name resolution|resolving)|EAI_AGAIN"
    r"|ENETUNREACH|could not resolve (?:host|proxy)|dns error|(?:connect to|connection to) proxy"
)
_FILES = re.compile(r"(?i)read-only file system|\bEROFS\b")


def wall_in(output: str) -> Literal["network", "files"] | None:
    return "network" if _NETWORK.search(output) else "files" if _FILES.search(output) else None
