"""The experience base: what Estimate, Decide and `recall` ask."""

from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

from toedac.domain.errors import BadInput, suggest
from toedac.domain.failures import Failure, Lookup
from toedac.domain.forecast import Forecast, LikelyFailure, SimilarTask
from toedac.domain.text import shorten
from toedac.domain.work import Actor
from toedac.experience.classify import Classifier
from toedac.experience.curation import Curation
from toedac.experience.embedder import Embedder
from toedac.experience.fingerprint import fingerprint, salient_lines
from toedac.experience.projection import ExperienceTables, search_text, text_key
from toedac.experience.queries import SQL
from toedac.experience.recall import Recall, group
from toedac.experience.reports import Row, Scrub
from toedac.experience.search import CLOSE, SIMILAR, Memory, Query, Search
from toedac.experience.strategies import Grouping, strategies
from toedac.experience.vectors import Vectors
from toedac.storage.follower import Follower
from toedac.storage.log import Log

_SIMILAR_TASKS = 5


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
        if self._other_goals_than(goal, task):
            self.vectors.of("target", search_text("target", goal))

    def forecast(self, goal: str, task: str) -> Forecast:
        """How other tasks with a goal like this went."""
        if not self._any("any_other_task", task):
            return Forecast(lookup="empty")
        scores, lookup = self._search.similar_goals(
            goal, self.vectors.in_use or self._other_goals_than(goal, task)
        )
        keys = [key for key, score in scores.items() if score >= SIMILAR]
        rows = self._database.rows(SQL["tasks_with_targets"], [keys, task])
        rows.sort(key=lambda row: -scores[row["target_key"]])
        similar = tuple(
            SimilarTask(
                task=row["task"],
                goal=shorten(row["target"]),
                similarity=round(scores[row["target_key"]], 3),
                status=row["status"],
                seconds=round(row["seconds"], 3),
            )
            for row in rows[:_SIMILAR_TASKS]
        )
        failures = self._database.rows(SQL["failures_of_tasks"], [[s.task for s in similar]])
        likely = tuple(map(LikelyFailure.model_validate, failures))
        return Forecast(lookup=lookup, similar=similar, failures=likely)

    def remember(self, failure: Failure, goal: str, task: str) -> tuple[list[Memory], Lookup]:
        """Records of similar failures, the latest first. Those not `trusted` are only hints."""
        if not self._any("any_other_handling", ""):
            return [], "empty"
        query = Query(goal, failure.error, failure.fingerprint, failure.failure_class)
        memories, lookup = self._search.memories(query, self.vectors.in_use)
        # Loading a model is worth it only if fingerprints give no answer and others might.
        known = any(m.similarity >= CLOSE and m.helped and m.trusted for m in memories)
        if lookup == "words" and not known and self._any("any_other_handling", task):
            memories, lookup = self._search.memories(query)
        return [m for m in self._unretracted(memories, query) if m.similarity >= SIMILAR], lookup

    def recall(
        self,
        target: str = "",
        error: str = "",
        failure_class: str | None = None,
        limit: int = 5,
        min_score: float | None = None,
    ) -> Recall:
        if not self._any("any_other_handling", ""):
            return Recall(matches=(), lookup="empty")
        query = Query(
            target=target.strip(),
            error=error.strip(),
            fingerprint=fingerprint(error) if salient_lines(error) else None,
            failure_class=self.classifier.classify(error),
            only_class=failure_class,
        )
        memories, lookup = self._search.memories(query)
        memories = self._unretracted(memories, query)
        least = SIMILAR if min_score is None else min_score
        return Recall(matches=group(memories, limit, least), lookup=lookup)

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

    def _unretracted(self, memories: list[Memory], query: Query) -> list[Memory]:
        """A fix that was retracted for this failure must not return by way of a similar one."""
        retracted = self.curation.retracted_fixes(query.fingerprint)
        return [m for m in memories if not m.fix or m.fix.command not in retracted]

    def _other_goals_than(self, goal: str, task: str) -> bool:
        """Whether loading the model is worth it. The children of its own thread are no reason."""
        return self._any("any_other_goal", text_key("target", search_text("target", goal)), task)

    def _any(self, query: str, *other_than: str) -> bool:
        self.follower.catch_up()
        return bool(self._database.rows(SQL[query], other_than))
