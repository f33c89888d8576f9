"""Requests for permission in the shapes that each agent gives them."""

import json

import pytest

from toedac.domain.grant import Grant
from toedac.reasoners.agents.acp_permission import merge, permits

GRANTS = {
    "all": Grant(allow=("*",)),
    "all-but-rm": Grant(allow=("*",), deny=("rm *",)),
    "git": Grant(allow=("git *",)),
}
EVERY = " ".join(GRANTS)


def text(words):
    return {"content": [{"type": "content", "content": {"type": "text", "text": words}}]}


def diff(path):
    return {"content": [{"type": "diff", "path": path, "newText": "x"}]}


def gemini(title):
    return [{"kind": "execute", "title": title, "locations": []}]


def kimi(title, arguments, request):
    return [{"title": title} | text('{"comm'), text(json.dumps(arguments)), request]


def goose(title, **arguments):
    return [{"title": title, "kind": "other", "rawInput": arguments}]


@pytest.mark.parametrize(
    ("updates", "allowed"),
    [
        (gemini("git status"), EVERY),
        (gemini("git status [current working directory /w] (See what changed)"), EVERY),
        (gemini("cd sub && touch a"), "all all-but-rm"),
        (gemini("git status; rm -r x"), "all"),
        (gemini("git log [in ; rm x; echo ]"), "all"),
        (gemini("echo $(rm x)"), "all"),
        (gemini("Run a shell command"), "all"),
        (gemini("git status && …"), "all"),
        ([{"kind": "execute"}], "all"),
        ([{"kind": "execute", "title": "git status", "rawInput": {"command": "rm x"}}], "all"),
        ([{"kind": "execute", "rawInput": {"command": "rm", "args": ["x"]}}], "all"),
        ([{"kind": "execute", "title": "rm x"}, {"kind": "other"} | diff("a")], "all"),
        (kimi("WriteFile: a", {"path": "a", "content": "x"}, diff("a")), EVERY),
        (kimi("WriteFile: ../a", {"path": "../a", "content": "x"}, diff("../a")), ""),
        (kimi("Shell: git log", {"command": "git log"}, text("Approve?")), EVERY),
        (kimi("Shell: git log ... x", {"command": "git log; rm x"}, text("Approve?")), "all"),
        ([text("Requesting approval to perform: Run command `git log`")], EVERY),
        ([{"title": "WriteFile: /etc/hosts"}], ""),
        (goose("Developer: Text Editor", command="write", path="a", file_text="x"), EVERY),
        (goose("Developer: Text Editor", command="write", path="/a", file_text="x"), ""),
        (goose("edit · a", path="a", before="x", after="y"), EVERY),
        (goose("Write", path="a", content="x"), EVERY),
        (goose("Developer: Shell", command="git log"), EVERY),
        (goose("Developer: Shell", command="rm a", path="a", content="x"), "all"),
        (goose("Tools: Run Script", path="a.sh"), "all"),
        ([{}], "all"),
    ],
)
def test_a_missing_field_neither_refuses_granted_work_nor_widens_a_grant(
    tmp_path, updates, allowed
):
    known = {}
    call = [merge(known, update) for update in updates][-1]
    assert [n for n, grant in GRANTS.items() if permits(grant, tmp_path, call)] == allowed.split()
