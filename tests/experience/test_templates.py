"""One lesson, and what it makes of another failure."""

import os
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toedac.domain.failures import Remedy
from toedac.domain.shell import simple_commands
from toedac.experience.diagnosis.found import Subject
from toedac.experience.fixes.slots import render, values_of
from toedac.experience.templates.template import apply, learn
from toedac.experience.templates.things import named_by

THERE, HERE = "/srv/shop", "/home/my project"
NO_MODULE = "ModuleNotFoundError: No module named '{}'"
NO_FILE = "cat: {}: No such file or directory"
NO_FOLDER = "sh: 1: cannot create {}: Directory nonexistent"
NOT_OPENED = "FileNotFoundError: [Errno 2] No such file or directory: '{}'"
LOCKED = "fatal: Unable to create '{}/.git/index.lock': File exists."


def taught(fix, error, command="run", kind="run"):
    return learn(Remedy(kind=kind, command=fix), named_by(error, command, THERE), THERE)


def made(template, error, command="run"):
    """A look-alike's command has a question mark."""
    applied = template and apply(template, named_by(error, command, HERE), HERE)
    return applied and applied.fix.command + "?" * (not applied.same_shape)


@pytest.mark.parametrize(
    ("error", "learnt", "fix", "met", "expected"),
    [
        (NO_MODULE, "alpha", "pip install alpha", "beta", "pip install beta"),
        (NO_MODULE, "alpha.core", "pip install alpha", "beta", "pip install beta"),
        (NO_MODULE, "alpha", "cp vendor/alpha.py .", "beta", "cp vendor/beta.py ."),
        (NO_FILE, "a", "touch a", "b", "touch b"),
        (NO_FILE, "a.ini", "cp a.ini.example a.ini", "c/b.env", "cp c/b.env.example c/b.env"),
        (NO_FILE, "data/eu/in.csv", "./fetch eu", "data/us/in.csv", "./fetch us"),
        (NO_FILE, "data/eu/raw/in.csv", "./fetch eu", "data/us/raw/in.csv", "./fetch us"),
        (NO_FILE, "data/eu/in.csv", "./fetch eu", "logs/us/app.log", "./fetch us?"),
        (NO_FOLDER, "out/a.html", "mkdir -p out", "site/x/b.css", "mkdir -p site/x"),
        (NO_FOLDER, "out/a.html", "mkdir -p out", "b.css", None),
        (NOT_OPENED, "a.csv", "python gen.py -o a.csv", "b.csv", "python gen.py -o b.csv"),
        (NOT_OPENED, "a.csv", "python gen.py -o a.csv", "key.pem", "python gen.py -o key.pem?"),
        (NOT_OPENED, f"{THERE}/a", "touch a", f"{HERE}/my b", "touch 'my b'"),
        (NOT_OPENED, "a", "touch a", "/etc/passwd", None),
        (NOT_OPENED, "a", "touch a", "../b", None),
        (NOT_OPENED, "a", "touch a", "-rf", None),
        (LOCKED, THERE, f"rm {THERE}/.git/index.lock", HERE, f"rm '{HERE}'/.git/index.lock"),
        (LOCKED, THERE, f"rm {THERE}/.git/index.lock", "/srv/other", None),
        ("Error: profile '{}' is not set up", "eu", "./init eu", "us", "./init us"),
        ("Error: profile '{}' is not set up", "eu", "./init --for=eu", "us", "./init --for=us"),
        ("error: {} is not ready", "alpha", "touch alpha.ready", "beta", "touch beta.ready"),
        ("Error: tenant {} has no schema", "acme", "./migrate acme", "zed", "./migrate zed"),
    ],
)
def test_a_name_in_the_error(error, learnt, fix, met, expected):
    assert made(taught(fix, error.format(learnt)), error.format(met)) == expected


@pytest.mark.parametrize(
    "fix",
    [
        "alpha --setup",
        "./alpha.sh",
        "true && sudo alpha",
        "sh -c 'alpha --setup'",
        "X=1 timeout 5 alpha",
        "setup --alpha",
        "export alpha=1",
        "rm /tmp/alpha.lock",
        "rm ~/alpha ../alpha",
        'mv "/srv/shared data/alpha" .',
        r"mv /srv/shared\ data/alpha .",
        "cd /opt && rm alpha",
        "git -C ../lib checkout alpha",
        "awk '{print}' alpha",
        "pip install alphabet",
    ],
)
def test_output_chooses_no_program_option_variable_or_place_outside(fix):
    assert taught(fix, NO_MODULE.format("alpha")) is None


