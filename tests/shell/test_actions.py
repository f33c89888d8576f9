"""Which shell runs a command, a `cd` that fails, editors, and $TOEDAC_OUTPUT."""

import shutil
from dataclasses import replace

import pytest

from toedac.domain.checks import Check
from toedac.execution.checks import evaluate
from toedac.execution.processes.outputs import read_outputs
from toedac.execution.scripts.dialect import bash_syntax
from toedac.execution.scripts.parser import parse
from toedac.execution.scripts.tree import commands_in


def run(shell, text, mode=None):
    ran = replace(shell, mode=mode).run(text, 60)
    return ran.ending.code, ran.output.head.decode()


@pytest.mark.parametrize(
    "text",
    [
        "cd build\nrm log",
        "cd build 2>/dev/null; rm log",
        "pushd build; rm log",
        "mkdir log/x && cd log/x\nrm log",
        "[ -f log ] && cd build; rm log",
        "for d in build; do cd $d; rm log; done",
        "enter() { cd build; }; enter; rm log",
        "(cd build; rm log)",
        "sh -c 'cd build; rm log'",
    ],
)
def test_a_cd_that_fails_unread_ends_an_action(shell, text):
    assert run(shell, text)[0] != 0
    assert (shell.folder / "log").exists()


@pytest.mark.parametrize(
    "text",
    [
        "cd build || mkdir build",
        "cd build && ls",
        "if cd build; then ls; fi",
        "cd build; echo $?",
        "[ -d build ] && cd build",
        "rm nothing",
        "./suite | tee a",
    ],
)
def test_an_action_goes_on_after_any_other_failure(shell, text):
    code, printed = run(shell, f"{text}\necho end")
    assert (code, printed[-4:]) == (0, "end\n")


def test_a_posix_script_is_run_by_sh_as_ever(shell):
    text = 'echo \'a\\nb\' $0 {"a":1,"b":2}; cd sub\necho $LINENO; nothing'
    assert run(shell, text) == run(shell, text, "posix")
    ran = shell.run(text, 60, check=True)
    assert (ran.ending.code, ran.output.head.decode()) == run(shell, text, "posix")


def test_the_modes(shell):
    assert run(shell, "./suite | cat; echo on", "strict") == (3, "1 failed\n")
    assert run(shell, "cd build 2>&-; echo on", "posix") == (0, "on\n")
    lax, strict = replace(shell, mode="posix"), replace(shell, mode="strict")
    assert evaluate(Check(run="./suite | tee a; true"), lax).verdict == "met"
    assert evaluate(Check(run="cd build && ls\necho ok"), strict).verdict == "unmet"


def test_bash_reads_no_start_up_file(shell):
    shell = shell.adding({"BASH_ENV": str(shell.folder / "suite")})
    assert run(shell, "[[ a ]] && echo on") == (0, "on\n")


def test_without_bash_its_syntax_is_refused(shell, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    refusal = "cannot start: {} needs bash, which is not installed\n"
    assert run(shell, "true &> a") == (126, refusal.format("`&>`"))
    assert run(shell, "true", "strict") == (126, refusal.format("`shell: strict`"))
    assert evaluate(Check(run="./suite | tee a"), shell).verdict == "unmet"


@pytest.mark.parametrize(
    ("text", "bash"),
    [
        *((text, True) for text in ("source x", "a <<< b", "a >& log", "echo $'a'", "a+=b")),
        *((text, True) for text in ("echo ${a//b/c}", 'echo "${a:0:1}"', "echo -e a", "a {1..3}")),
        *((text, True) for text in ("set -euo pipefail", "function f { a; }", "echo $((i++))")),
        *((text, True) for text in ("trap a ERR", "read -ra x", "echo $RANDOM", "test a == b")),
        *((text, False) for text in ("echo '[[ &> $(<a)'", "a & >b", "a 2>&1 >&-", "echo ${a:-b}")),
        *((text, False) for text in ("find -exec a {} +", "grep -E a{1,2}", "((a); b)", "a # &>")),
        *((text, False) for text in ("cat <<E\n[[ {a,b}\nE", "echo ${a%/*} ${#a}", "git a @{u}")),
    ],
)
def test_what_needs_bash(text, bash):
    assert bool(bash_syntax(parse(text))) == bash


def test_the_simple_commands_of_a_script():
    text = "A=1 \"py\"test $X >o\nfor f in $(ls a); do\n\\sh -c 'x y' <<E; done\nno command\nE"
    found = [[word.text for word in each.words] for each in commands_in(parse(text).block)]
    assert found == [["pytest", "$X"], ["ls", "a"], ["sh", "-c", "x y"]]


def test_an_editor_never_waits_and_changes_nothing_in_silence(shell):
    waits = dict.fromkeys(("EDITOR", "VISUAL", "GIT_EDITOR", "PAGER"), "sleep 600 #")
    shell = replace(shell, environment={**shell.environment, **waits})
    run(
        shell,
        "git init -q; git config user.name a; git config user.email a@example.org; git add log\n"
        "git config core.editor 'sleep 600 #'; git config sequence.editor 'sleep 600 #'",
    )
    code, printed = run(shell, "git commit")
    assert code == 1 and "no editor can open in a task" in printed
    assert run(shell, "git commit -qm one && git rebase -i --root")[0] == 1
    assert run(shell, "false || vim log") == (1, "error: no editor can open in a task\n")
    assert run(shell, "$EDITOR log || $PAGER log") == (0, "INFO up\nWARN slow\n")
    assert run(shell, "EDITOR='echo two >' git commit -q --amend")[0] == 0
    assert run(shell, "git -c core.editor='echo three >>' commit -q --amend")[0] == 0
    assert run(shell.adding({"GIT_EDITOR": "true"}), "git rebase -q -i --root")[0] == 0
    assert run(shell, "git log --format=%B")[1].split() == ["two", "three"]


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (b"A=1\n\nB = x=y<<z\nC=", {"A": "1", "B": " x=y<<z", "C": ""}),
        (b"\xef\xbb\xbfA=1\r\nB<<END\r\nx\r\n\r\nC=2\r\nEND\r\n", {"A": "1", "B": "x\n\nC=2"}),
        ("A=é\r\n".encode("utf-16"), {"A": "é"}),
        (b"A<<a=b\n END\na=b", {"A": " END"}),
    ],
)
def test_outputs(written, values):
    assert read_outputs(written) == (values, None)


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        (b"A=first\nsecond\n", "line 2 of $TOEDAC_OUTPUT is invalid: it is not NAME=value"),
        (b"export A=1", "line 1 of"),
        (b"=1", "line 1 of"),
        (b"\nA<<END\nxEND\n", "line 2 of $TOEDAC_OUTPUT is invalid: no later line is just the END"),
    ],
)
def test_outputs_that_are_not_understood(written, problem):
    assert problem in read_outputs(written).problem


def test_outputs_over_the_limit_are_not_cut(shell):
    ran = shell.run('yes A=1 | head -n 300000 > "$TOEDAC_OUTPUT"', 60)
    assert "more than 1 MB" in read_outputs(ran.written).problem
