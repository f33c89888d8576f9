import io
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from toedac.archive.index import Folder
from toedac.domain.errors import BadInput
from toedac.execution.documents.document import Document
from toedac.files import read_experience, read_questions
from toedac.storage.files.bounded import SizeLimit, read_lines, read_path
from toedac.storage.files.decoding import decode, is_charset, readable, readings


@settings(derandomize=True)
@given(st.text().filter(lambda text: not text.startswith("\ufeff")))
def test_valid_unicode_is_never_taken_for_a_code_page(text):
    assert decode(text.encode()) == text


@settings(derandomize=True)
@given(st.binary())
def test_any_bytes_have_a_reading(content):
    assert list(readings(content))
    assert b"\0" not in readable(content).encode()


def test_each_line_of_output_is_read_in_its_own_charset_and_without_colour():
    lines = "连接超时\n".encode("gbk"), "Größe\r\n".encode("cp1252"), "\x1b[31m好\x1b[0m\0".encode()
    assert readable(b"".join(lines)) == "连接超时\nGröße\n好\\x00"


@pytest.mark.parametrize(("word", "saved"), [("Größe", "cp1252"), ("连接超时", "gbk")])
@pytest.mark.parametrize("rows", [0, 3, 400])
def test_one_word_among_pages_of_english_tells_the_charset(word, saved, rows):
    text = "build,No such file or directory,make\n" * rows + f"build,{word},make\n"
    assert decode(text.encode(saved)) == text


@pytest.mark.parametrize(
    ("text", "saved", "declared"),
    [
        ("Total général: 5 €", "cp1252", None),
        ("Größe;5\r\n", "cp1252", None),
        ("连接——超时", "gbk", None),
        ("# coding: latin-1\né", "utf-8", None),
        ("é", "utf-8-sig", None),
        ("é", "utf-16", None),
        ("é", "utf-32", None),
        ("Größe: 5 €", "cp1252", "ISO-8859-1"),
        ("接続", "shift_jis", "Shift_JIS"),
    ],
)
def test_text_is_read_as_declared_or_as_it_was_saved(text, saved, declared):
    assert decode(text.encode(saved), declared) == text


@pytest.mark.parametrize("name", ["", "binary", "base64", "idna", "a\0"])
def test_not_every_name_is_a_charset(name):
    assert not is_charset(name)


@pytest.mark.parametrize(
    ("read", "limit"),
    [
        (Document.read, "4 MB"),
        (read_questions, "256 MB"),
        (lambda path: read_experience(path, None, print), "512 MB"),
        (lambda path: Folder(path.parent), "1,024 MB"),
    ],
)
def test_a_huge_file_is_refused_with_its_size_and_the_limit(tmp_path, read, limit):
    with (tmp_path / "export.json").open("wb") as file:
        file.truncate(3 * 10**9)
    with pytest.raises(BadInput, match=f"export.json is 3,000,000,000 bytes, .* of {limit}"):
        read(tmp_path / "export.json")


def test_an_endless_file_is_refused():
    with pytest.raises(BadInput, match="/dev/zero is larger than the limit of 4 MB"):
        Document.read(Path("/dev/zero"))


def test_the_limit_itself_is_allowed(tmp_path):
    limit = SizeLimit(4, "a test")
    (tmp_path / "f").write_bytes(b"1234")
    assert read_path(tmp_path / "f", limit) == b"1234"
    lines = read_lines(io.BytesIO(b"123\n123\n12345"), "f", limit)
    assert [next(lines), next(lines)] == [b"123\n"] * 2
    with pytest.raises(BadInput, match="line 3 of f is larger"):
        next(lines)
