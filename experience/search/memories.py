"""The records of failures like a given one."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from toedac.domain.failures import FailurePhase, Lookup, Outcome, Remedy, Strategy
from toedac.experience.diagnosis.classify import UNKNOWN
from toedac.experience.diagnosis.fingerprint import particulars
from toedac.experience.fixes.words import paths_into
from toedac.experience.search import similarity, terms
from toedac.experience.search.neighbours import Neighbours, neighbours
from toedac.experience.search.queries import SQL, spelt
from toedac.experience.search.similarity import Likeness
from toedac.experience.search.vectors import Vectors
from toedac.storage.database import Database

DEPTH = 16
# Of trusted records and of hints, each; and as many again with the query's fingerprint.
MOST = 100
_SCANNED = 1000
_KEYS = {True: "case_id", False: "target_key"}


@dataclass(frozen=True)
class Query:
    target: str = ""
    error: str = ""
    fingerprint: str | None = None
    failure_class: str | None = None
    """A hint for ranking, not a filter: classes can be wrong."""
    only_class: str | None = None
    least: float = similarity.SIMILAR
    depth: int = DEPTH

    @property
    def by_error(self) -> bool:
        return bool(self.error or self.fingerprint)


@dataclass(slots=True)
class Memory:
    """A finished handling, and how like the query its failure was."""

    similarity: float
    likeness: Likeness
    same_fingerprint: bool
    look_alike: bool
    """Whether its class differs, or it and the query each name something that the other lacks."""
    fix: Remedy | None
    id: str
    task: str
    version: int
    position: int
    at: datetime
    project: str
    source: str
    trusted: bool
    """Verified by the engine, or vouched for by the owner. Any other record is only a hint."""
    target: str
    command: str
    headline: str
    failure_class: str
    strategy: Strategy
    outcome: Outcome
    helped: bool
    """Whether the step passed, at once or after further fixes."""
    cleared: bool
    """Whether this error went away."""
    seconds: float | None
    workspace: str | None = None
    phase: FailurePhase = "act-fail"
    remedy: str | None = None
    """The id of the remedy that gave its fix."""
    rendered: bool = False
    """Whether a template gave its fix, and no person had a say."""
    redone: bool = False
    """Whether a later fix of its sequence was about the same thing."""
    summary: str | None = None
    """Only an agent's work has one. Its `command` is then the check that proved it."""
    patch: str | None = None
    """The digest of that work's diff."""
    failure_version: int | None = None
    at_home: tuple[str, ...] = ()
    """The full paths in its fix that lead into its workspace."""


Tries = dict[str, list[Memory]]


class SearchResult(NamedTuple):
    memories: list[Memory]
    """The most recent first."""
    lookup: Lookup
    weights: dict[int, float]


class Search:
    def __init__(self, database: Database, vectors: Vectors) -> None:
        self._database, self._vectors = database, vectors

    def memories(self, query: Query, use_model: bool = True) -> SearchResult:
        if not (query.by_error or query.target):
            return SearchResult(self.of_class(query, [True, False], 1.0), "words", {})
        near = self._near(query, use_model)
        measure = similarity.of_failures if query.by_error else similarity.of_goals
        scores = {key: measure(likeness) for key, likeness in near.likeness.items()}
        keys = [key for key in scores if scores[key] >= query.least]
        wanted = {
            "keys": sorted(keys, key=lambda key: (-scores[key], key)),
            "fingerprint": query.fingerprint,
            "class": query.only_class,
        }
        rows = self._database.rows(spelt("records", key=_KEYS[query.by_error], most=MOST), wanted)
        names, nothing = set(particulars(query.error)), Likeness()
        memories = [
            _memory(
                row,
                query,
                names,
                scores.get(row["key"], 0.0),
                near.likeness.get(row["key"], nothing),
            )
            for row in {row["id"]: row for row in rows}.values()
        ]
        memories.sort(key=lambda memory: -memory.position)
        return SearchResult(memories, "vectors" if near.embedded else "words", near.weights)

    def of_class(self, query: Query, trusted: list[bool], score: float) -> list[Memory]:
        """The latest records of the query's class, all with that score."""
        wanted = {"class": query.only_class or query.failure_class, "trusted": trusted}
        rows = self._database.rows(spelt("records_of_class"), wanted | {"most": MOST})
        return [_memory(row, Query(), set(), score, Likeness()) for row in rows]

    def of_rules(self, key: Literal["template", "remedy"], ids: list[str]) -> Tries:
        """The latest trusted tries of each, whatever they were on. All count alike."""
        found: Tries = {name: [] for name in ids}
        query = spelt("records_of_rules", key=key, most=MOST)
        for row in self._database.rows(query, [list(found)]) if ids else ():
            found[row["key"]].append(_memory(row, Query(), set(), similarity.CLOSE, Likeness()))
        return found

    def similar_goals(self, goal: str, use_model: bool) -> tuple[dict[int, float], Lookup]:
        """The similarity of stored goals, by their key."""
        query, vectors = terms.goal(goal), self._vectors if use_model else None
        tasks = [row["key"] for row in self._database.rows(SQL["goals_of_tasks"], [_SCANNED])]
        own = [query.target.key] if query.target else []
        near = neighbours(self._database, vectors, query, 2 * DEPTH, [*own, *tasks])
        scores = {key: similarity.of_goals(likeness) for key, likeness in near.likeness.items()}
        return scores, "vectors" if near.embedded else "words"

    def _near(self, query: Query, use_model: bool) -> Neighbours:
        by_error = query.by_error
        document = terms.case(query.target, query.error) if by_error else terms.goal(query.target)
        if by_error and document.error is None:  # A silent failure has only its fingerprint.
            return Neighbours({}, {}, False)
        # The indexes know no class, and find goals that have no records too.
        wide = bool(query.only_class) or query.depth > DEPTH or not by_error
        # The latest trusted records are always compared, whatever hints are nearer.
        latest = spelt("latest_of_class" if query.only_class else "latest", key=_KEYS[by_error])
        wanted = {"class": query.only_class, "trusted": [True, *[False] * wide], "most": _SCANNED}
        also = [row["key"] for row in self._database.rows(latest, wanted)]
        failure = (query.target, query.error, query.fingerprint)
        vectors = self._vectors if use_model else None
        return neighbours(self._database, vectors, document, query.depth, also, failure)


@lru_cache(maxsize=4096)
def _remedy(kind: Any, command: str) -> Remedy:
    return Remedy(kind=kind, command=command)


def _memory(
    row: dict[str, Any], query: Query, names: set[str], score: float, likeness: Likeness
) -> Memory:
    same = row.pop("fingerprint") == query.fingerprint
    theirs, classes = set(row.pop("particulars")), {row["failure_class"], query.failure_class}
    other_class = len(classes) == 2 and classes.isdisjoint((UNKNOWN, None))
    kind, command, _ = row.pop("fix_kind"), row.pop("fix"), row.pop("key")
    return Memory(
        round(similarity.with_equal_fingerprint(score) if same else score, 3),
        likeness,
        same,
        (other_class and not same) or bool(names - theirs and theirs - names),
        _remedy(kind, command) if command else None,
        at_home=paths_into(command, row["workspace"]) if command and row["workspace"] else (),
        **row,
    )
