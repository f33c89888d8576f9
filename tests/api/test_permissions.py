"""`answer --always` and `--go`: asked once, and never again in that project."""

import pytest

from harness import PASSES, eventually
from serving import serving
from toedac import BadInput, Client, NotFound
from toedac.execution.processes.ancestry import task_mark
from toedac.execution.processes.identity import MARKS


class Owner:
    def __init__(self, project, client):
        self.project, self.client, self._runs = project, client, 0

    def run(self, *plan, project="shop", **keys):
        """In a new folder each time, so that the same failure comes again."""
        self._runs += 1
        self.folder = self.project.beside(f"run{self._runs}").folder
        actions = [{"run": each} if isinstance(each, str) else each for each in plan]
        task = {
            "target": {"goal": "Do the job", "criteria": PASSES},
            "plan": [{"id": chr(97 + n), **action} for n, action in enumerate(actions)],
        }
        # Tests here approve what is offered, and a shipped remedy may be a real installer.
        task |= {"project": project, "recovery": {"remedies": False}}
        return self.client.run(task | keys, workspace=self.folder)

    def always(self, report, fix=None, **more):
        verdict = "fix" if fix else "approve"
        return self.client.answer(report.requests[0].id, verdict, fix=fix, always=True, **more)

    def told(self, report, kind):
        return [line.summary for line in self.client.timeline(report.id) if line.type == kind]


@pytest.fixture
def owner(project):
    home, url = project.env["TOEDAC_HOME"], project.env["TOEDAC_DATABASE_URL"]
    with Client(home=home, database_url=url, embedding_model="none") as client:
        yield Owner(project, client)


def offered(report):
    assert report.status == "needs_input"
    return report.requests[0].offer and report.requests[0].offer.command


def test_a_fix_with_no_record_heals_the_same_failure_in_its_project_until_it_is_revoked(owner):
    given = owner.always(owner.run("cat notes"), "touch notes").permission
    healed = owner.run("cat notes")
    assert healed.status == "completed" and not owner.told(healed, "request.opened")
    assert f"permitted always (permission {given[:8]})" in owner.told(healed, "decide.chose")[0]
    [chose] = (e.version for e in owner.client.timeline(healed.id) if e.type == "decide.chose")
    assert given[:8] in owner.client.show(healed.id, at=chose).decision.why
    assert offered(owner.run("cat notes", project="bank")) == "touch notes"
    assert offered(owner.run("cat other")) == "touch other"

    under_way = owner.run("cat notes", {"run": "rm notes", "approval": True}, "cat notes")
    fork = owner.client.fork(under_way.id, under_way.version, owner.folder.with_name("fork"))
    assert owner.client.revoke_permission(given[:6]).fix == "touch notes"
    for task in (under_way, owner.client.resume(fork.id)):
        asked = owner.client.answer(task.requests[0].id, "approve", go=True)
        assert offered(asked) == "touch notes"
    assert "no longer permitted: touch notes" in owner.told(under_way, "task.permissions")[-1]
    assert owner.told(fork, "task.permissions") == [] == owner.client.permissions()
    with pytest.raises(NotFound):
        owner.client.revoke_permission(given)


def test_a_permitted_template_covers_other_values_but_no_package_from_an_error(owner):
    missing = "test -e {0} || {{ echo \"ModuleNotFoundError: No module named '{0}'\"; exit 1; }}"
    lessons = {"cat {}": "touch {}", missing: "echo pip install {0} > {0}"}
    for step, fix in lessons.items():
        first = owner.run(step.format("alpha"))
        owner.client.answer(first.requests[0].id, "fix", fix=fix.format("alpha"), go=True)
        assert offered(second := owner.run(step.format("beta"))) == fix.format("beta")
        assert owner.always(second, go=True).status == "completed"
    assert [each.template for each in owner.client.permissions(project="shop")] == [
        "touch {path}",
        "echo pip install {module} > {module}",
    ]
    # The second time, a record of its own comes before the template.
    assert [owner.run("cat gamma").status for _ in range(2)] == ["completed"] * 2
    assert owner.run(missing.format("beta")).status == "completed"
    assert offered(owner.run(missing.format("gamma"))) == "echo pip install gamma > gamma"