def test_an_argument_of_the_failed_command():
    template = taught("./provision eu", "error: not provisioned", "./deploy eu --now")
    assert made(template, "error: not provisioned", "./deploy us --now") == "./provision us"
    assert made(template, "error: not provisioned", "./destroy us --now") is None
    assert made(template, "error: no quota left", "./deploy us --now") is None
    assert taught("npm run generate", "error: stale", "npm run build") is None


def test_a_stand_in_is_for_the_same_command_on_another_argument():
    template = taught("python3 a.py", "sh: 1: python: not found", "python a.py", "instead")
    assert made(template, "sh: 1: python: not found", "python b.py") == "python3 b.py"
    assert made(template, "sh: 1: python: not found", "python b.py --dry-run") is None


def test_the_workspace_alone_is_a_slot_too():
    template = taught(f"rm -r {THERE}/cache {THERE}-old", "error: the cache is stale")
    assert made(template, "error: the cache is stale") == f"rm -r '{HERE}'/cache {THERE}-old"


def test_a_fix_with_a_path_that_only_its_own_failure_had_teaches_nothing():
    python = "/venvs/shop/bin/python"
    assert taught(f"{python} -m pip install alpha", f"{python}: No module named alpha") is None
    assert taught(f"{python} -m pip install alpha", NO_MODULE.format("alpha"), python) is None


def test_what_may_be_a_subcommand_or_another_service_is_doubtful_unless_the_command_has_it():
    for fix, error, command in (
        ("./migrate acme", "Error: tenant acme has no schema", "./report acme"),
        ("fuser -k 8080/tcp", "listen EADDRINUSE: address already in use :::8080", "serve 8080"),
    ):
        assert taught(fix, error).doubtful and not taught(fix, error, command).doubtful
    assert not taught("touch acme.ready", "error: acme is not ready").doubtful


PIECES = [*"ab./-~ ;&|$`'\"\\\n\t*?<>(){}#=@!:", "..", "--", "$(x)", "/etc/", f"{HERE}/", "é", "\0"]
HOSTILE = st.lists(st.sampled_from(PIECES + ["a", "b", "/"] * 8), max_size=8).map("".join)
LESSONS = [
    (NO_MODULE, "alpha", "pip install alpha"),
    (NO_MODULE, "alpha", 'cp "vendor/alpha.py" .'),
    (NO_FILE, "conf/alpha.ini", "cp 'templates/alpha.ini' conf/alpha.ini"),
    (NO_FOLDER, "out/page", f"mkdir -p {THERE}/out"),
    (NOT_OPENED, "data/alpha/in.csv", "fetch alpha --to=data/alpha"),
    ("Error: profile '{}' is not set up", "alpha", "init alpha"),
    ("error: not provisioned", "alpha", "provision alpha"),
]
TEMPLATES = [
    (error, fix, taught(fix, error.format(name), f"run {name}")) for error, name, fix in LESSONS
]


def require_same_outline(command, like):
    """One command, of as many words, with the same options, and no path out of the workspace."""
    assert len(simple_commands(command)) == 1
    words, theirs = shlex.split(command), shlex.split(like)
    assert (len(words), words[0]) == (len(theirs), theirs[0])
    for word, their in zip(words[1:], theirs[1:], strict=True):
        assert word.startswith("-") == their.startswith("-")
        assert not set(word) & set(";&|$`<>*?~\n\\'\"")
        path = os.path.normpath(os.path.join(HERE, word.removeprefix("--to=")))  # noqa: PTH118
        assert f"{path}/".startswith(f"{HERE}/")


@pytest.mark.slow
@settings(max_examples=200, derandomize=True, deadline=None)
@given(HOSTILE)
def test_no_output_adds_a_flag_a_command_or_a_path_outside_the_workspace(name):
    for error, fix, template in TEMPLATES:
        assert template, fix
        if command := made(template, error.format(name), f"run {shlex.quote(name)}"):
            require_same_outline(command.removesuffix("?"), fix)
    for kind in ("module", "command", "package", "path", "port", "host", "variable", "name"):
        values = values_of([Subject(kind, name)], HERE)
        for slot in values:
            for text in ("tool {%s}", 'tool "{%s}"', "tool '{%s}'", "tool --to={%s}"):
                require_same_outline(render(text % slot, values), text)
