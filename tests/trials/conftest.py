import json

import pytest

from harness import PASSES


class Lab:
    """Failures to run trials on. Scratch copies go to a folder that the test can look into."""

    def __init__(self, project):
        self.project, self.scratch = project, project.beside("scratch").folder
        project.env["TMPDIR"] = str(self.scratch)

    def fail(self, *plan, at=None, criteria=PASSES, **keys):
        at = at or self.project
        keys["recovery"] = {"escalate": "fail", **keys.get("recovery", {})}
        return at.run(*plan, criteria=criteria, code=None, **keys)

    def trial(self, *arguments, fixes=(), code=0):
        given = (word for fix in fixes for word in ("--fix", fix))
        self.said = self.project.toedac("trial", *arguments, *given, "--json", code=code)
        assert not list(self.scratch.glob("*trial*"))
        return json.loads(self.said.stdout)

    def rates(self, *arguments, fixes=()):
        self.found = self.trial(*arguments, fixes=fixes)
        return {row["fix"]: (row["recovered"], row["tried"]) for row in self.found["fixes"]}


@pytest.fixture
def lab(project):
    return Lab(project)