def test_the_file_has_the_last_word_and_a_star_is_no_wildcard(owner):
    fix = "echo * > notes"
    answered = owner.always(owner.run("cat notes", grant={"deny": ["echo *"]}), fix)
    assert "will still ask, since the grant has it under `deny`" in answered.warning
    assert offered(owner.run("cat notes", grant={"deny": ["echo *"]})) is None
    assert offered(owner.run("cat notes", grant={"ask": ["echo *"]})) == fix
    assert offered(owner.run("cat notes", {"run": fix, "approval": True})) == fix
    once = owner.run({"run": "cat notes", "once": True})
    assert offered(once) == fix and not owner.told(once, "fix.started")

    other = owner.run("cat diary")
    owner.client.answer(other.requests[0].id, "fix", fix="echo a > notes; echo a > diary", go=True)
    assert offered(owner.run("cat diary")) == "echo a > notes; echo a > diary"


def test_what_cannot_be_permitted_is_refused_and_nothing_is_stored(owner, monkeypatch):
    gate, plan = owner.run({"run": "true", "approval": True}), owner.run("true", review=["plan"])
    monkeypatch.setenv("VAULT_WORD", "not-a-real-secret")
    failed, done = owner.run("cat notes", secrets=["VAULT_WORD"]), owner.run("true")
    before, request = owner.project.stored_bytes(), failed.requests[0].id
    for report, why in ((gate, "covers one start"), (plan, "milestone"), (failed, "offers no fix")):
        with pytest.raises(BadInput, match=why):
            owner.always(report)
    for verdict, more in (("skip", {}), ("fix", {"instead": "true"}), ("fix", {"set": "A=1"})):
        with pytest.raises(BadInput, match="always goes only with"):
            owner.client.answer(request, verdict, always=True, **more)
    with monkeypatch.context() as changed, pytest.raises(BadInput, match="started this process"):
        changed.setenv(MARKS, task_mark(done.id))
        owner.always(failed, "touch notes")
    with monkeypatch.context() as changed, pytest.raises(BadInput, match="VAULT_WORD is not set"):
        changed.delenv("VAULT_WORD")
        owner.always(failed, "echo not-a-real-secret > notes")
    assert owner.project.stored_bytes() == before

    owner.always(failed, "echo not-a-real-secret > notes")
    assert owner.run("cat notes", secrets=["VAULT_WORD"]).status == "completed"
    assert (owner.folder / "notes").read_text() == "not-a-real-secret\n"
    assert b"not-a-real-secret" not in owner.project.stored_bytes()


def test_an_outside_agent_is_advised_of_a_permitted_fix(owner):
    owner.always(owner.run("cat notes", project="work"), "touch notes")
    criteria = [{"id": "made", "file": "made"}]
    task = owner.client.open("Make it", criteria, workspace=owner.project.folder).id
    error = "cat: notes: No such file or directory"
    advice = owner.client.fail(task, "read", error=error, command="cat notes")
    assert advice.strategies[0].fix == "touch notes"


def test_the_commands_answer_go_on_list_and_revoke(project):
    project.task("cat notes", name="child.json")
    waiting = project.run({"task": "child.json"}, code=3)
    assert "With --always, --fix lets" in project.toedac("inbox").stdout
    done = project.answer(waiting, "--fix", "touch notes", "--always", "--go").stdout
    assert "Permitted from now on: `touch notes` in work" in done
    assert f"Task {waiting['id'][:8]}: completed" in done

    [given] = project.json("permissions")
    assert (given["fix"], given["task"]) == ("touch notes", waiting["children"][0])
    assert "--all adds 1 permission" in project.beside("bank").toedac("permissions").stdout
    assert project.json("permissions", "revoke", given["id"][:8]) == given
    assert project.json("permissions", "--all") == []

    owed = project.run({"run": "touch made", "undo": "rm made"}, "false", code=3)
    project.answer(owed, "--reject", "--go", code=1)
    assert not project.exists("made")


@pytest.mark.slow
def test_the_server_and_the_console_give_list_and_revoke(owner):
    by_api, by_page = owner.run("cat notes"), owner.run("cat diary", grant={"ask": ["echo *"]})
    with serving(owner.project) as served:
        api, page = served.api(), served.client(headers={"Origin": served.url})
        word = {"verdict": "fix", "fix": "touch notes", "always": True, "go": True}
        given = api.post(f"/requests/{by_api.requests[0].id}/answer", json=word).json()
        eventually(lambda: owner.client.show(by_api.id).status == "completed")

        page.get(served.link)
        assert 'name="always"' in page.get("/inbox").text
        word = {"verdict": "fix", "fix": "echo '<b>' > diary", "always": "true"}
        answered = page.post(f"/inbox/{by_page.requests[0].id}", data=word, follow_redirects=True)
        assert "will still ask" in answered.text
        assert "&lt;b&gt;" in page.get("/permissions").text
        assert page.post(f"/permissions/{given['permission']}/revoke").status_code == 303
        [left] = api.get("/permissions", params={"project": "shop"}).json()["items"]
        assert left["fix"] == word["fix"]
