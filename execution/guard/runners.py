"""The commands behind npm's scripts, just, tox, nox and other task runners."""

import ast
import re
import shlex
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from toedac.execution.guard.calls import Launch, Pieces, Recipe, Steps
from toedac.execution.guard.make import make
from toedac.execution.guard.tree import Tree
from toedac.experience.manifests import files
from toedac.experience.manifests.files import lines, table

_FOLDER_FLAGS = ("--prefix", "-C", "--dir", "--cwd")
_PACKAGE_FLAGS = ("-w", "--workspace", "--filter", "-F")
_EVERY_PACKAGE = {"--workspaces", "-ws", "-r", "--recursive", "workspaces", "workspace"}
_ON_INSTALL = ("preinstall", "install", "postinstall", "prepublish", "prepare")
_OWN_COMMANDS = {"install", "i", "ci", "add", "audit", "ls", "pack", "publish", "init", "link"}


def _nearest(call: Launch, tree: Tree, *names: str) -> Path:
    places = (folder / name for folder in tree.upwards(call.folder) for name in names)
    return next(filter(tree.has, places), call.path(names[0]))


def _toml(tree: Tree, file: Path) -> dict[str, Any]:
    return files.toml(file) if tree.text(file) else {}


def _package_scripts(call: Launch, tree: Tree) -> Steps:
    call = call.moved(*_FOLDER_FLAGS)
    words = call.operands(*_FOLDER_FLAGS, *_PACKAGE_FLAGS, "workspace")
    if "foreach" in words[:2]:  # Its own options take values.
        words = words[words.index("run" if "run" in words else "foreach") + 1 :]
    words = [w for w in words if w not in ("run", "run-script", "workspace", "workspaces")]
    if not words or words[0] in ("install", "i", "ci"):
        yield Recipe(_nearest(call, tree, "package.json"), _ON_INSTALL)
    if not words or (
        words[0] in _OWN_COMMANDS and call.program == "npm" and "run" not in call.words
    ):
        return
    name = "test" if words[0] in ("t", "tst") else words[0]
    after = [w for w in call.words[call.words.index(words[0]) + 1 :] if w != "--"]
    root = _nearest(call, tree, "package.json")
    manifests = [root]
    if _EVERY_PACKAGE & set(call.words) or any(call.values(*_PACKAGE_FLAGS)):
        manifests += _packages(tree, root.parent)
    # A variable of unknown value, or one of pnpm's regular expressions, may stand for any.
    yield Recipe(
        root,
        ("*",)
        if set(name) & set("$/`") and "run" in call.words
        else (f"pre{name}", name, f"post{name}"),
    )
    for name_of_settings in (".npmrc", ".yarnrc", ".yarnrc.yml"):
        yield Recipe(root.with_name(name_of_settings))
    if call.words[:2] == ("bun", "test"):
        yield Pieces([shlex.join(("node", "--test", *after))], call.folder)
        return
    for manifest in manifests:
        scripts = _scripts(tree, manifest)
        if name in scripts:
            own = f"{scripts[name]} {shlex.join(after)}"
            pieces = [*lines(scripts, f"pre{name}"), own, *lines(scripts, f"post{name}")]
            yield Recipe(manifest)
            yield Pieces(pieces, manifest.parent)
        elif call.program != "npm" and len(manifests) == 1:  # The others run a program then.
            yield Pieces([shlex.join((name, *after))], call.folder)


def _packages(tree: Tree, folder: Path) -> list[Path]:
    depths = ("*", "*/*", "packages/*/*")
    return [file for depth in depths for file in tree.glob(folder, f"{depth}/package.json")]


def script_names(tree: Tree) -> set[str]:
    manifests = (tree.folder / "package.json", *_packages(tree, tree.folder))
    return {name for manifest in manifests for name in _scripts(tree, manifest)}


def _scripts(tree: Tree, manifest: Path) -> dict[str, Any]:
    return table(files.json_object(manifest), "scripts") if tree.text(manifest) else {}


def _several_scripts(call: Launch, tree: Tree) -> Steps:
    names, pieces = _scripts(tree, _nearest(call, tree, "package.json")), []
    for word in call.operands():
        shape = word.removeprefix("npm:").partition(" ")[0]
        pieces += [f"npm run {shlex.quote(n)}" for n in names if fnmatch(n, shape)] or [word]
    yield Pieces(pieces, call.folder)


def _every_package(call: Launch, tree: Tree) -> Steps:
    yield Recipe(call.path(f"{call.program}.json"))
    words = ",".join((*call.operands(), *call.values("--target", "--targets"))).split(",")
    # To Nx, app:unit is the script "unit" of the project "app".
    names = dict.fromkeys(name for word in words for name in (word, word.partition(":")[2]) if name)
    yield Pieces([f"pnpm -r run {shlex.quote(name)}" for name in names], call.folder)


def _just(call: Launch, tree: Tree) -> Steps:
    names = [*call.values("-f", "--justfile")] or ["justfile", "Justfile", ".justfile"]
    file = _nearest(call, tree, *names)
    text = tree.text(file)
    for name in re.findall(r"""(?m)^import\?? +['"](.+)['"]""", text):
        yield Recipe(imported := call.path(str(file.parent / name)))
        text += f"\n{tree.text(imported)}"
    values = dict(re.findall(r"""(?m)^(?:export +)?([\w-]+) *:= *['"](.*)['"]""", text))
    values["justfile_directory()"] = str(file.parent)
    text = re.sub(r"\{\{ *(.*?) *\}\}", lambda found: values.get(found[1], "$UNKNOWN"), text)
    found = re.findall(r"(?m)^@?([\w-]+)[^:\n]*:(?!=)(.*)((?:\n(?:[ \t].*)?)*?)(?=\n\S|\Z)", text)
    recipes = {name: (needs, body) for name, needs, body in found}
    recipes |= {a: (b, "") for a, b in re.findall(r"(?m)^alias +(\S+) *:= *(\S+)", text)}
    wanted, pieces = call.operands("-f", "--justfile") or list(recipes)[:1], list[str]()
    for name in wanted:
        needs, body = recipes.pop(name, ("", ""))
        wanted += re.findall(r"[\w-]+", needs)
        own = [line.lstrip("\t @-") for line in body.replace("\\\n", " ").split("\n")]
        pieces[:0] = ["\n".join(own)] if body.lstrip().startswith("#!") else own
    yield Recipe(file)
    yield Pieces(pieces, file.parent)


