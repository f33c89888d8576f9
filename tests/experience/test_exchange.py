import csv
import io
import json
import os
import pty
import subprocess

import pytest

from harness import PROGRAMS
from toedac.cli.curation import _COLUMNS
from toedac.domain.errors import BadInput
from toedac.experience.curation import ExperienceRecord
from toedac.experience.exchange.reading import read
from toedac.experience.exchange.tables import write_table
from toedac.files import read_experience
from toedac.storage.files.bounded import SizeLimit

PLAIN = 'target,error,fix,recovered\nCafé,"no, such\nfile",make,false\n'
OBJECT = {"target": "Café", "error": "no, such\nfile", "fix": "make", "recovered": False}
SAVED = {
    "bom and crlf": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 with tabs": 'target\terror\tfix\trecovered\nCafé\t"no, such\nfile"\tmake\t0'.encode(
        "utf-16"
    ),
    "code page": PLAIN.encode("cp1252"),
    "semicolons": (
        'sep=;\nTarget; Error ;FIX;Recovered;;\nCafé;"no, such\nfile";make;FALSCH;;\n;;;;\n'
    ).encode(),
    "markdown": (
        "# Fixes\n\n| Target | Error | Fix | Recovered |\n|:--|---|---|:-:|\n"
        "| Café | no, such<br>file | `make` | ❌ |\n\nThat is all.\n"
    ).encode(),
    "markdown without edges": (
        "target | error | fix | recovered\n--- | --- | --- | ---\n"
        "Café | no, such<br>file | make | no"
    ).encode(),
    "json in utf-16 without a mark": json.dumps(OBJECT).encode("utf-16-le"),
    "json in a code page": json.dumps(OBJECT, ensure_ascii=False).encode("cp1252"),
    "table in utf-16 without a mark": PLAIN.encode("utf-16-le"),
    "fenced table": f"```csv\n{PLAIN}```\n".encode(),
    "fenced json": f"```json\n{json.dumps(OBJECT)}\n```\n".encode(),
    "title and notes": f"Our fixes\n\n{PLAIN}\n# checked\ntarget,error,fix,recovered\n".encode(),
    "json lines": f"\ufeff\r\n{json.dumps(OBJECT | {'note': 1, 'strategy': None})}\r\n".encode(),
    "json array": json.dumps([OBJECT], indent=2).encode(),
}


def rows_of(tmp_path, content, encoding=None):
    (tmp_path / "f").write_bytes(content)
    return read("f", read_experience(tmp_path / "f", encoding, print)).rows


@pytest.mark.parametrize("form", SAVED)
def test_a_row_is_read_however_it_was_saved(tmp_path, form):
    [row] = rows_of(tmp_path, SAVED[form])
    assert row.model_dump(include=set(OBJECT)) == OBJECT


