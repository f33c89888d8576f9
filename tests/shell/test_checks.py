"""A check is unmet if a command has failed and nothing read its status."""

import sys
from dataclasses import replace

import pytest

from toedac.domain.checks import Check
from toedac.execution.checks import evaluate
from toedac.execution.scripts import programs
from toedac.execution.secrets.vault import Vault
from toedac.experience.diagnosis.fingerprint import fingerprint, headline

PYTHON = f"{sys.executable} -IS"


def cases(text):
    """One a line; ⏎ is a line end inside one."""
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


UNMET = cases(r"""
    ./suite⏎echo ok
    ./suite # it's a comment⏎exit 0
    ./suite \⏎  --all⏎⏎\echo ok
    ./suite | tee a | tail -n 3
    ./suite 2>&1 | /usr/bin/env LC_ALL=C stdbuf -oL sed 's/^/> /' | /bin/cat
    ./suite |& tee a
    ./suite | head -n 1
    ./suite | awk '{print $1}' | sort -u
    ./suite | grep -v noise
    ./suite | while read -r line; do echo "> $line"; done
    indent() { sed 's/^/  /'; }; ./suite | indent
    sh -c 'echo a; echo b; sleep 0.05; echo c; exit 1' | head -n 1
    sh -c 'seq 200000; exit 1' | sed 2q
    exec ./suite | tee a
    { ./suite || exit 1; } | tee a
    set -e; ./suite | tee a
    set +e; ./suite | tee a
    set +e; { ./suite; } | tee a
    set +e; set -e; cd nowhere && true; echo ok
    ./suite | tee a && echo ok
    ./suite | tee a || exit 1
    ./suite | tee a; exit $?
    ./suite | tee a; rc=$?; rm a; [ $rc = 0 ]
    if ./suite | tee a; then echo ok; else exit 1; fi
    if ! ./suite | tee a; then exit 1; fi
    ! ./suite | tee a
    diff log suite | head
    grep ERROR log | tail -n 1
    grep ERROR log⏎echo ok
    cd nowhere && true⏎echo ok
    ./suite && echo ok⏎true
    test -f log && test -f report⏎echo ok
    ! grep -q WARN log⏎echo ok
    for f in report log; do test -f $f; done
    for i in 1 2; do ./suite && break; done; echo ok
    ls | while read f; do test -f $f || exit 1; done; echo ok
    while read line; do :; done < report; echo ok
    (exit 1); echo ok
    if true; then (./suite) fi; echo ok
    { ./suite; true; } || exit 1
    f() { ./suite; true; }; if f; then echo ok; fi
    x=$(./suite)⏎echo "$x"
    x=`./suite` y=2⏎echo ok
    x=$(./suite | tail -n 1)
    x=$(diff log suite); echo "$x"
    export x=$(./suite)
    echo "result: $(./suite)"
    ./suite; x=$(true; echo $?)
    ./suite; echo '$?'
    ./suite; echo "status $?"
    ./suite; rc=$?; echo "status $rc"
    for n in 1 2; do ./suite; echo "$n: $?"; done
    diff log suite > differences; head differences
    for file in $(./suite); do true; done
    ./suite | grep --color -E 'FAIL|$'
    ./suite & wait
    ./suite & a=$!; true & wait $a $!
    ./suite <<E; echo ok⏎text⏎E
    ./suite <<'E' | tee a⏎$(⏎E
    x=$(./suite <<E⏎a⏎E⏎); [[ -n $x ]]
    trap 'exit 0' EXIT; ./suite
    trap 'rm -f a' EXIT; ./suite; exec true
    sh -c './suite | tee a'
    timeout 9 bash -euc "./suite $HOME | tee a; echo $HOME"
    eval './suite; true'
    bash <<'E'⏎x=1; ./suite $x⏎echo ok⏎E
    sh <<E⏎./suite "$HOME" | tee a⏎E
    sh <<E⏎x=1; ./suite \$x⏎true⏎E
    time ./suite | xargs
    f() { ./suite; true; }; f; f() { true; }; f
    f() { ./suite; true; }; export -f f; bash -c f
    (( 1 > 2 )); echo ok
    grep X report | wc -l
    test -z "$(grep X report)"
    grep -q Total report &> /dev/null
    if [[ ! -f report ]]; then exit 1; fi
    if [ a == a ]; then exit 1; fi
    if (( 2 > 1 )); then exit 1; fi
    ! grep -q WARN {log,suite}
    ! source ./log.sh 2>/dev/null && false
    sh -c './suite &> /dev/null'
    if true; then
""")
MET = cases(rf"""
    grep X log | wc -l
    ls *.tmp 2>/dev/null | wc -l
    seq 1000000 | head -n 1
    seq 1000000 | (read x; echo $x)
    yes | tr y n | head -n 1; echo ok
    {PYTHON} -c 'while 1: print("x" * 9999)' | head -n 1
    {PYTHON} -c 'for i in range(50000): print(i)' | head -n 1
    while :; do echo y; sleep 0.02; done | head -n 1
    ./suite 2>&1 | grep -q failed
    ./suite | tee a | grep -q failed
    ./suite⏎test $? -eq 3
    ./suite⏎# why⏎if [ $? -ne 3 ]; then exit 1; fi
    ./suite; case $? in 3) ;; *) exit 1;; esac
    ./suite; echo $? > code; grep -q 3 code
    ./suite; rc=$?; echo "status $rc"; exit $((rc - 3))
    x=$(./suite; echo $?); test "${{x##*[!0-9]}}" = 3
    {{ ./suite; echo $?; }} > out; grep -qx 3 out
    grep ERROR log > found; test -z "$(head -n 1 found)"
    grep ERROR log | awk '{{n++}} END {{print n ? n : 0}}'
    for line in $(grep ERROR log); do false; done
    for file in $(ls nosuch 2>/dev/null); do false; done
    ./suite; (( $? == 3 ))
    expect() {{ [ $? = $1 ]; }}; ./suite; expect 3
    if true; then ./suite; fi; rc=$?; [ $rc = 3 ]
    ./suite | tee a; [ "${{PIPESTATUS[0]}}" = 3 ]
    ./suite | tee a && [ ${{PIPESTATUS[0]}} = 3 ]
    {{ true; ./suite; }} | tee a; [ ${{PIPESTATUS[0]}} = 3 ]
    grep ERROR log | awk 'END {{ print NR }}'
    sh <<E⏎x='a b'; ls "$HOME" | sort⏎E
    sh <<E⏎x=1; ls⏎[ \$x = 1 ]⏎E
    ./suite | tee a || true
    ./suite | tee a || [ $? = 3 ]
    (cd . && ./suite) | tee a || [ $? = 3 ]
    ./suite || true⏎echo ok
    {{ ./suite; true; }} || true
    f() {{ ./suite; true; }}; f || :
    ! ./suite⏎echo ok
    ! ./suite | grep -v failed
    if ./suite; then exit 1; fi
    set +e⏎./suite⏎echo ok
    [ -f env ] && . ./env⏎echo ok
    command -v nothing >/dev/null && nothing; echo ok
    grep -q ERROR log && exit 1⏎echo ok
    ./suite && {{ echo should fail; exit 1; }}⏎echo ok
    die() {{ echo "$1"; exit 1; }}; ./suite && die no; echo ok
    ./suite && passed=1; [ -z "$passed" ]
    for i in 1 2; do sh -c "exit $((2 - i))" && break; done; echo ok
    for f in log x; do [ -f $f ] && echo $f; done | sort; echo ok
    ls | while read f; do [ -d $f ] && echo $f; done; echo ok
    ( [ -f x ] && echo x ); echo ok
    n=$(grep -c ERROR log); [ "$n" = 0 ]
    bad=$(grep ERROR log | head -n 3); [ -z "$bad" ]
    grep ERROR log > hits; test ! -s hits
    grep ERROR log | tee hits; test ! -s hits
    test -z "$(grep ERROR log)"
    [ -z "$(command -v nothing)" ]
    [ "$(./suite)" = "1 failed" ]
    i=0; ((i++)); let j=0; echo $i
    read -r -d '' x <<E⏎a⏎E⏎echo $x
    sleep 9 & p=$!; kill $p; wait $p; echo ok
    sleep 9 & kill $(jobs -p) %1 2>/dev/null || kill $!; wait
    tidy() {{ rm nothing; rm nothing; true; }}; trap tidy EXIT; true
    set -euo pipefail; [ -f x ] && exit 1; echo a | tee b; echo ok
    set -Cu; IFS=1; echo a | cat; echo b
    mkdir new; cd $_; [[ $PWD == */new ]]
    false; echo $? | tee a; grep -q 1 a
    cat <<E | tee a⏎false; it's $((1 + 1))⏎E⏎grep -q "it's 2" a
    x=$(<log); [ -n "$x" ]
    diff <(sort log) <(cat log)
    a=(1 2); [ ${{#a[@]}} = 2 ]
    time true
""")


