"""The CPU time of masking text that is made of near misses and hits, for every shape of secret."""

import time

from toedac.execution.processes.spool import Captured
from toedac.execution.secrets.vault import Vault

OPENINGS = (
    *("ghp_", "github_pat_", "glpat-", "hf_", "sk-", "sk_live_", "rk_test_", "AKIA", "AIza"),
    *("xoxb-", "npm_", "pypi-AgE", "toedac_", "eyJ", "eyJaaaaaaaa.", "Bearer ", "://", "://a:"),
    *("-----BEGIN ", "-----BEGIN PRIVATE KEY-----", "[masked:", "password=", "MadeUp", "\x1b]"),
)
FILLERS = ("", "-", "banka-", "A", " ", "a" * 300)
ENVIRONMENT = {f"KEY{n}_TOKEN": f"MadeUp{n}Value" for n in range(20)} | {"PGPASSWORD": "postgres"}


def seconds(text: str) -> float:
    content, vault = text.encode(), Vault((), ENVIRONMENT)
    began = time.process_time()
    vault.text(vault.mask_output(Captured(content, size=len(content))))
    return time.process_time() - began


def worst(opening: str, size: int) -> float:
    repeated = ((opening + filler) * (size // len(opening + filler)) for filler in FILLERS)
    return max(map(seconds, (*repeated, opening + "a" * size, opening + "A" * size)))


if __name__ == "__main__":
    sizes = (62_500, 250_000, 1_000_000)
    print(f"{'bytes':32}", *(f"{size:9,}" for size in sizes))
    for each in OPENINGS:
        print(f"{each!r:32}", *(f"{worst(each, size):9.3f}" for size in sizes), flush=True)
