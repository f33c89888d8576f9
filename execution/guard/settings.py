"""The files beside scripts that one call bears on: its settings, its data, and what it writes."""

import os
import re
from enum import IntEnum
from pathlib import Path

from toedac.execution.guard import imports, roles, signs
from toedac.execution.guard.calls import Launch
from toedac.execution.guard.findings import Findings
from toedac.execution.guard.tools import BUILDERS, PLAIN, SETTINGS_FLAGS, Tool, settings_by_name
from toedac.execution.patterns import Patterns, literal

_CONFIGURES = re.compile(r"configure|autogen\.sh|config\.status|cmake|qmake\d?|phpize")
_BUILDS = re.compile(r"build|compile|bundle|generate")
_PRODUCES = re.compile(r"bun|deno|nx|rake|black|isort|yapf|prettier|.*fmt|clang-format")
_COPIES = ("cp", "mv", "ln", "install", "tee")


class Verdict(IntEnum):
    """Whether a call passes judgement."""

    NONE = 0
    MAYBE = 1
    """A compiler, a formatter or one of the project's checkers, which a product may use too."""
    SURE = 2
    """A test runner or a linter."""


def is_checking(program: str) -> bool:
    return bool(re.search(r"lint|check|test|audit|scan|valid|verif|fmt|format", program))


def verdict_of(call: Launch, tool: Tool | None) -> Verdict:
    asked = _subcommands(call) & {"test", "check", "lint", "vet", "verify"}
    if asked or (call.program.endswith("lint") and not tool):
        return Verdict.SURE
    if tool and (_PRODUCES.fullmatch(call.program) or BUILDERS.fullmatch(call.program)):
        looks = any(re.search("check|test|clippy|noEmit", word) for word in call.words[1:])
        return Verdict.SURE if looks else Verdict(call.program not in ("bun", "deno"))
    return Verdict.SURE if tool else Verdict.NONE


def asks_for_tests(call: Launch) -> bool:
    """As `manage.py test` and `rails test` do."""
    return "test" in _subcommands(call)


def _subcommands(call: Launch) -> set[str]:
    pairs = zip(call.words, call.words[1:4], strict=False)
    plain = call.program in PLAIN or call.program in "<>"
    return set() if plain else {word for before, word in pairs if before[:1] != "-"}


def note_settings(call: Launch, tool: Tool | None, found: Findings) -> None:
    """A program that is on no list is taken for a checker, unless something says otherwise."""
    tree, name = found.tree, call.program
    # As in `alembic upgrade`, where `frob src` has none.
    verb = "".join(w for w in call.words[1:2] if w.isalpha() and not os.path.lexists(call.path(w)))
    checks = bool(tool or is_checking(f"{name} {verb}"))
    patterns = tool.settings if tool else settings_by_name(name)
    produces = BUILDERS.fullmatch(name) or verb or name in ("build", "serve", "start")
    module = name.replace("-", "_")
    own = any(tree.has_folder(tree.folder / place / module) for place in ("", "src", "cmd"))
    spoken_of = own or found.goal.mentions(name, "config", "configuration", "settings")
    by_name: roles.Role = "unsure" if not checks and (produces or spoken_of) else "checker"
    given: roles.Role = "unsure" if not checks and call.judged else by_name
    # A new file is named only if its pattern has a place.
    placed = (p if p[0] == "/" or by_name == "checker" else f"/**/{p}" for p in patterns)
    found.add_patterns(placed, by_name)
    if tool:
        found.add_patterns(tool.watched, "unsure")
    elif patterns:
        ends = ("json", "jsonc", "yml", "yaml", "conf", "cfg", "xml")
        for path in map(call.path, (f".{name}", *(f"{name}.{end}" for end in ends))):
            if tree.has(path):
                _note_file(path, found, by_name if checks or path.name[0] == "." else "unsure")
            elif checks:  # It may as well be a report or a cache.
                found.add(path, "unsure")
    _note_given(call, tool.flags if tool else ("-c",) * checks, found, given)
    if tool:
        _note_those_in_reach(call, patterns, found)


def note_arguments(call: Launch, found: Findings) -> None:
    """Of a script that is a checker."""
    _note_given(call, (), found, "checker")
    note_data(call, found)