@pytest.fixture(autouse=True)
def short_drain(monkeypatch):
    monkeypatch.setattr(programs, "DRAIN_SECONDS", 0.5)


def check(shell, text, **keys):
    return evaluate(Check(run=text, **keys), shell)


@pytest.mark.parametrize("text", UNMET)
def test_a_failure_that_nothing_reads_is_unmet(shell, text):
    finding = check(shell, text)
    assert finding.verdict == "unmet", finding.detail


@pytest.mark.parametrize("text", MET)
def test_a_failure_that_is_read_or_is_none_passes(shell, text):
    finding = check(shell, text)
    assert finding.verdict == "met", finding.detail


@pytest.mark.parametrize(
    "text", ["nothing | tee a", "nothing; true", "./log; true", 'test -z "$(nothing -l)"']
)
def test_a_hidden_program_that_cannot_run_proves_nothing(shell, text):
    assert check(shell, text).verdict == "broken"


@pytest.mark.parametrize(
    "text", ["{ (./suite); }", "x=$(true; ./suite)", "for i in 1; do (./suite); done"]
)
def test_a_failure_that_is_noted_still_stops_what_depends_on_it(shell, text):
    assert check(shell, f"{text} && rm log; true").verdict == "unmet"
    assert (shell.folder / "log").exists()


