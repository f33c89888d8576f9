"""Which cases a trial takes, and which fixes it tries on each. Nothing is run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from toedac.app import App
from toedac.domain.authority import fix_permission
from toedac.domain.failures import Remedy
from toedac.domain.fixing import written_fixes
from toedac.domain.phases import kind_of
from toedac.domain.trials import PlannedFix, SkippedCase, TrialCase, TrialPlan, TrialRequest
from toedac.execution.rebuilding.scratch import remove
from toedac.execution.waiting import Waiter
from toedac.experience.diagnosis import analyse
from toedac.experience.fixes.ranking import Tier, rank
from toedac.experience.fixes.sources import Rendered, Situation
from toedac.experience.queries import SQL
from toedac.experience.templates.table import listing
from toedac.projections.family import descendants
from toedac.trials.past import PastFailure, commands_of
from toedac.trials.replica import Replica

MOST_FIXES = 12
_MOST_SKIPPED = 1000


class Chooser:
    def __init__(self, app: App, request: TrialRequest, scratch: Path, watch: Waiter) -> None:
        self._app, self._request, self._scratch, self._watch = app, request, scratch, watch
        self._withheld: dict[str, str] = {}

    def plan(self, given: Sequence[Remedy], since: datetime | None) -> TrialPlan:
        cases, skipped, more = list[TrialCase](), list[SkippedCase](), False
        for past in self._episodes(since):
            if more := len(cases) == self._request.limit or len(skipped) == _MOST_SKIPPED:
                break
            state, error = past.state, past.failure.headline
            where = {"task": state.id, "version": state.version, "step": past.step, "error": error}
            if why := past.obstacle():
                skipped.append(SkippedCase.model_validate(where | {"why": why}))
                continue
            fixes = tuple(self._given(past, given) if given else self._known(past))
            earlier = [command for each in past.earlier for command in commands_of(each)]
            work = {"commands": past.commands, "earlier": earlier, "fixes": fixes}
            network = {"network": state.spec.grant.network}
            cases.append(TrialCase.model_validate(where | work | network))
        return TrialPlan(
            request=self._request,
            cases=tuple(cases),
            skipped=tuple(skipped),
            withheld=self._withheld,
            more=more,
        )

    def _episodes(self, since: datetime | None) -> Iterator[PastFailure]:
        log, request, seen = self._app.log, self._request, set()
        self._app.experience.follower.catch_up()
        family = None
        if request.task:
            below = descendants(log, log.load(request.task).state)
            family = [request.task, *(child.id for child in below)]
        wanted = {"class": request.failure_class, "tasks": family, "project": request.project}
        wanted["error"] = request.error and _any_case(request.error)
        wanted["fingerprint"] = request.error and analyse(request.error).fingerprint
        for row in log.database.rows(SQL["failures_to_try"], wanted):
            self._watch.look()
            if since and log.version_at(row["task"], since) >= row["version"]:
                continue
            past = PastFailure.at(log, row["task"], row["version"])
            if past.episode not in seen:
                seen.add(past.episode)
                yield past

    def _given(self, past: PastFailure, given: Sequence[Remedy]) -> Iterator[PlannedFix]:
        for fix in given:
            fix = fix.model_copy(update={"command": past.vault.mask(fix.command)})
            if why := self._objection(past, fix, approved=True):
                self._withheld[str(fix)] = why
            else:
                yield PlannedFix(fix=fix)

    def _known(self, past: PastFailure) -> Iterator[PlannedFix]:
        situation, taken = self._situation(past), 0
        rules = {each.fix: each for each in reversed(situation.rendered)}
        ranked = rank(situation)
        known = {each.candidate.fix for each in ranked if each.candidate.origin != "hint"}
        for candidate, tier, *_ in ranked:
            fix = candidate.fix
            # A stand-in for another command would pass, and mean nothing.
            if not fix or tier > (Tier.SIMILAR if fix.kind == "instead" else Tier.UNPROVEN):
                continue
            if candidate.origin == "hint":
                if fix not in known:
                    self._withheld[str(fix)] = "it is only reported to work; name it with --fix"
            elif why := self._objection(past, fix) or self._doubt(past, fix, rules.get(fix)):
                self._withheld[str(fix)] = why
            elif taken == MOST_FIXES:
                self._withheld[str(fix)] = f"{MOST_FIXES} others rank above it; name it with --fix"
            else:
                taken += 1
                yield self._planned(fix, rules.get(fix))
        yield PlannedFix()

    def _situation(self, past: PastFailure) -> Situation:
        """Remedies read the files of that moment."""
        experience, state, failure = self._app.experience, past.state, past.failure
        remembered, _ = experience.remember(failure, state)
        replica = Replica(past, self._scratch)
        try:
            replica.sketch()
            moved = {
                name: replica.move.there(getattr(failure, name)) for name in ("error", "command")
            }
            there = experience.remedies_for(failure.model_copy(update=moved), str(replica.folder))
        finally:
            remove(replica.top)
        remedies = [
            each._replace(
                fix=Remedy(kind=each.fix.kind, command=replica.move.back(each.fix.command))
            )
            for each in there
        ]
        return replace(
            remembered,
            rendered=[
                *remedies,
                *(each for each in remembered.rendered if each.origin != "remedy"),
            ],
            written=written_fixes(state, past.step),
            replaceable=kind_of(past.step) == "action",
        )

    def _objection(self, past: PastFailure, fix: Remedy, approved: bool = False) -> str | None:
        if self._app.settings.grant.objection(fix.command) == "deny":
            return "the settings' grant has it under `deny`"
        return past.objection(fix.command, approved)

    def _doubt(self, past: PastFailure, fix: Remedy, rule: Rendered | None) -> str | None:
        """What could reach beyond the copy needs the same word as it would in a task."""
        request = self._request
        if request.sandbox and not (request.network or past.state.spec.grant.network):
            return None
        if rule and not rule.unattended:
            return "it needs your word; name it with --fix"
        if not request.sandbox and fix_permission(past.state, fix.command) != "allow":
            return "no grant lets it run outside the sandbox; name it with --fix"
        return None

    def _planned(self, fix: Remedy, rule: Rendered | None) -> PlannedFix:
        if rule is None:
            return PlannedFix(fix=fix)
        if rule.origin == "remedy":
            return PlannedFix(fix=fix, rule=rule.rule, pattern=f"remedy {rule.rule}")
        [template] = listing(self._app.log.database, rule.rule)
        return PlannedFix(fix=fix, rule=rule.rule, pattern=template.template)


def _any_case(text: str) -> str:
    """A pattern for that text in any letter case, whatever the database's locale."""
    forms = ({each for each in (c, c.lower(), c.upper()) if len(each) == 1} for c in text)
    return "".join(
        f"[{''.join(sorted(both))}]" if len(both) > 1 else re.escape(both.pop()) for both in forms
    )
