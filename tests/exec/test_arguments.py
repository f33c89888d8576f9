"""Secrets among a command's arguments reach the command, and not the log."""

import shlex

import pytest

from toedac.execution.attached.arguments import masked_line
from toedac.execution.secrets import credentials
from toedac.execution.secrets.vault import taskless_vault


@pytest.fixture(autouse=True)
def _nothing_held(monkeypatch):
    monkeypatch.setattr(credentials, "_held", {})


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("prog --password=hunter2", "hunter2"),
        ("prog --password hunter2", "hunter2"),
        ("prog --db-password swordfish --password=sesame", "swordfish"),
        ("prog --token=a1b2c3d4 --token=e5f6g7h8", "e5f6g7h8"),
        ("prog --api-key 9f8e7d6c5b", "9f8e7d6c5b"),
        ("""prog "--password=it's a&b tail9" """, "tail9"),
        ("env PGPASSWORD=hunter2 psql", "hunter2"),
        ("psql postgresql://ada:hunter2@db/shop", "hunter2"),
        ("sh -c 'prog --password=hunter2 && true'", "hunter2"),
    ],
)
def test_a_secret_is_masked_and_can_be_put_back(line, secret):
    words = shlex.split(line)
    text, vault = masked_line(words), taskless_vault()
    assert secret not in text and "[masked:" in text
    assert shlex.split(vault.reveal(vault.mask(text))) == words


@pytest.mark.parametrize(
    "line",
    [
        "docker login --password-stdin registry",
        "psql --no-password shop",
        "mysql --password --verbose",
        "prog --password-file=/etc/shop/pass --token-ttl=300 --max-tokens=100",
        "train --tokenizer=bert --key name --sort-key=date",
        "pytest -k test_password tests/test_token.py",
        "grep -r password src",
    ],
)
def test_other_arguments_stay(line):
    assert masked_line(shlex.split(line)) == line


def test_the_log_holds_neither_the_argument_nor_its_echo(project):
    command = "sh", "-c", 'echo "refused: $1"; exit 3', "sh", "--password=hunter2"
    assert "hunter2" in project.toedac("exec", "--", *command, code=3).stdout
    assert b"hunter2" not in project.stored_bytes() and b"refused: " in project.stored_bytes()
