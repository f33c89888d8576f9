from functools import lru_cache

from toedac.storage.queries import load_queries

SQL = load_queries("toedac.experience.search")
_MEMORY = """id, task, version, position, at, project, source, trusted, target, command,
    cause AS headline, failure_class, fingerprint, particulars, strategy, fix_kind, fix, outcome,
    helped, cleared, seconds, workspace, phase, remedy, rendered, redone, summary, patch,
    failure AS failure_version"""


@lru_cache(256)
def spelt(name: str, **parts: str | int) -> bytes:
    """A query with the program's own {parts} written into it.

    With a limit as a parameter it would be planned anew each time, and a partial index would not
    be used.
    """
    return SQL[name].decode().format(columns=_MEMORY, **parts).encode()