def _tox(call: Launch, tree: Tree) -> Steps:
    folder = _nearest(call, tree, "tox.ini", "tox.toml", "pyproject.toml", "setup.cfg").parent
    given = [call.path(name) for name in call.values("-c", "--conf")]
    yield from map(Recipe, (*given, folder / "tox.toml"))
    own = table(_toml(tree, folder / "pyproject.toml"), "tool", "tox")
    texts = map(tree.text, given or [folder / "tox.ini", folder / "setup.cfg"])
    sections = files.ini("\n".join((*texts, str(own.get("legacy_tox_ini", "")))))
    commands = {
        title.partition(":")[2]: [
            re.sub(r"^[\w{},.!-]+: +|^- *", "", line)
            for key in ("commands_pre", "commands", "commands_post")
            for line in lines(section.get(key, "").replace("\\\n", " "))
        ]
        for title, section in sections.items()
        if title.partition(":")[0] == "testenv"
    }
    for tox in (own, _toml(tree, folder / "tox.toml")):
        for name, env in ({"": table(tox, "env_run_base")} | table(tox, "env")).items():
            listed = (c for c in files.items(env, "commands") if isinstance(c, list))
            commands.setdefault(name, []).extend(shlex.join(lines(c)) for c in listed)
    wanted = ",".join(call.values("-e")).split(",") if any(call.values("-e")) else commands
    pieces = [line for name in wanted for line in commands.get(name) or commands.get("", [])]
    known = {"toxinidir": ".", "tox_root": ".", "envpython": "python", "env_python": "python"}

    def filled(found: re.Match[str]) -> str:
        return known.get(found[1], "/" if found[1] == "/" else found[2] or "")

    fields = re.compile(r"\{([^{}:]*)(?::([^{}]*))?\}")
    yield Pieces([fields.sub(filled, fields.sub(filled, piece)) for piece in pieces], folder)


def _nox(call: Launch, tree: Tree) -> Steps:
    file = call.path(next(call.values("-f", "--noxfile"), "noxfile.py"))
    nodes = files.syntax_of(tree.text(file))
    sessions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    wanted = {word.partition("-")[0] for word in call.operands()}
    pieces = [
        shlex.join(str(word.value) for word in node.args if isinstance(word, ast.Constant))
        for session in [each for each in sessions if each.name in wanted] or sessions
        for node in ast.walk(session)
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "run"
    ]
    yield Recipe(file)
    yield Pieces(pieces, file.parent)


def _named_tasks(call: Launch, tree: Tree) -> Steps:
    """Hatch, PDM, Poe and Composer keep commands by name in a manifest."""
    if call.program == "composer":
        tasks = _scripts(tree, file := call.path("composer.json"))
    else:
        tool = table(_toml(tree, file := _nearest(call, tree, "pyproject.toml")), "tool")
        tasks = table(tool, "poe", "tasks") | table(tool, "pdm", "scripts")
        for env in table(tool, "hatch", "envs").values():
            tasks |= table(env, "scripts")
    words = [word for word in call.words[1:] if word not in ("run", "run-script")]
    name = "".join(words[:1]).rpartition(":")[2]
    yield Recipe(file)
    yield Pieces([*_task(tasks, name)] or [shlex.join((name, *words[1:]))], file.parent)


def _task(tasks: dict[str, Any], name: str) -> Iterator[str]:
    task = tasks.pop(name, None)
    for line in (
        *lines(task),
        *(s for k in ("cmd", "shell", "sequence", "composite") for s in lines(task, k)),
    ):
        yield from _task(tasks, line.lstrip("@")) if line.lstrip("@") in tasks else [line]


def _yaml_commands(call: Launch, tree: Tree) -> Steps:
    """All of them, whichever is asked for. A pre-commit hook's id is mostly its program."""
    task = call.program == "task"
    names = ("Taskfile.yml", "Taskfile.yaml") if task else (".pre-commit-config.yaml",)
    file = _nearest(call, tree, *names)
    line = r"(?:- (?:cmd: )?|cmd: )(?!\w+:)" if task else r"(?:- )?(?:entry|id): "
    yield Recipe(file)
    found = re.findall(rf"(?m)^ *{line}(.+)", tree.text(file))
    yield Pieces([re.sub(r"""^(['"])(.*)\1$""", r"\2", text) for text in found], file.parent)


RUNNERS: dict[str, Callable[[Launch, Tree], Steps]] = {
    **dict.fromkeys(("make", "gmake"), make),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _package_scripts),
    **dict.fromkeys(("npm-run-all", "run-s", "run-p", "concurrently"), _several_scripts),
    **dict.fromkeys(("turbo", "lerna", "nx"), _every_package),
    **dict.fromkeys(("hatch", "pdm", "poe", "composer"), _named_tasks),
    **dict.fromkeys(("task", "pre-commit", "prek"), _yaml_commands),
    "just": _just,
    "tox": _tox,
    "nox": _nox,
}
