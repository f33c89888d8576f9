import pytest
from hypothesis import given
from hypothesis import strategies as st

from toedac.domain.base import parse_duration
from toedac.domain.checks import Check
from toedac.domain.frozenmap import FrozenMap
from toedac.domain.grant import Grant
from toedac.domain.text import clean, pack_path, unpack_path

GRANT = Grant(allow=("mkdir *", "git *", "echo *"), ask=("git push *",), deny=("sudo *",))


@pytest.mark.parametrize(
    ("command", "permission"),
    [
        ("mkdir -p out", "allow"),
        ("mkdir a && git add a", "allow"),
        ("mkdir 'a; rm b'", "allow"),
        ("echo x > note.txt", "allow"),
        ("mkdir a; rm b", "ask"),
        ("mkdir a\nrm b", "ask"),
        ("mkdir a & rm b", "ask"),
        ("mkdir a | sh", "ask"),
        ("mkdir $(rm b)", "ask"),
        ('mkdir "`rm b`"', "ask"),
        ("mkdir 'unclosed", "ask"),
        ("echo x > /etc/x", "ask"),
        ("echo x >> ../x", "ask"),
        ("git push", "ask"),
        ("git  'push' origin", "ask"),
        ("sudo mkdir a", "deny"),
        ("mkdir a && sudo x", "deny"),
        ("mkdir $(sudo x)", "deny"),
    ],
)
def test_grant(command, permission):
    assert GRANT.judge(command) == permission


@pytest.mark.parametrize(("text", "seconds"), [("500ms", 0.5), ("1h30m", 5400), ("2 d", 172800)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ({"file": "a"}, True),
        ({"run": "test -f a && [ -s b ]"}, True),
        ({"file": "a", "contains": "x"}, False),
        ({"run": "test -f a && grep x a"}, False),
    ],
)
def test_checks_that_only_show_existence(check, expected):
    assert Check(**check).only_existence is expected


@given(st.binary(min_size=1).filter(lambda raw: b"\0" not in raw))
def test_any_path_survives_packing(raw):
    path = "/" + raw.decode(errors="surrogateescape")
    assert clean(pack_path(path)) == pack_path(path)
    assert unpack_path(pack_path(path)) == path


@given(st.lists(st.tuples(st.text(max_size=2), st.none() | st.integers())))
def test_frozen_map_behaves_as_a_dict_and_never_changes(updates):
    versions = [(FrozenMap(), {})]
    for key, value in updates:
        frozen, plain = versions[-1]
        plain = {k: v for k, v in (plain | {key: value}).items() if v is not None}
        versions.append((frozen.set(key, value), plain))
    assert all(dict(frozen) == plain and len(frozen) == len(plain) for frozen, plain in versions)
