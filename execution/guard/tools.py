"""What is known of programs: which are checkers, and which files are their settings."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

CHECKER_FILES = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "/pytest.py"),
    *("/pytest/", "/unittest.py", "/unittest/", "sitecustomize.py", "usercustomize.py"),
    *("pyproject.toml", "setup.cfg", "tox.ini", "noxfile.py", ".coveragerc"),
    *("ruff.toml", ".ruff.toml", "mypy.ini", ".mypy.ini", ".flake8", ".pylintrc"),
    *("Makefile", "makefile", "GNUmakefile", "justfile", "package.json", ".npmrc"),
    *("jest.config.*", "vitest.config.*", ".mocharc.*", "eslint.config.*", ".eslintrc*"),
    *("phpunit.xml*", ".rspec", ".cargo/config.toml"),
)
TEST_FILES = (
    *("test/", "tests/", "spec/", "__tests__/", "test_*.py", "tests.py", "test.*"),
    *("*_test.*", "*.test.*", "*.spec.*", "*_spec.rb"),
)
SETTINGS_FLAGS = (
    *("--config", "-config", "--config-file", "--configfile", "--config-path", "--configuration"),
    *("--rcfile", "--cov-config", "--project", "--ignore-path", "--ignore-file", "--require"),
)
COMPARERS = {"grep", "egrep", "fgrep", "rg", "diff", "cmp", "test", "[", "[[", "jq", "sha256sum"}
BUILDERS = re.compile(
    r"(g?cc|[cg]\+\+|clang(\+\+)?)(-\d+)?|rustc|javac|go|cargo|zig|cmake|meson|ninja|bazel|dotnet"
    r"|mvnw?|gradlew?|tsc|tsup|babel|swc|esbuild|rollup|webpack|vite|next"
    r"|astro|nuxt|parcel|gatsby|hugo|jekyll|mkdocs|sphinx-build"
)
# They run none of their arguments, and have no settings in a project.
PLAIN = COMPARERS | set(
    """: true false echo printf exit return set unset shift trap read wait kill sleep local cat ls
    cp mv ln rm mkdir rmdir touch chmod tee head tail wc sort uniq cut tr sed stat file du date seq
    dirname basename realpath readlink pwd mktemp which type md5sum git curl wget tar gzip unzip
    pip pip3 sqlite3 psql install""".split()  # noqa: SIM905
)


class Tool(NamedTuple):
    name: str
    settings: tuple[str, ...] = ()
    watched: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    tests: bool = False


@cache
def _tools() -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    for name, entry in tomllib.loads(Path(__file__).with_suffix(".toml").read_text()).items():
        lists = (tuple(entry.get(key, ())) for key in ("settings", "watched", "flags"))
        settings, watched, flags = lists
        tool = Tool(name, (*settings, *settings_by_name(name)), watched, flags, "tests" in entry)
        tools |= dict.fromkeys((name, *entry.get("also", ())), tool)
    return tools


def tool_for(program: str, *arguments: str) -> Tool | None:
    command = next((word for word in arguments if not word.startswith(("-", "+"))), "")
    return _tools().get(f"{program} {command}") or _tools().get(program)


def settings_by_name(name: str) -> tuple[str, ...]:
    """Where programs by custom look for their settings."""
    if not re.fullmatch(r"\w[\w.+-]*", name):
        return ()
    hidden = ("rc", "rc.*", "ignore", ".y*ml", ".json*", ".toml", ".ini", ".cfg", ".conf*")
    return (
        *(f".{name}{end}" for end in (*hidden, ".hcl")),
        *(f"{name}{end}" for end in (".config.*", ".toml", ".ini")),
        f"/.config/{name}*",
    )
