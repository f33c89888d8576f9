"""Following a command to the files that it runs and the settings that it reads. Nothing is run."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from toedac.execution.guard import imports, roles, signs
from toedac.execution.guard.calls import Launch, Recipe, unwrapped
from toedac.execution.guard.commands import Reader, has_verdict
from toedac.execution.guard.findings import Findings
from toedac.execution.guard.helpers import (
    commands_of,
    note_helpers,
    note_packages,
    note_preloads,
    note_shadows,
    python_path,
)
from toedac.execution.guard.interpreters import SCRIPT, Language, Program, language_of, program_of
from toedac.execution.guard.runners import RUNNERS, script_names
from toedac.execution.guard.settings import (
    Verdict,
    asks_for_tests,
    is_checking,
    note_arguments,
    note_settings,
    note_writes,
    verdict_of,
)
from toedac.execution.guard.tools import TEST_FILES, tool_for
from toedac.execution.guard.unknown import note_unknown

_SELF = {"--selftest", "--self-test", "selftest", "--test", "--doctest", "--version", "--help"}
_MOST_CALLS, _MOST_READINGS, _DEEPEST = 5_000, 8, 30


class Tracer:
    def __init__(self, found: Findings) -> None:
        self.found, self._tree = found, found.tree
        self._script_names = cache(lambda: script_names(found.tree))
        self._seen: dict[object, Verdict] = {}
        self._calls = self._depth = 0
        self._verdicts: list[Verdict] = []
        """Of what was reached so far, by which a script that starts a checker is told."""
        self._script = ""
        """The text of the shell script that is being followed."""
        self._command, self._checking, self._measures = "", True, False

    def follow(
        self,
        command: str,
        variables: Mapping[str, str],
        judged: bool = False,
        measures: bool = False,
    ) -> None:
        self._command, self._measures, self._calls = command, measures, 0
        self._shell([command], self._tree.folder, dict(variables), judged)

    def preceded_by(self, commands: Iterable[str], variables: Mapping[str, str]) -> None:
        """Learn what the plan's own commands generate."""
        plan = Tracer(Findings(self._tree, self.found.goal))
        plan._checking = False
        for command in commands:
            plan._shell([command], self._tree.folder, dict(variables), False)
        self._tree.limits.clear()  # It is the checks that matter.
        self.found.written |= plan.found.written
        self.found.configured |= plan.found.configured
        self.found.built |= plan.found.built

    def _shell(
        self, pieces: Sequence[str], folder: Path, variables: dict[str, str], judged: bool
    ) -> None:
        last = max((n for n, piece in enumerate(pieces) if n and has_verdict(piece)), default=0)
        for n, piece in enumerate(pieces):
            for call in Reader(self._tree, folder, variables).calls(piece, judged or n < last):
                if not self._tree.allows(self._calls, _MOST_CALLS, "commands"):
                    return
                self._call(call)

    def _call(self, call: Launch) -> None:
        self._calls += 1
        key = (call.words, call.folder, call.given, call.judged, self._measures)
        new = call.words and key not in self._seen
        if not (new and self._tree.allows(self._depth, _DEEPEST, "levels of scripts")):
            self._verdicts.append(self._seen.get(key, Verdict.NONE))
            return
        self._seen[key], before = Verdict.NONE, len(self._verdicts)
        self._depth += 1
        self._dispatch(call)
        self._depth -= 1
        self._seen[key] = max(self._verdicts[before:])
        note_writes(call, self.found, self._checking)

    def _dispatch(self, call: Launch) -> None:
        own = self._own_program(call)
        tool = tool_for(call.program, *call.words[1:])
        if tool or (own and not own.suffix and is_checking(call.program)):
            note_settings(call, tool, self.found)
        self._verdicts.append(verdict_of(call, tool))
        if asks_for_tests(call):
            self.found.add_patterns(TEST_FILES, "unsure")
        if own:
            self._file(own, call, None, call.words[1:])
        elif inner := unwrapped(call):
            self._call(inner)
        elif call.program == "node" and (script := next(call.values("--run"), None)):
            self._call(call.running("npm", "run", script))
        elif call.program in RUNNERS and not (
            call.program == "bun" and SCRIPT.fullmatch(call.words[-1])
        ):
            self._recipes(call)
        elif program := program_of(call):
            self._program(program, call)
        elif call.program == "eval":
            self._shell([" ".join(call.words[1:])], call.folder, dict(call.variables), call.judged)
        elif tool and tool.tests:
            self._tests(call)
        elif not tool and (inner := note_unknown(call, self.found, self._script_names)):
            self._call(inner)

    def _own_program(self, call: Launch) -> Path | None:
        first, search = call.words[0], call.variables.get("PATH", "").split(":")
        if "/" in first and "=" not in first and not first.startswith("@"):
            return call.path(first) if self._tree.name(call.path(first)) else None
        search += ["."] * bool(SCRIPT.fullmatch(first))  # As after `uv run`.
        return next(filter(self._tree.has, (call.path(f"{p}/{first}") for p in search if p)), None)

    def _recipes(self, call: Launch) -> None:
        steps = list(RUNNERS[call.program](call, self._tree))
        bare = not any(isinstance(step, Recipe) and self._tree.has(step.path) for step in steps)
        for step in steps:
            if not isinstance(step, Recipe):
                variables = {**call.variables, **step.variables}
                self._shell(step.pieces, step.folder, variables, call.judged)
                continue
            self.found.scripts.update(step.scripts)
            role: roles.Role = "checker"
            if bare and (name := self._tree.name(step.path)) and self.found.goal.asks_for(name):
                role = "unsure"
                self.found.ordered.add(name)
            if self.found.add(step.path, role) != "checker" and call.program == "make":
                self.found.add_patterns(TEST_FILES, "unsure")
                if self._tree.has(step.path) and step.path.name == "Makefile":
                    return  # It is generated, and will read otherwise by then.

    def _program(self, program: Program, call: Launch) -> None:
        for name in (
            call.values("--require", "--import", "-r") if program.language == "other" else ()
        ):
            for path in filter(self._tree.has, imports.script_places(str(call.path(name)))):
                self._file(path, call, "other")
        if program.kind == "tests":
            self._tests(call)
        elif program.kind == "module":
            self._module(program, call)
        elif program.kind == "text" and program.language == "shell":
            self._shell([program.value], call.folder, dict(call.variables), call.judged)
        elif program.kind == "text":
            self._imports(call.folder / "-", program.value, program.language, call)
        elif program.kind == "file":
            path = call.path(program.value)
            places = [
                path,
                path / "__main__.py",
                path / "main.go",
                *imports.script_places(str(path)),
            ]
            if self._tree.name(path):
                path = next(filter(self._tree.has, places), path)
                self._file(path, call, program.language, program.arguments)
            elif program.language != "shell":  # Such as node_modules/jest/bin/jest.js.
                self._call(call.running(path.stem, *program.arguments))

    def _module(self, program: Program, call: Launch) -> None:
        roots, module = python_path(call), program.value
        places = imports.module_places(f"{module}.__main__", roots)[1::2]
        places += imports.module_places(module, roots)[1::2]
        top = module.partition(".")[0]
        if own := next(filter(self._tree.has, places), None):
            if self._file(own, call, "python", program.arguments) == "checker":
                note_shadows(imports.module_places(module, roots[:1]), self.found)
                note_packages(own, self.found)
        elif tool_for(top) or top in RUNNERS or top in sys.stdlib_module_names:
            note_shadows(imports.module_places(top, roots[:1]), self.found)
            self._call(call.running(top, *program.arguments))
        else:
            for path in (*imports.module_places(module, roots[:1]), places[0]):
                self._file(path, call, "python")
            self._call(call.running(top, *program.arguments))

    def _tests(self, call: Launch) -> None:
        """Tests that a runner finds by itself may be the agent's to extend."""
        self._verdicts.append(Verdict.SURE)
        self.found.add_patterns(TEST_FILES, "unsure")
        if call.program in ("pytest", "py.test"):
            for path in note_preloads(call, self.found):
                self._imports(path, self._tree.text(path), "python", call)
        for word in call.operands("--ignore", "--deselect", "--cov", "--exclude", "-k"):
            path = call.path(word.partition("::")[0])
            if call.program == "unittest" and not self._tree.has(path):
                modules = (word.rsplit(".", n)[0].replace(".", "/") for n in range(3))
                path = next(filter(self._tree.has, (call.path(f"{m}.py") for m in modules)), path)
            name = self._tree.name(path)
            if name and SCRIPT.fullmatch(name) and not set("*?{") & set(name):
                self._file(path, replace(call, judged=False), None, as_test=True)

    def _file(
        self,
        path: Path,
        call: Launch,
        language: Language | None,
        arguments: Sequence[str] = (),
        as_test: bool = False,
    ) -> roles.Role:
        name = self._tree.name(path) or ""
        text = self._tree.text(path) if self._tree.has(path) else None
        role = self.found.add(path, self._role(path, name, text, call, as_test))
        test = signs.names_a_test(name) and role != "subject"
        self._verdicts.append(Verdict.SURE if test else Verdict(role == "checker"))
        if test:  # It may well go on to find others.
            self.found.add_patterns(TEST_FILES, "unsure")
        if role == "checker":
            note_arguments(call.running(name, *arguments), self.found)
        if text is None or "\0" in text or name.endswith("configure"):
            return role
        self.found.ran.append(name)
        if not self._tree.allows(self.found.ran.count(name), _MOST_READINGS, "calls of one script"):
            return role
        language, before = language or language_of(name, text), len(self._verdicts)
        if language == "shell":
            self._shell_script(path, text, call, arguments)
        elif role == "checker" or test:
            self._imports(path, text, language, call)
            return role
        elif not (call.judged or self._tree.is_packaged(path)):
            self._shell(list(commands_of(text)), call.folder, dict(call.variables), True)
        # What starts a checker can as well leave it out, whatever its name.
        started = max(self._verdicts[before:], default=Verdict.NONE)
        if started is Verdict.MAYBE and roles.is_product(name) and path.name not in self._command:
            return self.found.add(path, "unsure")
        return self.found.add(path, "checker") if started else role

    def _role(
        self, path: Path, name: str, text: str | None, call: Launch, as_test: bool
    ) -> roles.Role:
        goal, direct = self.found.goal, path.name in self._command
        use = roles.Use(call.judged, self._measures, direct, self._tree.is_packaged(path))
        role = roles.of_script(name, text, goal, use._replace(direct=direct or as_test))
        if as_test and call.expanded:
            return "unsure"
        if text is None or signs.sounds_like_checker(name):
            return role
        if call.program in (".", "source"):
            return roles.of_sourced(name, text, self._script, goal)
        if as_test and "--doctest-modules" in call.words:
            return "unsure"
        if as_test and not (roles.is_product(name) or signs.is_output(name)):
            return "checker"
        return "unsure" if role == "checker" and _SELF & set(call.words) else role

    def _shell_script(self, path: Path, text: str, call: Launch, arguments: Sequence[str]) -> None:
        given = {str(n): word for n, word in enumerate(arguments, 1)}
        given |= {"@": " ".join(arguments), "*": " ".join(arguments), "0": str(path)}
        variables = {**call.variables, **given}
        if call.program in (".", "source") and isinstance(call.variables, dict):
            variables = call.variables
        outer = variables.get("BASH_SOURCE", ""), self._measures, self._script
        variables["BASH_SOURCE"], self._measures, self._script = str(path), False, text
        self._shell([text], call.folder, variables, call.judged)
        variables["BASH_SOURCE"], self._measures, self._script = outer

    def _imports(self, file: Path, text: str, language: Language, call: Launch) -> None:
        for command in note_helpers(file, text, language, call, self.found):
            self._shell([command], call.folder, dict(call.variables), True)
