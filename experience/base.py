"""The experience base: what Estimate, Decide and `recall` ask."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

from toedac.domain.errors import BadInput, suggest
from toedac.domain.failures import Failure, Lookup
from toedac.domain.forecast import Forecast
from toedac.domain.work import Actor
from toedac.experience.curation import Curation
from toedac.experience.diagnosis.classify import UNKNOWN, Classifier
from toedac.experience.diagnosis.fingerprint import fingerprint, salient_lines
from toedac.experience.embedder import Embedder
from toedac.experience.fixes.ranking import closeness
from toedac.experience.forecast import forecast
from toedac.experience.projection import ExperienceTables
from toedac.experience.queries import SQL
from toedac.experience.recall import Recall, group
from toedac.experience.reports import Row, Scrub
from toedac.experience.search.memories import DEPTH, MOST, Memory, Query, Search
from toedac.experience.search.similarity import CLOSE, SIMILAR
from toedac.experience.search.terms import goal_text
from toedac.experience.search.vectors import Vectors
from toedac.experience.strategies import Grouping, strategies
from toedac.storage.follower import Follower
from toedac.storage.log import Log


class Experience:
    def __init__(
        self,
        log: Log,
        embedder: Embedder,
        classifier: Classifier,
        notice: Callable[[str], None],
        scrub: Scrub,
    ) -> None:
        self._database = log.database
        self._has_records = False
        self.classifier = classifier
        self.follower = Follower(log, ExperienceTables())
        self.vectors = Vectors(log.database, embedder, notice)
        self._search = Search(log.database, self.vectors)
        self.curation = Curation(log, self.follower, classifier, scrub)

    def store(self, rows: Iterable[Row], actor: Actor, origin: str = "") -> list[str]:
        """Keep the rows as `reported` records, all or none, and return the id of each."""
        return self.curation.store(rows, actor, origin).ids

    def warm_up(self, goal: str, task: str) -> None:
        """Load the model now if `forecast` will need it."""
        if (text := goal_text(goal)) and self._other_goals_than(goal, task):
            self.vectors.of([text])

    def forecast(self, goal: str, task: str) -> Forecast:
        """How other tasks with a goal like this went."""
        if not self._any("any_other_task", task):
            return Forecast(lookup="empty")
        scores, lookup = self._search.similar_goals(
            goal, self.vectors.in_use or self._other_goals_than(goal, task)
        )
        return forecast(self._database, scores, task, lookup)

    def remember(self, failure: Failure, goal: str, task: str) -> tuple[list[Memory], Lookup]:
        """Records of similar failures, the latest first; then, with a similarity of 0, those of
        other failures in the class. Those not `trusted` are only hints."""
        if self._is_empty():
            return [], "empty"
        query = Query(
            goal, failure.error, failure.fingerprint, failure.failure_class, thorough=True
        )
        memories, lookup = self._for_deciding(query, self.vectors.in_use)
        # Loading a model is worth it only if fingerprints give no answer and others might.
        known = any(m.similarity >= CLOSE and m.helped and m.trusted for m in memories)
        if lookup == "words" and not known and self._any("any_other_handling", task):
            memories, lookup = self._for_deciding(query, use_model=True)
        if failure.failure_class != UNKNOWN:
            near = {memory.id for memory in memories}
            memories += [m for m in self._search.of_class(query, [True], 0) if m.id not in near]
        return memories, lookup

    def recall(
        self,
        target: str = "",
        error: str = "",
        failure_class: str | None = None,
        limit: int = 5,
        min_score: float | None = None,
    ) -> Recall:
        least = SIMILAR if min_score is None else min_score
        query = Query(
            target=target.strip(),
            error=error.strip(),
            fingerprint=fingerprint(error) if salient_lines(error) else None,
            failure_class=self.classifier.classify(error),
            only_class=failure_class,
            least=least,
            depth=max(DEPTH, min(2 * limit, MOST)),
        )
        if self._is_empty():
            return Recall(matches=(), lookup="empty")
        memories, lookup, weights = self._search.memories(query)
        matches = group(memories, limit, min_score or 0, weights)
        return Recall(matches=matches, lookup=lookup)

    def similar_threads(self, goal: str) -> tuple[list[tuple[float, str]], Lookup]:
        """Threads with the similarity of their nearest goal, the nearest and latest first."""
        self.follower.catch_up()
        if not self._database.rows(SQL["any_task"]):
            return [], "empty"
        scores, lookup = self._search.similar_goals(goal, use_model=True)
        rows = self._database.rows(SQL["threads_with_targets"], [list(scores)])
        found = [(round(scores[row["target_key"]], 3), row["thread"]) for row in rows]
        return sorted(found, key=lambda pair: -pair[0]), lookup

    def strategies(
        self,
        by: Grouping | None = None,
        failure_class: str | None = None,
        project: str | None = None,
        since: datetime | None = None,
    ) -> list[dict[str, Any]]:
        self.follower.catch_up()
        return strategies(self._database, by, failure_class, project, since)

    def require_class(self, name: str) -> str:
        """A class that the rules know, or that stored failures have from earlier rules."""
        self.follower.catch_up()
        stored = [row["failure_class"] for row in self._database.rows(SQL["classes"])]
        known = list(dict.fromkeys((*self.classifier.classes, *stored)))
        if name not in known:
            raise BadInput(f'"{name}" is not a failure class{suggest(name, known)}')
        return name

    def _for_deciding(self, query: Query, use_model: bool) -> tuple[list[Memory], Lookup]:
        memories, lookup, _ = self._search.memories(query, use_model)
        return [replace(memory, similarity=closeness(memory)) for memory in memories], lookup

    def _other_goals_than(self, goal: str, task: str) -> bool:
        """Whether loading the model is worth it. The children of its own thread are no reason."""
        text = goal_text(goal)
        return self._any("any_other_goal", text.key if text else 0, task)

    def _is_empty(self) -> bool:
        self.follower.catch_up()
        self._has_records = self._has_records or self._any("any_other_handling", "")
        return not self._has_records

    def _any(self, query: str, *other_than: object) -> bool:
        self.follower.catch_up()
        return bool(self._database.rows(SQL[query], other_than))
