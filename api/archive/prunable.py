"""Which blobs only old, finished tasks use."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from toedac.domain.errors import Unreadable
from toedac.execution.patterns import Patterns
from toedac.execution.secrets.shapes import SECRET_FILES
from toedac.storage.blobs import Blobs
from toedac.storage.log import Log
from toedac.storage.space.census import Census, CountedTask
from toedac.storage.space.erasing import Weight, weights
from toedac.storage.trees import nodes

BULKY = 4096
"""Evidence of up to so many bytes stays."""


class _Reach:
    """The blobs below some manifests' roots."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs, self._secret_names = blobs, Patterns(SECRET_FILES)
        self.found: dict[str, str] = {}
        """With the task that led to each. A part comes after all that is below it."""
        self.walked: dict[str, tuple[str, ...]] = {}
        """With the parts, from there down, that lead to a file in which a secret was found."""
        self._met_gap = False

    def mind_gaps(self) -> None:
        """A writer may fill one, so the next root that leads there must be walked again."""
        if self._met_gap:
            self.walked, self._met_gap = {}, False

    def add(self, key: str, task: str) -> tuple[str, ...]:
        if key not in self.walked:
            try:
                _, node = next(nodes(self._blobs.get, key, set()))
            except Unreadable:
                self.walked[key], self._met_gap = (), True
                return ()
            below = [each for part in node.parts for each in self.add(part, task)]
            for blob in (*node.contents.values(), key):
                self.found.setdefault(blob, task)
            secret = (path for path, why in node.left_out.items() if why == "secret")
            telling = below or not all(map(self._secret_names.match, secret))
            self.walked[key] = (key, *below) if telling else ()
        return self.walked[key]


class Prunable:
    def __init__(self, log: Log, before: datetime) -> None:
        """A task stands or falls with its family."""
        self._log, self._census, self._claim = log, Census(log), 0
        self._reach, self._kept = _Reach(log.blobs), set[str]()
        self.spent_claims: list[int] = []
        self._census.read_on()
        families = self._census.families
        aged = {root for root, tasks in families.items() if all(t.at < before for t in tasks)}
        old = {root for root in aged if self._census.tasks[root].ended}
        self.unfinished = len(aged - old)
        self._keep(families.keys() - old)
        self.keep_up()
        self._old = [task for root, tasks in families.items() if root in old for task in tasks]
        self._blame: dict[str, str] = {}
        self.evidence: set[str] = set()
        self.blobs = self._gather()
        """In an order of erasing that never leaves a blob which no manifest leads to."""

    def keep_up(self, settled: bool = False) -> None:
        """Take in what has come into use. ``settled`` says that no claim is on its way."""
        claims = self._log.blobs.claims.after(self._claim)
        self._keep(self._census.read_on())
        for claim in claims:
            task = self._census.tasks.get(claim.task)
            if claim.lapsed or (claim.checkpoint and task and self._has_ended(task)):
                self.spent_claims.append(claim.id)
            elif claim.checkpoint:
                self._reach.add(claim.checkpoint, claim.task)
            else:
                self._keep([claim.task])
        self._reach.mind_gaps()
        if settled and claims:
            self._claim = claims[-1].id

    def is_kept(self, key: str) -> bool:
        held = (self._kept, self._reach.found, self._census.event_data, self._census.patches)
        return any(key in each for each in held)

    def losers(self, erased: dict[str, Weight]) -> set[str]:
        citing = (t.id for t in self._old if not erased.keys().isdisjoint(t.holdings.labels))
        return {*citing, *(task for key, task in self._blame.items() if key in erased)}

    def _has_ended(self, task: CountedTask) -> bool:
        return self._census.tasks[task.family].ended

    def _keep(self, tasks: Iterable[str]) -> None:
        census = self._census
        roots = {census.tasks[task].family for task in tasks}
        kept = [task for root in roots for task in census.families[root]]
        kept += [census.tasks[name] for task in kept for name in task.reads if name in census.tasks]
        for task in kept:
            self._kept.update(task.holdings.labels)
            for root in task.holdings.manifests:
                self._reach.add(root, task.id)
        self._reach.mind_gaps()

    def _keep_start(self, task: str, seen: set[str]) -> None:
        """Its paths and hashes, with which a later task may compare the protected files."""
        state = self._log.load(task).state
        if state.delegated and state.baseline:
            with suppress(Unreadable):
                for start in (state.baseline, *state.left.values()):
                    tree = nodes(self._log.blobs.get, start.workspace, seen)
                    self._kept.update(key for key, _ in tree)

    def _gather(self) -> dict[str, Weight]:
        database, reach = self._log.database, _Reach(self._log.blobs)
        cited = weights(database, {key for task in self._old for key in task.holdings.labels})
        reach.walked, starts = dict(self._reach.walked), set[str]()
        for task in self._old:
            if task.id == task.family and (task.outside or not task.completed):
                self._keep_start(task.id, starts)
            for root in (root for root in task.holdings.manifests if root in cited):
                with_secrets = reach.add(root, task.id)
                # `continue` learns from these which files it must not store.
                if task.id == task.family and root == task.last_checkpoint:
                    self._kept.update(with_secrets)
            self.evidence.update(task.holdings.labels.keys() - task.holdings.manifests.keys())
        self._kept.update(k for k in self.evidence if k in cited and cited[k].size <= BULKY)
        self._blame = reach.found
        ordered = (*(self.evidence - reach.found.keys()), *reach.found)
        order = [key for key in ordered if not self.is_kept(key)]
        present = weights(database, order)
        return {key: present[key] for key in order if key in present}