def test_a_printed_status_is_read_by_a_check_of_the_output(shell):
    assert check(shell, './suite; echo "status $?"', contains="status 3").verdict == "met"
    assert check(shell, "./suite; echo $?", at_most=3).verdict == "met"


def test_a_count_of_nothing_is_a_measurement(shell):
    assert check(shell, "grep ERROR log | wc -l", at_most=0).verdict == "met"
    assert check(shell, "grep WARN log | wc -l", at_most=0).verdict == "unmet"


def test_the_result_names_the_command_and_the_failure_is_the_same_as_in_the_open(shell):
    command = f"{PYTHON} -c 'import freezegun'"
    hidden, plain = check(shell, f"{command} 2>&1 | tee a\ntouch later"), check(shell, command)
    assert hidden.detail.startswith(f"`{command} 2>&1` failed unnoticed (add `|| true` if it may)")
    assert "exit code 1: ModuleNotFoundError" in hidden.detail
    assert hidden.observed == {"exit_code": 1}
    assert headline(hidden.output) == "ModuleNotFoundError: No module named 'freezegun'"
    assert fingerprint(hidden.output) == fingerprint(plain.output)
    assert (shell.folder / "later").exists()


def test_a_secret_in_the_named_command_is_masked(shell):
    secret = "swordfish" * 20
    shell = replace(shell, vault=Vault(["KEY"], {"KEY": secret}))
    assert "`./suite [masked:KEY]`" in check(shell, "./suite [masked:KEY]; true").detail


def test_a_check_that_loses_its_notes_proves_nothing(shell):
    assert check(shell, './suite; rm "${TOEDAC_OUTPUT%.*}.notes"').verdict == "broken"


def test_a_trace_shows_only_the_scripts_own_commands(shell):
    ran = shell.run("set -x; cat log | sort; ./suite; x=$(ls); echo ok", 9, check=True)
    assert b"+ ./suite" in ran.output.head
    assert b"toedac" not in ran.output.head