def test_a_code_page_is_recognised_or_asked_for(tmp_path):
    table = "target,error,fix\n部署,{},make\n"
    assert rows_of(tmp_path, table.format("连接超时").encode("gbk"))[0].error == "连接超时"
    western = "target,error,fix\nBuild,Größe falsch,make\n".encode("cp1252")
    assert rows_of(tmp_path, western)[0].error == "Größe falsch"
    japanese = table.format("接続エラー").encode("shift_jis")
    with pytest.raises(BadInput, match=r":2: .*--encoding"):
        rows_of(tmp_path, japanese)
    assert rows_of(tmp_path, japanese, "shift_jis")[0].error == "接続エラー"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{PLAIN}a,,c\n", "f:4: error is empty"),
        (f"{PLAIN}a,b,c,true,d\n", "f:4: has 5 cells"),
        (f'{PLAIN}a,"b,c\nd,e,f\n', "f:4: a quoted cell does not end"),
        ("target,error\na,b\n", 'f:1: the header has no column "fix"'),
        ("target,error,fix,Fix\n", "f:1: the column fix is given twice"),
        ("target,error,fix,recoverd\na,b,c,no\n", 'did you mean "recovered"'),
        ("target,error,fix,strategy\na,b,c,replna\n", 'f:2: .* did you mean "replan"'),
        ("target,error,fix,recovered\na,b,c,yes\na,b,d,\n", "f:3: recovered is empty"),
        ("target,error,fix,success\na,b,c,true\na,b,d,false\n", 'f:3: success is "false"'),
        ("target,error,fix,Did it work?\na,b,c,no\n", 'f:2: did_it_work is "no"'),
        ("target,error,fix,failed\na,b,c,yes\n", 'f:2: failed is "yes"'),
        ('{"target": "a", "error": "b", "fix": "c", "status": "failed"}', "f:1: status is"),
        ("|target|error|fix|\n|-|-|-|\n|a|b|c | d|\n", "f:3: has 4 cells, but the header names 3"),
        ("|target|error|fix|\n|-|-|-|\n\n|a|b|c|\n|-|-|-|\n", "f:4: a table with other columns"),
        ("a,b,c\n", "f:1: no header"),
        (f'{json.dumps(OBJECT)}\n{{"target": "a"\n{json.dumps(OBJECT)}', "f:2: invalid JSON"),
        (f"[{json.dumps(OBJECT)},", "the array does not end"),
        (json.dumps(OBJECT | {"fix": ["a"]}), "f:1: fix must be text"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(text, message):
    with pytest.raises(BadInput, match=message):
        read("f", text)


@pytest.mark.parametrize(
    ("text", "outcomes", "notice"),
    [
        ("target,error,fix\na,b,c\n", [True], "every fix is stored as one that worked"),
        ("target,error,fix,recovered\na,b,c,no\na,b,d,\n", [False, True], "worked: line 3"),
        ("target,error,fix,reviewed,exit status\na,b,c,no,0\n", [True], "every fix is stored"),
        ("target,error,fix,recovered,status\na,b,c,yes,failed\n", [True], "left out status"),
    ],
)
def test_an_outcome_that_is_assumed_is_told(text, outcomes, notice):
    found = read("f", text)
    assert [row.recovered for row in found.rows] == outcomes
    assert notice in found.notices[-1]


def test_a_markdown_cell_keeps_its_quotes_and_bars():
    [row] = read("f", '|target|error|fix|\n|-|-|-|\n|a|"x" and `y`|`ls \\| wc`|\n').rows
    assert (row.error, row.fix) == ('"x" and `y`', "ls | wc")


def test_an_export_is_read_whatever_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr("toedac.files.EXPERIENCE", SizeLimit(10, "a test"))
    row = dict.fromkeys(ExperienceRecord.model_fields, "") | OBJECT | {"id": "a", "source": "b"}
    for text in (json.dumps(row), write_table(_COLUMNS, [row])):
        assert rows_of(tmp_path, text.encode())[0].target == "Café"
    with pytest.raises(BadInput, match="larger than the limit"):
        rows_of(tmp_path, PLAIN.encode())


def test_a_spreadsheet_takes_no_exported_text_for_a_formula_or_a_number():
    risky = ["=cmd|x", "+1", "-rf", "@a", "007", "1e5", "2026-01-02", "TRUE"]
    text = write_table(["fix"], [{"fix": each} for each in [*risky, "make all"]])
    cells = [cell for [cell] in csv.reader(io.StringIO(text))]
    assert cells == ["\ufefffix", *(f"'{each}" for each in risky), "make all"]


@pytest.mark.slow
def test_only_a_terminal_gets_a_progress_bar(project):
    project.write("rows.csv", PLAIN)
    assert project.toedac("experience", "import", "rows.csv").stderr == ""
    screen, terminal = pty.openpty()
    command = [PROGRAMS / "toedac", "experience", "import", "rows.csv"]
    env = project.env | {"TERM": "xterm"}
    subprocess.run(command, cwd=project.folder, env=env, stderr=terminal, check=True)
    os.close(terminal)
    with os.fdopen(screen, "rb", buffering=0) as shown:
        assert b"100%" in shown.read(4096)
