"""Worked examples, without which a small model does not know what goes in which key."""

from typing import Any

from toedac.domain.checks import Criterion
from toedac.domain.spec import Target
from toedac.engine.reasoning.reasoner import Brief, FailureBrief, Observation, Purpose

Example = tuple[Brief, dict[str, Any]]


def examples_for(brief: Brief) -> list[Example]:
    examples = [example for example in _EXAMPLES if example[0].purpose == brief.purpose]
    if brief.purpose != "plan" or not brief.offers:
        return examples
    unused = {"use": None, "prompt": None}
    return [
        (case, answer | {"actions": [action | unused for action in answer["actions"]]})
        for case, answer in examples
    ]


def _case(purpose: Purpose, goal: str, *criteria: Criterion, **rest: Any) -> Brief:
    return Brief(purpose=purpose, task="", target=Target(goal=goal, criteria=criteria), **rest)


def _plan(**commands: str) -> dict[str, Any]:
    plain = {"needs": None, "service": False, "expect": None}
    actions = [{"id": name, "run": run} | plain for name, run in commands.items()]
    return {"actions": actions, "add_criteria": []}


def _failure(goal: str, command: str, failure_class: str, error: str) -> Brief:
    trouble = FailureBrief(
        step="action:main", command=command, failure_class=failure_class, error=error
    )
    return _case("fix", goal, failure=trouble)


def _claim(statement: str, text: str) -> Brief:
    evidence = (Observation(id="output", status="met", detail=text),)
    return _case("judge", "Review the output", question=statement, evidence=evidence)


_EXAMPLES: list[Example] = [
    (
        _case("target", "List the authors, Ada too"),
        {
            "goal": "Write the authors, Ada among them, to AUTHORS.md",
            "criteria": [
                {"kind": "file", "value": "AUTHORS.md", "contains": "Ada", "id": "listed"}
            ],
        },
    ),
    (
        _case("observe", "Compile main.c"),
        {"probes": [{"kind": "run", "value": "cc --version", "contains": None, "id": "compiler"}]},
    ),
    (
        _case("observe", "Create the file NOTES.md", Criterion(id="made", file="NOTES.md")),
        {"probes": []},
    ),
    (
        _case("estimate", "Compile main.c", files=("main.c",)),
        {"verdict": "go", "risks": [], "question": None},
    ),
    (
        _case("plan", "Pack the docs folder", Criterion(id="packed", file="docs.tar")),
        _plan(pack="tar -cf docs.tar docs"),
    ),
    (
        _case(
            "plan",
            'Copy the lines with "Ada" from names.csv into found.csv',
            Criterion(id="found", file="found.csv", contains="Ada"),
            files=("names.csv",),
        ),
        _plan(search="grep 'Ada' names.csv > found.csv"),
    ),
    (
        _failure(
            "Deploy the site", "./deploy.sh", "permission", "sh: 1: ./deploy.sh: Permission denied"
        ),
        {"cause": "deploy.sh is not executable", "command": "chmod +x deploy.sh", "instead": False},
    ),
    (
        _failure(
            "Save the date in cache/date.txt",
            "date > cache/date.txt",
            "permission",
            "sh: 1: cannot create cache/date.txt: Permission denied",
        ),
        {
            "cause": "The parent directory cache is read-only",
            "command": "chmod u+w cache",
            "instead": False,
        },
    ),
    (
        _claim("The list names a fruit", "pear, hammer"),
        {"reason": "The evidence lists a pear, which is a fruit.", "met": True},
    ),
    (
        _claim("The log shows a finished upload", "connecting..."),
        {"reason": "The evidence only shows connecting, which is not an upload.", "met": False},
    ),
]