def _note_given(call: Launch, flags: tuple[str, ...], found: Findings, role: roles.Role) -> None:
    for value in call.values(*SETTINGS_FLAGS, *flags):
        path = call.path(value)
        if call.program.endswith("tsc") and found.tree.has_folder(path):
            path /= "tsconfig.json"
        if found.tree.has(path) or re.fullmatch(r"[\w./-]+\.(json|ya?ml|toml|ini|cfg)", value):
            _note_file(path, found, role)


def _note_those_in_reach(call: Launch, patterns: tuple[str, ...], found: Findings) -> None:
    tree = found.tree
    folders = [path for path in map(call.path, call.operands()[:10]) if tree.has_folder(path)]
    wanted = Patterns(patterns)
    for folder in dict.fromkeys((*tree.upwards(call.folder), *folders)):
        for path in (*tree.glob(folder, "*.*"), *tree.glob(folder, ".*")):
            if wanted.match(path.name) and tree.has(path) and path.name != "conftest.py":
                _note_file(path, found, "checker")
    # Where it runs they count even if the folder is ignored, or new.
    if (here := tree.name(call.folder)) not in (None, ".") and not signs.is_output(f"{here}/"):
        found.add_patterns((f"{literal(here)}/{p.lstrip('/')}" for p in patterns), "checker")


def _note_file(path: Path, found: Findings, role: roles.Role) -> None:
    """With all that it extends or loads."""
    tree, files = found.tree, [path]
    for file in files:
        name, text = tree.name(file) or "", tree.text(file)
        found.add(file, "unsure" if found.is_asked_for(name) else role)
        loaded = [*imports.references(file, tree)]
        for each in imports.relative_imports(file, text):
            loaded += list(filter(tree.has, each.places))[:1]
        for other in loaded:
            other_name = tree.name(other) or ""
            if roles.is_product(other_name) and not signs.names_a_test(other_name):
                found.add(other, "unsure")
            elif other not in files and tree.allows(len(files), 100, "files of settings"):
                files.append(other)


def note_data(call: Launch, found: Findings) -> None:
    """What a result is compared with, a script that is fed in, and a test that is compiled."""
    fed = call.words[1:] if call.program in ("<", "cat") else tuple(call.values("-f", "--file"))
    reads_code = call.program in ("<", "cat", "awk", "jq", "psql", "sed", "gawk")
    for word in call.words[1:]:
        if found.tree.has(path := call.path(word)) and (name := found.tree.name(path)):
            code = path.suffix in (".sh", ".py", ".js", ".sql", ".awk", ".jq", ".sed")
            if reads_code and code and word in fed:
                # What is piped may be run, or only looked at.
                role = roles.of_script(
                    name, found.tree.text(path), found.goal, roles.Use(call.judged)
                )
                found.add(
                    path,
                    role
                    if signs.sounds_like_checker(name) or call.program not in ("<", "cat")
                    else "unsure",
                )
            elif signs.is_expectation(name) or (
                BUILDERS.fullmatch(call.program) and signs.sounds_like_checker(name)
            ):
                found.add(path, "unsure")


def note_writes(call: Launch, found: Findings, by_check: bool) -> None:
    name, operands = call.program, call.operands()
    targets = list(call.values("-o", "--output", "--outfile")) if name not in ("sh", "bash") else []
    if name == ">" or name in _COPIES:
        targets = operands[-1:]
    for target in targets:
        # What is copied into a checker's place is as good as the checker.
        if name in _COPIES and signs.sounds_like_checker(target) and len(operands) == 2:
            found.add(call.path(operands[0]), "unsure")
        found.written[call.path(target)] = by_check
    script = Path(operands[0]).name if name in ("sh", "bash", "perl") and operands else name
    builds = {"--build", "--install", "--version", "-E", "-P"} & set(call.words)
    if (_CONFIGURES.fullmatch(script) and not builds) or script == "Makefile.PL":
        found.configured.add(call.moved("-B").folder)
        found.add_patterns(("CMakeLists.txt", "Makefile.am", "Makefile.in"), "unsure")
    plain_make = name == "make" and operands in ([], ["all"])
    if plain_make or BUILDERS.fullmatch(name) or _BUILDS.search(" ".join((name, *operands[:2]))):
        found.built |= name not in ("echo", "rm", "mkdir", "test", "[", "grep", ">")
