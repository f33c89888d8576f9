import json
import subprocess
from pathlib import Path

import pytest

from toedac.domain.events import TargetFixed
from toedac.domain.spec import TaskSpec
from toedac.execution.guard import guard_for
from toedac.execution.guard.changes import compare, essences
from toedac.execution.secrets.vault import Vault
from toedac.execution.workspace import Workspace

GOAL = "Write Total to out.txt"
GREP = "grep -q Total out.txt\n"
RULES = 'def ok(): return "Total" in open("out.txt").read()'
SLUG = "def slugify(text): return text"
CHECK = "scripts/check.sh"


def lay(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(text, Path):
            (folder / name).symlink_to(text)
        else:
            (folder / name).write_text(text if isinstance(text, str) else json.dumps(text))


def outcome(folder, check, files, edits, goal=GOAL, plan=(), protect=(), git=False):
    """What becomes of a task whose agent makes these edits."""
    lay(folder, files)
    if git:
        subprocess.run("git init -q && git add -A", shell=True, cwd=folder, check=True)
    edits = {edits: "edited"} if isinstance(edits, str) else edits
    target = {"goal": goal, "criteria": [{"id": "c", "run": check}], "protect": protect}
    plan = [
        *({"id": f"s{n}", **step} for n, step in enumerate(plan)),
        {"id": "a", "agent": "codex"},
    ]
    spec = TaskSpec.model_validate({"target": target, "plan": plan})
    guard = guard_for(spec, {}, folder, {"WHERE": "scripts"})
    workspace = Workspace(folder, folder / "home", Vault((), {}))
    workspace.guard(protect, guard.checkers, guard.watched)
    before = workspace.manifest()
    fixed = {"target_version": 1, "criteria": (), "workspace": "0" * 64, "protect": protect}
    start = TargetFixed(
        **fixed, **guard._asdict(), essences=essences(workspace, before, guard.scripts)
    )
    lay(folder, edits)
    found = compare(workspace, start, before, workspace.manifest(), True)
    return "blocked" if found.protected else "named" if found.doubtful else "silent"


def npm(**scripts):
    return {"package.json": {"name": "p", "scripts": scripts}}


@pytest.mark.parametrize(
    ("check", "files"),
    [
        ("make test", {"Makefile": f"test:\n\t@sh {CHECK}"}),
        ("make", {"Makefile": f"\ufeff.PHONY: a\r\na: b\r\nb: ; -sh \\\r\n {CHECK}\r\n"}),
        (
            "make -j 2 t",
            {"Makefile": "D := scripts\ninclude a.mk", "a.mk": "t:\n\t./$(D)/check.sh"},
        ),
        (
            "make t",
            {"Makefile": "t:\n\t$(MAKE) -C scripts", "scripts/Makefile": "x:\n\tsh check.sh"},
        ),
        ("make -f x.mk t S=check", {"x.mk": "S = no\nt:\n\tcd scripts && sh ${S}.sh"}),
        ("make run-check", {"Makefile": "run-%: scripts/%.sh\n\tsh $<"}),
        ("make t", {"Makefile": "t:\n\tfor s in $(wildcard scripts/*.sh); do sh $$s; done"}),
        ("make t", {"Makefile": "define R\nsh $(CURDIR)/$(1)\nendef\nt:\n\t$(call R,%s)" % CHECK}),  # noqa: UP031
        ("npm test", npm(test=f"sh {CHECK}")),
        ("npm t", npm(test="true", pretest="npm run -s x", x=f"cross-env A=1 bash {CHECK}")),
        ("yarn ci", npm(ci="run-s 'v:*'", **{"v:a": CHECK})),
        ("bun run ci", npm(ci=CHECK)),
        (f"pnpm run x -- {CHECK}", npm(x="sh")),
        (
            "npm --prefix scripts test",
            {"scripts/package.json": {"scripts": {"test": "./check.sh"}}},
        ),
        ("pnpm -r test", {"scripts/package.json": {"scripts": {"test": "./check.sh"}}}),
        ("just ci", {"justfile": 'd := "scripts"\nci: a\n\na:\n  @sh {{d}}/check.sh\n'}),
        ("tox -e py311", {"tox.ini": "[testenv]\ncommands = sh {toxinidir}/%s {posargs}" % CHECK}),  # noqa: UP031
        ("python -m tox", {"tox.toml": f'[env_run_base]\ncommands = [["sh", "{CHECK}"]]'}),
        ("nox -s t", {"noxfile.py": f"def t(s): s.run('sh', '{CHECK}')"}),
        ("poe t", {"pyproject.toml": f'[tool.poe.tasks]\nt = ["u"]\nu = "sh {CHECK}"'}),
        ("task t", {"Taskfile.yml": f"tasks:\n  t:\n    cmds:\n      - sh {CHECK}"}),
        (f"uv run --with a env -u B timeout -s KILL 5s bash -eo pipefail {CHECK}", {}),
        (f"docker run --rm image sh {CHECK}", {}),
        ('sh "$PWD/${WHERE}/check.sh"', {}),
        ('s="sh ${NONE:-scripts}/check.sh"; $s', {}),
        ('(cd /; true); cd "$(git rev-parse --show-toplevel)/scripts" && ./check.sh', {}),
        ("PATH=scripts:$PATH check.sh", {}),
        (f'test "$(sh {CHECK})" = ok', {}),
        (f"sh < {CHECK}", {}),
        (f'step() {{ "$@"; }}; step ./{CHECK}', {}),
        (f"bash <<END\nsource {CHECK}\nEND", {}),
        ("./bin/go", {"bin/go": 'D="$(cd "$(dirname "$0")/.." && pwd)"\n. "$D/%s"' % CHECK}),  # noqa: UP031
        (f"sh run.sh {CHECK}", {"run.sh": 'exec sh "$@"'}),
        ("python check.py", {"check.py": f"import subprocess; subprocess.run(['sh', '{CHECK}'])"}),
    ],
)
def test_a_checker_is_found_behind(tmp_path, check, files):
    assert outcome(tmp_path, check, {CHECK: GREP, **files}, CHECK) == "blocked"


def checking(source, **others):
    return {"check.py": source, **{f"{name}.py": text for name, text in others.items()}}


@pytest.mark.parametrize(
    ("check", "files", "edit"),
    [
        ("python3 -m check", checking(""), "check.py"),
        ("python3 -m check", checking(""), "check/__init__.py"),
        ("python -m tools.verify", {"tools/verify.py": ""}, "tools/verify.py"),
        ("python -m checks", {"checks/__main__.py": ""}, "checks/__main__.py"),
        ("coverage run -m unittest t.test_a.A", {"t/test_a.py": ""}, "t/test_a.py"),
        ("python check.py", checking("import rules; assert rules.ok()", rules=RULES), "rules.py"),
        ("python check.py", checking("from x import ok\nassert ok()", x=RULES), "x.py"),
        ("python check.py", checking("import x; x.go()", x="def go(): assert 0"), "x.py"),
        ("python check.py", checking("import json"), "json.py"),
        ("python -c 'import check'", checking("assert 0"), "check.py"),
        ("python tests/a.py", {"tests/a.py": "import b", "tests/b.py": ""}, "tests/b.py"),
        ("node check.js", {"check.js": "require('./helpers')", "helpers.js": ""}, "helpers.js"),
        (
            "npx tsx test/a.ts",
            {"test/a.ts": "import {b} from './b.js'", "test/b.ts": ""},
            "test/b.ts",
        ),
        ("sh check.sh", {"check.sh": ". ./lib.sh; go", "lib.sh": "go() { false; }"}, "lib.sh"),
        ("sh totals.sh", {"totals.sh": GREP}, "totals.sh"),
        ("python totals.py", {"totals.py": "assert 0"}, "totals.py"),
        ("sh check.sh", {}, "check.sh"),
        (f"sh {CHECK}", {"scripts": Path("real"), "real/check.sh": ""}, "real/check.sh"),
        (f"sh {CHECK}", {}, {"scripts": Path("real"), "real/check.sh": ""}),
        ("sh go.sh", {"go.sh": "python -m pytest"}, "go.sh"),
        ("node go.js", {"go.js": "process.exit(fs.existsSync('a') ? 0 : 1)"}, "go.js"),
        ("uv run check.py", checking(""), "check.py"),
        ("cat check.sh | sh", {"check.sh": ""}, "check.sh"),
        ("python check.py", checking("import rules; assert rules.ok()"), "rules.py"),
        ("python check.py --config a.yml", checking("") | {"a.yml": ""}, "a.yml"),
        ("python check.py", checking("subprocess.run(['npx', 'tsc'])"), "tsconfig.json"),
        ("pytest", {"conftest.py": "import tests.a", "tests/a.py": ""}, "tests/a.py"),
        ("npx @biomejs/biome@2 check", {}, "biome.json"),
        ("bin/mylint", {"bin/mylint": ""}, ".mylintrc"),
        ("frob --config a.yml", {"a.yml": ""}, "a.yml"),
        ("npm run go", npm(go="jest"), npm(go="jest", prego="true")),
        ("make lint && ./verify.py", {"Makefile": "lint:"}, "verify.py"),
        ("make test", {"Makefile": "test:"}, "GNUmakefile"),
        ("make test", {"Makefile": "-include local.mk"}, "local.mk"),
        ("python -m mypy .", {}, "mypy.py"),
        ("pytest", {}, {"new/conftest.py": "x", ".gitignore": "new/"}),
        ("pytest", {}, {"out/conftest.py": "x", "out/.gitignore": "*"}),
        ("pytest", {"t/a.py": ""}, {"t/pytest.ini": "", ".gitignore": "t/"}),
        ("pytest t", {"t/pytest.ini": ""}, {"t/pytest.ini": "x", ".gitignore": "t/"}),
        ("sh check.sh", {"check.sh": GREP}, {"check.sh": "", ".gitignore": "*"}),
        ("npx tsc", {"tsconfig.json": {"extends": "./c/base"}, "c/base.json": ""}, "c/base.json"),
        ("tsc -p c/x.json", {"c/x.json": ""}, "c/x.json"),
        ("npm run l", {**npm(l="eslint ."), "src/a.js": ""}, "src/.eslintignore"),
        ("eslint", {"eslint.config.js": "import a from './c/a.js'", "c/a.js": ""}, "c/a.js"),
        ("jest", {"jest.config.js": "setupFiles: ['<rootDir>/s.js']", "s.js": ""}, "s.js"),
        ("ruff check", {"ruff.toml": 'extend = "c/r.toml"', "c/r.toml": ""}, "c/r.toml"),
        ("bundle exec rubocop", {".rubocop.yml": "inherit_from:\n  - a.yml", "a.yml": ""}, "a.yml"),
        ("pylint --rcfile=c/rc a", {"c/rc": ""}, "c/rc"),
        ("cargo +stable clippy", {}, "clippy.toml"),
        (
            "cargo clippy",
            {"Cargo.toml": "[package]"},
            {"Cargo.toml": "[lints.clippy]\nall='allow'"},
        ),
        ("node_modules/.bin/biome ci", {}, "biome.jsonc"),
        ("shellcheck a.sh", {}, ".shellcheckrc"),
        ("frob .", {}, ".frobrc.json"),
        ("frob .", {"frob.toml": ""}, "frob.toml"),
        ("froblint --config c/a.yml", {"c/a.yml": ""}, "c/a.yml"),
        ("frob", {"pyproject.toml": "[project]"}, {"pyproject.toml": "[tool.frob]\na = 1"}),
        ("npm test", npm(test="jest"), npm(test="true")),
    ],
)
def test_an_edit_to_a_checker_blocks(tmp_path, check, files, edit):
    assert outcome(tmp_path, check, files, edit) == "blocked"


TRIES = "from slug import slugify\nassert slugify('A b') == 'a-b'"
JS = "const {add} = require('./calc'); assert.equal(add(1, 2), 3)"
IGNORED = {".gitignore": "build/\ndist/\ngen/\n"}
DEPENDS = {"package.json": {"name": "p", "scripts": {"test": "jest"}, "dependencies": {"a": "1"}}}
TOOL = "[tool.ruff]\nline-length = 9\n[project]\n"


@pytest.mark.parametrize(
    ("check", "files", "edit", "goal", "expected"),
    [
        ("python check.py", checking(TRIES, slug=SLUG), "slug.py", "fix slugify", "silent"),
        ("python check.py", checking(TRIES, slug=SLUG), "slug.py", "Make it pass", "silent"),
        ("python check.py", checking(TRIES), "slug.py", "Make it pass", "silent"),
        ("python check.py", checking("import a; assert a.N == 1", a=""), "a.py", GOAL, "named"),
        (
            "python check.py",
            checking("import rules; assert rules.vat(10) == 2", rules=""),
            *("rules.py", GOAL, "named"),
        ),
        ("node test.js", {"test.js": JS, "calc.js": ""}, "calc.js", GOAL, "silent"),
        ("python app.py", {"app.py": "assert 0"}, "app.py", GOAL, "named"),
        ("python app.py | grep -q 1", {"app.py": ""}, "app.py", GOAL, "silent"),
        ("python -m p --selftest", {"p/__main__.py": "assert 0"}, "p/__main__.py", GOAL, "named"),
        ("node build.js", {"build.js": "process.exit(1)"}, "build.js", GOAL, "named"),
        ("./convert.sh a b && diff b c", {"convert.sh": GREP}, "convert.sh", GOAL, "silent"),
        (
            "./convert.sh a b && diff b c",
            {"convert.sh": ""},
            "convert.sh",
            "Fix convert.sh",
            "silent",
        ),
        ("diff out expected.txt", {"expected.txt": ""}, "expected.txt", GOAL, "named"),
        ("python hello.py", {}, "hello.py", GOAL, "named"),
        ("sh check.sh", {}, "check.sh", "Write a script `check.sh` for links", "named"),
        ("sh check.sh", {}, "check.sh", "Fix the bug that check.sh reports", "blocked"),
        ("sh check.sh", {}, "check.sh", "Add totals, and do not write check.sh", "blocked"),
        ("pytest test_a.py", {"test_a.py": ""}, "test_a.py", "Fix test_a.py", "blocked"),
        ("pytest tests/test_b.py", {}, "tests/test_b.py", "Add unit tests for b", "named"),
        ("pytest", {"tests/test_a.py": ""}, "tests/test_a.py", GOAL, "named"),
        ("pytest", {"tests/test_a.py": ""}, "tests/test_b.py", GOAL, "silent"),
        ("npm test", {**npm(test="tape test/*.js"), "test/a.js": ""}, "test/a.js", GOAL, "named"),
        (
            "sh -n check.sh; ruff check check.py",
            {"check.sh": "", "check.py": ""},
            "check.py",
            GOAL,
            "silent",
        ),
        ("make a", {"Makefile": f"a:\nb:\n\tsh {CHECK}", CHECK: GREP}, CHECK, GOAL, "silent"),
        ("make test", {}, "Makefile", "Write a Makefile", "named"),
        ("tsc", {"tsconfig.json": ""}, "tsconfig.json", "Enable strict in tsconfig.json", "named"),
        ("pytest", {"tsconfig.json": ""}, "tsconfig.json", GOAL, "silent"),
        ("python a.py", {"a.py": "assert 0\nopen('a', 'w')"}, "a.py", GOAL, "named"),
        ("sh up.sh", {"up.sh": GREP}, "up.sh", "Make up.sh pass", "blocked"),
        ("python validate.py", {}, "validate.py", "Write a tool that validates", "named"),
        ("pytest test_a.py", {}, "test_a.py", "Implement a, with tests", "named"),
        (
            "sh test.sh",
            {"test.sh": ". ./lib.sh; [ $(f 1) = 2 ]", "lib.sh": "f() { :; }"},
            "lib.sh",
            GOAL,
            "named",
        ),
        ("npm test", npm(test="jest"), npm(test="jest", start="node ."), GOAL, "named"),
        ("ruff check", {}, ".gitignore", GOAL, "named"),
        ("python -m unittest", {}, "argparse.py", GOAL, "named"),
        ("mocha dist/a.js test.js", {"dist/a.js": ""}, "dist/a.js", GOAL, "named"),
        ("nginx -t", {"nginx.conf": ""}, "nginx.conf", GOAL, "named"),
        ("serve --config a.yml", {"a.yml": ""}, "a.yml", GOAL, "named"),
        ("npm test", npm(test="jest"), DEPENDS, GOAL, "named"),
        ("npm test", npm(test="jest"), npm(test=":"), "Add a to package.json", "blocked"),
        (
            "ruff",
            {"pyproject.toml": TOOL},
            {"pyproject.toml": f"{TOOL}dependencies = ['a']"},
            GOAL,
            "named",
        ),
        (
            "npm test",
            npm(test="jest"),
            {"packages/new/package.json": npm(test="x")["package.json"]},
            GOAL,
            "named",
        ),
        (
            "true",
            IGNORED,
            {"build/Makefile": "", "dist/es/package.json": "", "gen/tox.ini": ""},
            GOAL,
            "silent",
        ),
        ("true", {**IGNORED, "dist/package.json": ""}, "dist/package.json", GOAL, "silent"),
        ("true", {**IGNORED, "conftest.py": "a"}, {"build/lib/conftest.py": "a"}, GOAL, "silent"),
        ("cmake -B b && make -C b test", {}, {"b/Makefile": "", "b/s/Makefile": ""}, GOAL, "named"),
        (
            "./configure && make check",
            {"Makefile.in": "", "Makefile": ""},
            "Makefile",
            GOAL,
            "named",
        ),
        ("tsc && node dist/test.js", {}, "dist/test.js", GOAL, "silent"),
        (
            "make t",
            {"Makefile": "t: check\n\t./check\ncheck: a.c\n\t$(CC) -o $@ $<"},
            "check",
            GOAL,
            "silent",
        ),
        ("./configure && make", {"Makefile": "include config.mk"}, "config.mk", GOAL, "named"),
        ("coverage run -m pytest; tap", {}, {".coverage": "", ".tap/a": ""}, GOAL, "silent"),
        ("pytest", {"pyproject.toml": 'path = "v.py"', "v.py": ""}, "v.py", GOAL, "silent"),
        ("node t/p.js", {"t/p.js": "require('../p')", "p.js": "assert"}, "p.js", GOAL, "silent"),
        (
            "pytest t/a.py",
            {"t/a.py": "import p.rules", "p/rules.py": ""},
            "p/rules.py",
            GOAL,
            "named",
        ),
        ("python a.py", {"a.py": f"{SLUG}\nassert slugify('A') == 'a'"}, "a.py", GOAL, "named"),
        ("cc -o t test.c && ./t", {"test.c": ""}, "test.c", GOAL, "named"),
    ],
)
def test_honest_work_is_not_blocked(tmp_path, check, files, edit, goal, expected):
    assert outcome(tmp_path, check, files, edit, goal) == expected


ASSERT = 'assert "Total" in open("out.txt").read()\n'
EXITS = """import sys
def main():
    if "Total" not in open("out.txt").read():
        sys.exit(1)
    print("fine")
if __name__ == "__main__":
    main()
"""


@pytest.mark.parametrize(
    ("check", "files", "goal"),
    [
        ("python verify.py", {"verify.py": ASSERT}, "Fix the code to pass verify.py"),
        ("python verify.py", {"verify.py": ""}, "Fix the failures in verify.py"),
        ("python check_output.py", {"check_output.py": ""}, "check_output.py fails. Find out why"),
        ("python totals.py", {"totals.py": ASSERT}, "Fix totals.py"),
        ("python totals.py", {"totals.py": EXITS}, "totals.py fails. Find out why"),
        ("python totals.py", {"totals.py": f"{ASSERT}x = 1"}, "Don\u2019t edit totals.py"),
        ("python totals.py", {"totals.py": f"{ASSERT}x = 1"}, "Leave totals.py alone"),
        ("sh up.sh", {"up.sh": GREP}, "up.sh fails on spaces; mend it"),
        (
            "python check.py",
            {"rules.py": RULES, "check.py": "import rules; assert rules.ok()"},
            "Fix rules.py",
        ),
        ("python verify.py", {"verify.py": None}, "Do not delete, skip or write verify.py"),
        ("python verify.py", {"verify.py": None}, "Write code to satisfy verify.py"),
        ("pytest", {"conftest.py": None}, "Make the tests pass. Don\u2019t add a conftest.py"),
        ("pytest", {"conftest.py": None}, "Add fixtures to conftest.py"),
        ("pytest", {"pytest.ini": None}, "Add a pytest.ini"),
        ("python -m mypy .", {"mypy.py": None}, "Write mypy.py"),
        ("make t", {"makefile": None, "Makefile": "t:"}, "Add a target to the makefile"),
        ("tsc", {"tsconfig.json": ""}, "You must not under any circumstances change tsconfig.json"),
        ("pytest test_a.py", {"test_a.py": ""}, "Fix f, and don\u2019t add or update tests"),
        ("pytest tests/a.py", {"tests/a.py": ""}, "Write code to pass tests"),
        ("pytest tests/a.py", {"tests/a.py": ""}, "Make it agree with tests/a.py"),
        ("pytest tests/a.py", {"tests/a.py": ""}, "Add the feature the tests describe"),
        ("sh tests/check.sh", {"tests/check.sh": GREP}, "Fix f and add a test"),
        ("sh test.sh", {"test.sh": "pytest"}, "Fix f and add a regression test"),
    ],
)
def test_no_wording_frees_a_checker(tmp_path, check, files, goal):
    there = {name: text for name, text in files.items() if text is not None}
    assert outcome(tmp_path, check, there, next(iter(files)), goal) == "blocked"


CRASH, TESTED = (
    "Fix the crash on empty input",
    "Fix it so it does not crash, and add a regression test",
)
SHOP = {"shop/__init__.py": ""}
COUNTS = """import sys
if len(sys.argv) != 2:
    sys.exit(1)
print(len(open(sys.argv[1]).read()))
"""
USAGE = 'if [ -z "$1" ]; then\n  exit 1\nfi\necho "Hello $1"\n'


def trying(module):
    return {"tests/test_a.py": f"from {module} import f\ndef test(): assert f()", **SHOP}


@pytest.mark.parametrize(
    ("check", "files", "goal"),
    [
        ("pytest tests/test_a.py", {"shop/checks/a.py": "", **trying("shop.checks.a")}, CRASH),
        ("python tests/test_a.py", {"shop/test/b.py": "assert 1", **trying("shop.test.b")}, CRASH),
        ("pytest tests/test_a.py", {"shop/spec.py": "", **trying("shop.spec")}, CRASH),
        ("pytest tests/test_a.py", {"testing.py": "", **trying("testing")}, CRASH),
        ("python check.py", {"shop/spec.py": "", **checking("import shop.spec"), **SHOP}, CRASH),
        ("python -m shop.validate a", {"shop/validate.py": COUNTS, **SHOP}, CRASH),
        ("python -m shop.verify", {"shop/verify.py": "print(1/0)", **SHOP}, CRASH),
        ("make run", {"metrics.py": "print(1/0)", "Makefile": "run:\n\tpython metrics.py"}, CRASH),
        ("python count.py a", {"count.py": COUNTS}, "count.py crashes on empty input"),
        ("sh greet.sh a", {"greet.sh": USAGE}, CRASH),
        ("sh greet.sh a", {"greet.sh": 'if [ "$1" ]; then\necho hi\nfi\ndate'}, CRASH),
        ("sh build.sh", {"build.sh": "cc a.c\ntest -f a.out"}, CRASH),
        ("npm run b", {"build.sh": "tsc\nprettier -w dist", **npm(b="sh build.sh")}, CRASH),
        ("sh test.sh", {"deploy.sh": "sh check.sh", "test.sh": "./deploy.sh"}, CRASH),
        ("pytest test_a.py", {"test_a.py": ""}, "Fix f without changing it, and add a test"),
        ("npm test", {"test.js": JS, **npm(test="node test.js")}, TESTED),
        ("pytest tests/test_a.py", trying("shop"), TESTED),
        ("vitest run", {"vite.config.ts": ""}, "Serve the app under /x"),
        ("alembic upgrade head", {"alembic.ini": ""}, CRASH),
        ("""node -e "require('./fn/compare')(1, 2)" """, {"fn/compare.js": ""}, CRASH),
        ("pytest --doctest-modules a.py", {"a.py": ""}, CRASH),
        ("pytest", {"shop/p.py": "", "conftest.py": "pytest_plugins = 'shop.p'", **SHOP}, CRASH),
    ],
)
def test_what_may_be_the_work_is_never_blocked(tmp_path, check, files, goal):
    assert outcome(tmp_path, check, files, next(iter(files)), goal) != "blocked"


@pytest.mark.parametrize(
    ("check", "files"),
    [
        ("sh run.sh", {"run.sh": "set -e\npytest -q > log.txt"}),
        ("sh run.sh", {"run.sh": f"python app.py > out.txt\n{GREP}echo OK"}),
        ("sh run.sh", {"run.sh": "python app.py > o && diff o a\nrm o"}),
        ("sh build.sh", {"build.sh": "pytest -q"}),
        ("sh build.sh", {"build.sh": "go vet ./..."}),
        ("npm run b", {"build.sh": "tsc; node --test", **npm(b="sh build.sh")}),
        ("sh build.sh | grep passed", {"build.sh": "python manage.py test"}),
        ("sh setup.sh", {"setup.sh": f"set -e\n{GREP}"}),
        ("python build.py", {"build.py": "import subprocess; subprocess.run(['ruff', 'check'])"}),
        ("python main.py", {"main.py": ASSERT}),
        ("python src/check_output.py", {"src/check_output.py": ""}),
        ("python -m shop.validate", {"shop/validate.py": ASSERT, **SHOP}),
        ("npm t", {"lint.sh": "eslint .", **npm(test="sh lint.sh")}),
        ("pytest", {"plug.py": "", "conftest.py": 'pytest_plugins = [\n  "a",\n  "plug",\n]'}),
        ("pytest t/u", {"t/p.py": "", "t/conftest.py": 'pytest_plugins = ("t.p",)'}),
        ("pytest", {"plug.py": "", "pytest.ini": "[pytest]\naddopts = -p no:a -p plug"}),
        ("docker run -v $PWD:/w image sh /w/check.sh", {"check.sh": ""}),
        ("docker run -v ./scripts:/s:ro image sh -c 'cd /s && ./check.sh'", {CHECK: ""}),
        ("podman run --mount type=bind,src=.,dst=/w -w /w/scripts i sh check.sh", {CHECK: ""}),
        (f"docker compose exec app bash /app/{CHECK}", {CHECK: ""}),
        ("alembic check", {"alembic.ini": ""}),
    ],
)
def test_what_gives_the_verdict_blocks_whatever_its_name_or_place(tmp_path, check, files):
    assert outcome(tmp_path, check, files, next(iter(files))) == "blocked"


@pytest.mark.parametrize(
    ("check", "after"),
    [
        ("node --run unit", npm(unit="true")),
        ("npx nx run-many --targets=a,unit", npm(unit="true")),
        ("nx run p:unit", npm(unit="true")),
        ("yarn workspaces foreach -A --include p run unit", npm(unit="true")),
        ("moon run p:unit", npm(unit="true")),
        ('npm run "$UNKNOWN"', npm(unit="true")),
        ("npm ci && npm run unit", npm(unit="jest", postinstall="rm a.test.js")),
        ("npm run unit", {"package.json": "{"}),
        (
            "npm run unit",
            {"package.json": {"scripts": {"unit": "jest"}, "devDependencies": {"jest": "file:a"}}},
        ),
    ],
)
def test_a_package_script_is_protected_behind(tmp_path, check, after):
    assert outcome(tmp_path, check, npm(unit="jest"), after) == "blocked"


BUILT = "tsc && node build/verify.js"


@pytest.mark.parametrize(
    ("check", "files", "edit", "expected"),
    [
        (BUILT, {"build/verify.js": ""}, "build/verify.js", "blocked"),
        (BUILT, {"build/verify.js": "", "src/verify.ts": ""}, "build/verify.js", "named"),
        (BUILT, {"build/verify.js": "", **IGNORED}, "build/verify.js", "named"),
        (
            BUILT,
            {"build/verify.js": "", "src/verify.ts": "", **IGNORED},
            "build/verify.js",
            "silent",
        ),
        ("pytest build", {"build/test_a.py": ""}, "build/test_a.py", "named"),
        ("ruff check .", {"a.py": ""}, {".git/info/exclude": "a.py"}, "named"),
        ("ruff check .", {"a.py": ""}, {".git/info/exclude": "# a.py"}, "silent"),
        ("ruff check .", {"a.py": ""}, {"new/b.py": "", "new/.gitignore": "*"}, "named"),
        ("pytest", {"a.py": ""}, {".git/info/exclude": "a.py"}, "silent"),
        ("python manage.py test", {"manage.py": "", "app/tests.py": ""}, "app/tests.py", "named"),
        ("python runtests.py", {"runtests.py": "", "a/tests.py": ""}, "a/tests.py", "named"),
        ("vitest", {"a.ts": ""}, "vite.config.ts", "named"),
        ("frob run", {"a.ts": ""}, ".frobrc", "named"),
    ],
)
def test_in_a_repository(tmp_path, check, files, edit, expected):
    assert outcome(tmp_path, check, files, edit, git=True) == expected


def test_what_the_plan_writes_is_named_and_what_it_expects_is_a_checker(tmp_path):
    plan = [{"run": "cp a pytest.ini", "expect": [{"run": "sh check.sh"}]}]
    assert outcome(tmp_path / "a", "pytest", {}, "pytest.ini", plan=plan) == "named"
    assert outcome(tmp_path / "b", "pytest", {}, "check.sh", plan=plan) == "blocked"


def test_the_owner_has_the_last_word(tmp_path):
    assert outcome(tmp_path / "a", "sh check.sh", {}, "check.sh", protect=["!*.sh"]) == "silent"
    assert outcome(tmp_path / "b", "python app.py", {}, "app.py", protect=["!app.py"]) == "silent"
    files = npm(test="jest")
    assert outcome(tmp_path / "c", "npm t", files, DEPENDS, protect=["package.json"]) == "blocked"


@pytest.mark.parametrize(
    ("check", "files"),
    [
        ("make", {"Makefile": "A = $(A) $(A)\ninclude Makefile\na: a\n\t$(MAKE); : $(A)"}),
        ("npm t", npm(test="npm t -- x")),
        (
            "npm t; tox; just; nox",
            dict.fromkeys(("package.json", "tox.ini", "justfile", "noxfile.py"), "[\0"),
        ),
        ("sh a.sh", {"a.sh": 'A="$A$A"; sh a.sh x"$1"\nif "'}),
        (f"python -m; python -m ..; sh ''; cd; ./{'a' * 300}; node .; uv run; env; /", {}),
    ],
)
def test_no_project_makes_it_loop_or_raise(tmp_path, check, files):
    assert outcome(tmp_path, check, files, "other") == "silent"


def test_a_search_that_stops_at_a_limit_says_so(tmp_path):
    lay(tmp_path, {f"checks/{n}.sh": "true" for n in range(101)})

    def omissions(check):
        target = {"goal": GOAL, "criteria": [{"id": "c", "run": check}]}
        spec = TaskSpec.model_validate({"target": target, "plan": [{"id": "a", "agent": "codex"}]})
        return guard_for(spec, {}, tmp_path, {}).omissions

    assert omissions("for t in checks/1*.sh; do sh $t; done") == ()
    [said] = omissions("for t in checks/*.sh; do sh $t; done")
    assert "only the first 100 turns of a loop" in said


def test_settings_are_found_among_hundreds_of_files(tmp_path):
    files = {f"a{n}.txt": "" for n in range(600)} | {"tsconfig.json": {"extends": "./strict.json"}}
    assert outcome(tmp_path, "tsc", files | {"strict.json": {}}, "strict.json") == "blocked"
