"""The experience base: what Estimate, Decide and `recall` ask."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING

from toedac.domain.errors import BadInput, suggest
from toedac.domain.failures import Candidate, Failure, Lookup
from toedac.domain.forecast import Forecast
from toedac.domain.permissions import FixPermission
from toedac.domain.state import TaskState
from toedac.domain.text import unpack_path
from toedac.experience.diagnosis import analyse, diagnose
from toedac.experience.diagnosis.classify import UNKNOWN, Classifier
from toedac.experience.diagnosis.salient import salient_lines
from toedac.experience.embedder import Embedder
from toedac.experience.fixes.permitted import given_for
from toedac.experience.fixes.ranking import Tier, rank
from toedac.experience.fixes.record import closeness
from toedac.experience.fixes.sources import Rendered, Situation
from toedac.experience.forecast import forecast
from toedac.experience.projection import ExperienceTables
from toedac.experience.queries import SQL
from toedac.experience.recall import Question, Recall, answer
from toedac.experience.remedies.catalogue import Catalogue
from toedac.experience.reports import Scrub
from toedac.experience.search.memories import DEPTH, MOST, Memory, Query, Search
from toedac.experience.search.similarity import CLOSE, SIMILAR
from toedac.experience.search.terms import goal_text
from toedac.experience.search.vectors import Vectors
from toedac.experience.trials.results import TrialResult, results_on
from toedac.storage.database import Database
from toedac.storage.follower import Follower
from toedac.storage.log import Log

if TYPE_CHECKING:  # A task in which nothing fails needs none of these.
    from toedac.experience.curation import Curation
    from toedac.experience.generalising import Generalising, RemedyRecord


class Experience:
    def __init__(
        self,
        log: Log,
        embedder: Embedder,
        classifier: Classifier,
        catalogue: Catalogue,
        notice: Callable[[str], None],
        scrub: Scrub,
    ) -> None:
        self._database, self._blobs = log.database, log.blobs
        self._has_records = False
        self.classifier = classifier
        self.follower = Follower(log, ExperienceTables())
        self.vectors = Vectors(log.database, embedder, notice)
        self._search = Search(log.database, self.vectors)
        self._log, self._catalogue, self._scrub = log, catalogue, scrub

    @cached_property
    def curation(self) -> "Curation":
        from toedac.experience.curation import Curation

        return Curation(self._log, self.follower, self.classifier, self._scrub)

    @cached_property
    def _rules(self) -> "Generalising":
        from toedac.experience.generalising import Generalising

        return Generalising(self._database, self._search, self._catalogue)

    def tables(self) -> Database:
        """The database, once experience has caught up with the log."""
        self.follower.catch_up()
        return self._database

    def warm_up(self, goal: str, task: str) -> None:
        """Load the model now if `forecast` will need it."""
        if (text := goal_text(goal)) and self._other_goals_than(goal, task):
            self.vectors.of([text])

    def forecast(self, goal: str, task: str, permissions: Sequence[FixPermission] = ()) -> Forecast:
        """How other tasks with a goal like this went."""
        if not self._any("any_other_task", task):
            return Forecast(lookup="empty")
        scores, lookup = self._search.similar_goals(
            goal, self.vectors.in_use or self._other_goals_than(goal, task)
        )
        best = partial(self._best_fix, goal, permissions)
        return forecast(self._database, scores, task, lookup, best)

    def remember(
        self, failure: Failure, state: TaskState, output: str = ""
    ) -> tuple[Situation, Lookup]:
        """A task's failure, with the records that are like it and what rules make of it."""
        fingerprint = analyse(failure.error, failure.command).fingerprint
        query = Query(state.spec.target.goal, failure.error, fingerprint, failure.failure_class)
        found, lookup, _ = self._look_up(failure, query, self.vectors.in_use)
        # Loading a model is worth it only if fingerprints give no answer and others might.
        known = any(m.helped and m.trusted and closeness(m) >= CLOSE for m in found.similar)
        if lookup == "words" and not known and self._any("any_other_handling", state.id):
            found, lookup, _ = self._look_up(failure, query, use_model=True)
        found = replace(
            found,
            workspace=unpack_path(state.workspace),
            project=state.project,
            output=output or failure.error,
        )
        found = self._with_permissions(found, state.permissions)
        return self._with_rules(found, state.spec.recovery.remedies), lookup

    def recall(self, asked: Question, permissions: Sequence[FixPermission] = ()) -> Recall:
        error, least = asked.error.strip(), asked.min_score
        failure = diagnose(self.classifier, error, asked.command.strip(), datetime.now(UTC))
        telling = salient_lines(error) or (error and failure.command)
        query = Query(
            target=asked.target.strip(),
            error=error,
            fingerprint=failure.fingerprint if telling else None,
            failure_class=failure.failure_class,
            only_class=asked.failure_class,
            least=SIMILAR if least is None else least,
            depth=max(DEPTH, min(2 * asked.limit, MOST)),
        )
        found, lookup, weights = self._look_up(failure, query, use_model=True)
        found = replace(found, searched=True, workspace=asked.workspace, output=error)
        if error and asked.failure_class in (None, failure.failure_class):
            found = self._with_rules(self._with_permissions(found, permissions), remedies=True)
        return answer(found, asked, lookup, weights, self._blobs.get_or_note)

    def remedies_for(self, failure: Failure, workspace: str) -> list[Rendered]:
        found = self._rules.remedies(failure, workspace, failure.error)
        return self._rules.without_retracted(found, failure)

    def remedies(self) -> list["RemedyRecord"]:
        from toedac.experience.generalising import remedy_records

        return remedy_records(self.tables(), self._catalogue)

    def nearest_thread(self, goal: str) -> tuple[float, str] | None:
        """With the similarity of its nearest goal. Of equals, the latest."""
        if not self._any("any_task"):
            return None
        scores, _ = self._search.similar_goals(goal, use_model=True)
        rows = self._database.rows(SQL["threads_with_targets"], [list(scores)])
        found = ((round(scores[row["target_key"]], 3), row["thread"]) for row in rows)
        return max(found, key=lambda pair: pair[0], default=None)

    def require_class(self, name: str) -> str:
        """A class that the rules know, or that stored failures have from earlier rules."""
        stored = [row["failure_class"] for row in self.tables().rows(SQL["classes"])]
        known = list(dict.fromkeys((*self.classifier.classes, *stored)))
        if name not in known:
            raise BadInput(f'"{name}" is not a failure class{suggest(name, known)}')
        return name

    def _look_up(
        self, failure: Failure, query: Query, use_model: bool
    ) -> tuple[Situation, Lookup, dict[int, float]]:
        self.follower.catch_up()
        self._has_records = self._has_records or self._any("any_other_handling", "")
        if not self._has_records:
            return Situation(failure, trials=self._trials(query, ())), "empty", {}
        similar, lookup, weights = self._search.memories(query, use_model)
        known, near = failure.failure_class != UNKNOWN, {memory.id for memory in similar}
        in_class = self._search.of_class(query, [True], 0) if known else []
        others = [memory for memory in in_class if memory.id not in near]
        trials = self._trials(query, similar)
        return Situation(failure, similar, others, trials=trials), lookup, weights

    def _trials(self, query: Query, similar: Sequence[Memory]) -> list[TrialResult]:
        if not query.fingerprint:
            return []
        close = [m.id for m in similar if m.trusted and closeness(m) >= CLOSE]
        return results_on(self._database, query.fingerprint, query.failure_class or "", close)

    def _with_rules(self, found: Situation, remedies: bool) -> Situation:
        failure, rendered = found.failure, []
        if remedies and found.workspace:
            rendered += self._rules.remedies(failure, found.workspace, found.output)
        if self._has_records:
            rendered += self._rules.templates(failure, found.workspace)
        return replace(found, rendered=self._rules.without_retracted(rendered, failure))

    def _with_permissions(
        self, found: Situation, permissions: Sequence[FixPermission]
    ) -> Situation:
        if not permissions:
            return found
        failure, found = found.failure, replace(found, permissions=permissions)
        given = given_for(found, analyse(failure.error, failure.command).fingerprint)
        return replace(found, vouched=self._rules.without_retracted(given, failure))

    def _best_fix(
        self, goal: str, permissions: Sequence[FixPermission], error: str, command: str, named: str
    ) -> Candidate | None:
        """A forecast is not worth loading the model for."""
        failure = diagnose(self.classifier, error, command, datetime.now(UTC), named)
        query = Query(goal, error, failure.fingerprint, named)
        found = replace(self._look_up(failure, query, self.vectors.in_use)[0], searched=True)
        ranked = rank(self._with_permissions(found, permissions))
        return next(
            (r.candidate for r in ranked if r.candidate.fix and r.tier <= Tier.SIMILAR), None
        )

    def _other_goals_than(self, goal: str, task: str) -> bool:
        """Whether loading the model is worth it. The children of its own thread are no reason."""
        text = goal_text(goal)
        return self._any("any_other_goal", text.key if text else 0, task)

    def _any(self, query: str, *other_than: object) -> bool:
        return bool(self.tables().rows(SQL[query], other_than))
