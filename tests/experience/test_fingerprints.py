from itertools import permutations

import pytest

from toedac.experience.diagnosis.fingerprint import fingerprint, particulars
from toedac.experience.diagnosis.salient import salient_lines

MAVEN = """[ERROR] {} -> [Help 1]
[ERROR] To see the full stack trace of the errors, re-run Maven with the -e switch.
[ERROR] Re-run Maven using the -X switch to enable full debug logging.
[ERROR] For more information about the errors and possible solutions, please read the following:
[ERROR] [Help 1] http://docs.example.org/MojoExecutionException"""
NPM = """{}
npm error Lifecycle script `build` failed with error:
npm error code 1
npm error path /srv/web
npm error workspace web@1.0.0
npm error location /srv/web
npm error command failed"""
WGET = """--2030-01-02 10:00:01--  https://a.example/{}
Connecting to a.example (a.example)|192.0.2.1|:443... connected.
HTTP request sent, awaiting response... 404 Not Found
2030-01-02 10:00:02 ERROR 404: Not Found."""


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        ("curl: (7) Failed to connect to {} port 80: Connection refused", "db-1", "db-2"),
        ("Error: connect ECONNREFUSED 127.0.0.1:{}", 5432, 6379),
        ("Error: connect ECONNREFUSED 127.0.0.1:{}", 5432, 45123),
        ("dial tcp {}:443: i/o timeout", "192.0.2.1", "192.0.2.2"),
        ("HTTPConnectionPool(host='{}', port=80): Read timed out.", "a.example", "b.example"),
        ("error: nothing listens on localhost:{}", 8080, 9090),
        ("error: {} is down", "db-1.example.org", "db-2.example.org"),
        ("ModuleNotFoundError: No module named '{}'", "a.b1", "a.b2"),
        ("sh: 1: {}: not found", "python2", "python3"),
        ("E: Unable to locate package {}", "libpng12-0", "libpng16-16"),
        ("cat: /srv/a/{}: No such file or directory", "part-1.csv", "part-2.csv"),
        ("error: cannot parse /srv/a/{}", "x.csv", "y.csv"),
        ("Error: the {} setting is empty", "API_URL", "DB_URL"),
        ("FAILED t.py::{} - assert 1 == 2\n1 failed in 0.1s", "test_a", "test_b"),
        ("FAILED t.py::test_a - assert {} == 2\n1 failed in 0.1s", 1, 3),
        ('  File "a.py", line 1, in f\n    assert {}\nAssertionError', "rows", "total > 0"),
        ('  File "{}", line 1\n    def f(:\n      ^\nSyntaxError: invalid syntax', "a.py", "b.py"),
        (MAVEN.format("Fatal error compiling: invalid target release: {}"), 17, 21),
        (WGET, "a.tgz", "b.tgz"),
    ],
)
def test_another_name_is_a_look_alike(text, one, other):
    first, second = text.format(one), text.format(other)
    assert fingerprint(first) != fingerprint(second)
    ours, theirs = set(particulars(first)), set(particulars(second))
    assert ours - theirs and theirs - ours


@pytest.mark.parametrize(
    "footer",
    [
        MAVEN,
        NPM,
        "{}\ncollect2: error: ld returned 1 exit status",
        "{}\nmake: *** [Makefile:2: all] Error 1",
        "{}\ndh_auto_build: error: make -j2 returned exit code 2\n"
        "dpkg-buildpackage: error: debian/rules build subprocess returned exit status 2",
    ],
    ids=["maven", "npm", "linker", "make", "debian"],
)
def test_a_footer_does_not_join_two_causes(footer):
    causes = ("the disk is on fire", "the moon is full", "Error: no map", "TypeError: no map")
    for one, other in permutations(map(footer.format, causes), 2):
        assert fingerprint(one) != fingerprint(other)
        shared = set(salient_lines(one)) & set(salient_lines(other))
        assert not shared or set(particulars(one)) - set(particulars(other))


def test_a_harmless_known_error_does_not_join_two_causes():
    log = "sh: 1: git: not found\nError: {}"
    assert fingerprint(log.format("no routes")) != fingerprint(log.format("no pages"))


@pytest.mark.parametrize(
    ("text", "one", "other"),
    [
        ("{} error: cannot read x.csv", "2030-01-02T10:00:01Z", "2031-11-22T23:59:59Z"),
        ("error: job {} failed", "4f9a01bc77 (pid 12)", "00aa11bb22 (pid 34567)"),
        ("error: gave up after {}", "3.5s", "12s"),
        ("cat: {}/x.csv: No such file or directory", "/tmp/tmpab12cd_e", "/tmp/tmp.Zx81kQpLmA"),
        ("cat: /tmp/{}: No such file or directory", "tmpab12cd_e", "tmpzzyyxxww"),
        ("Error: connect ECONNREFUSED 127.0.0.1:{}", 41234, 55001),
        ("a.c:{}: error: ‘n’ undeclared", "3:9", "120:14"),
        ("fatal: Unable to create '{}/.git/index.lock': File exists.", "/srv/a", "/home/b/my c"),
        ("error: cannot build in {}", "/srv/a", "/home/b/c"),
        ("E   assert <A object at {}> is None\n1 failed in 0.1s", "0x7f01a2b3", "0x7fc4d5e6"),
        ("FAILED t.py::test_a - assert 1 == 2\n1 failed, {}", "2 passed in 1s", "9 passed in 3.2s"),
        ("E   ModuleNotFoundError: No module named 'a'\n{} in 5.95s", "1 error", "12 errors"),
        ("{}", "sh: 1: jq: not found", "bash: line 7: jq: command not found"),
    ],
)
def test_one_cause_keeps_its_fingerprint(text, one, other):
    first, second = text.format(one), text.format(other)
    assert fingerprint(first, "a") == fingerprint(second, "b")
    assert particulars(first) == particulars(second)


@pytest.mark.parametrize(
    "error", ["exit code 1", "42\nexit code 1", "timed out after 5s", "killed by signal SIGKILL"]
)
def test_unrelated_silent_commands_share_no_fingerprint(error):
    assert fingerprint(error, "make a") != fingerprint(error, "make b")
