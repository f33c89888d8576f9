"""The console's pages and forms, over HTTP."""

import html
import re

import pytest

from serving import serving
from toedac.projections.browsing import Browser
from toedac.projections.views import Views

ASKS = {"id": "publish", "run": "touch published", "approval": True}


def signed_in(served, role=None):
    client = served.client(headers={"Origin": served.url}, follow_redirects=True)
    client.get(served.link_for(role) if role else served.link)
    return client


def said(response, status=200):
    assert response.status_code == status, response.text
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", response.text)).split())


@pytest.mark.slow
def test_a_request_offers_what_the_command_offers_and_keeps_a_refused_answer(served, work):
    spent = work.run("cat notes", budget={"attempts": 1}, goal="Read the notes", code=3)
    asks = work.run(ASKS, code=3)
    told = work.toedac("inbox").stdout
    owner, approver, viewer = (signed_in(served, r) for r in (None, "approver", "viewer"))
    buttons = re.findall(r'name="verdict" value="(\w+)"', owner.get("/inbox").text)
    assert buttons == re.findall(r"toedac answer \w+ --(\w+)", told) and len(buttons) >= 7

    asking, failing = (f"/inbox/{report['requests'][0]['id']}" for report in (asks, spent))
    seen = viewer.get("/inbox")
    assert "viewer role, which may not answer" in said(seen) and "verdict" not in seen.text
    assert "The step that failed cat notes" in said(seen)
    assert "may not answer" in said(viewer.post(asking, data={"verdict": "approve"}), 403)

    word = {"verdict": "fix", "fix": "touch notes", "text": "it moved"}
    for client in (owner, approver):
        client.headers["Referer"] = f"{served.url}/inbox"
    refused = approver.post(failing, data=word)
    assert "only the owner may name a fix" in said(refused, 403)
    assert "touch notes</textarea>" in refused.text and "it moved</textarea>" in refused.text
    assert "goes with" in said(owner.post(failing, data=word | {"verdict": "approve"}), 400)
    total = {"verdict": "budget", "limit": "attempts"}
    refused = owner.post(failing, data=total | {"total": "lots"})
    assert 'a whole number, not "lots"' in said(refused, 400)
    assert "Answered" in said(owner.post(failing, data=total | {"total": "4"}))

    answered = approver.post(asking, data={"verdict": "skip"})
    assert "Only the owner may let it go on" in said(answered)
    assert "only the owner" in said(approver.post(f"/tasks/{asks['id']}/resume"), 403)
    assert 'already answered "skip"' in said(owner.post(asking, data={"verdict": "approve"}), 409)
    assert "cancelled" in said(owner.post(f"/tasks/{spent['id']}/cancel"))
    shown = work.show(spent["id"])
    assert (shown["budget"]["attempts"], shown["status"]) == (4, "cancelled")
    assert work.resume(asks)["actions"][0]["status"] == "skipped"


@pytest.mark.slow
def test_every_point_of_a_family_has_a_page_and_bad_addresses_are_explained(served, work):
    work.task("true", ASKS, goal="Ship the part", name="child.json")
    first = {"run": "cat made", "fixes": [{"run": "touch made"}], "artifacts": ["made"]}
    report = work.run(first, {"task": "child.json"}, project="shop", code=3)
    work.run("true", goal="Something else", project="other")
    [child], task = report["children"], f"/tasks/{report['id'][:10]}"
    assert served.client().get(task).headers["location"].startswith("/login?next=")
    assert "unknown or revoked" in said(served.client().get("/login?failed=1"))
    client = signed_in(served)
    pages = [client.get(f"{task}?at={n}") for n in range(1, report["version"] + 1)]
    assert all(f"Event {n} of" in said(page) for n, page in enumerate(pages, 1))
    assert "Artifacts None" in said(pages[6]) and "Artifacts made" in said(pages[-1])
    assert "Ship the part" not in said(pages[6]) and f"/tasks/{child}?at=" in pages[-1].text
    assert f"in child {child[:8]}" in said(client.get(task))
    assert "Do the job" in said(client.get(f"/tasks/{child}")) and 'id="cancel"' in pages[-1].text
    failures = client.get(f"{task}?show=failures").text
    assert len(re.findall('id="line-', failures)) == 1
    changed = said(client.get(f"{task}/compare?from=1&to={report['version']}"))
    assert "a pending attempts 0 succeeded attempts 2" in changed

    found = said(client.get("/?q=ship+THE"))
    assert "Do the job" in found and "Ship the part" in found and "Something" not in found
    assert "Do the job" not in said(client.get("/threads?status=completed&project=shop"))
    for path, status, cause in [
        ("/threads?project=other&status=failed&q=%00", 200, "No task matches"),
        ("/threads?page=2", 200, "The list ends before page 2"),
        ("/threads?page=0", 422, "greater than or equal to 1"),
        ("/tasks/nope%00", 404, "there is no task"),
        (f"{task}?at=9999", 400, f"its versions are 1 to {report['version']}"),
        (f"{task}?at=soon", 400, "a version or a time"),
        (f"{task}?action=%00&near=x&q=%00&lines=99999", 200, "the plan has no action"),
        (f"{task}/evidence/abc/raw", 404, "has no evidence"),
        ("/strategies?since=lately", 400, "since takes a time"),
        ("/strategies?project=other", 200, "No finished handlings match"),
        ("/handlings?fix=touch+made&recovered=true&since=1d", 200, "1 handling "),
        ("/handlings?recovered=false&project=shop", 200, "No handling matches"),
        ("/handlings?week=2001-W01", 200, "No handling matches"),
        ("/experience?error=the+kettle+exploded", 200, "Nothing similar"),
        ("/experience?failure_class=netwrok", 400, 'did you mean "network"'),
        ("/static/..%2Fframe.py", 404, "Not Found"),
    ]:
        assert cause in said(client.get(path), status), path


@pytest.mark.slow
def test_an_outside_agents_steps_are_drawn_as_its_word(served, work):
    task = work.json("open", "Make the report", "--check", "cat out.txt")["id"]
    steps = {"steps": [{"id": "write", "goal": "Write it"}, {"id": "tidy"}]}
    assert served.api("agent").post(f"/driven/{task}/plan", json=steps).is_success
    page = said(signed_in(served).get(f"/tasks/{task}?action=tidy"))
    assert "as the agent reported them 2 pending" in page and "Needs write" in page
    assert "Let it go on" not in page


@pytest.mark.slow
def test_the_first_page_and_the_api_show_what_needs_the_owner_who_alone_dismisses_it(served, work):
    asks = work.run(ASKS, code=3)
    work.toedac("run", work.task("kill -9 $PPID", goal="Be cut off"), code=-9)
    dead = work.latest()["id"]
    owner, approver = signed_in(served), served.api("approver", "second")
    first = owner.get("/")
    assert f"toedac resume {dead[:8]}" in said(first)
    assert f'action="/inbox/{asks["requests"][0]["id"]}"' in first.text
    assert "Be cut off runner dead" in said(owner.get("/threads"))
    assert "runner dead Let it go on" in said(owner.get(f"/tasks/{dead}"))
    assert approver.get("/status").json() == work.json("status")
    assert approver.post(f"/tasks/{dead}/dismiss").status_code == 403
    assert served.api("owner").post(f"/tasks/{dead}/dismiss").json()["kind"] == "dead_runner"
    need = f'id="need-{asks["id"]}"'
    assert need in first.text and need not in owner.post(f"/dismiss/{asks['id']}").text


def test_threads_come_in_pages(project, log):
    ids = [project.run("true")["thread"] for _ in range(3)]
    pages = [Browser(Views(log)).threads("", "", "", 2, offset) for offset in (0, 2)]
    assert [[thread["id"] for thread in page] for page in pages] == [[ids[2], ids[1]], [ids[0]]]
    assert pages[1][0]["total"] == 3


@pytest.mark.slow
def test_a_long_plan_is_drawn_in_parts_and_its_lists_are_paged(served, work):
    plan = [{"id": f"n{number}", "call": "os:getpid"} for number in range(200)]
    report = work.run(*plan, goal="The long one")
    task = f"/tasks/{report['id']}"
    client = signed_in(served)
    assert "Actions 193 to 200 of 200" in said(client.get(task))
    assert "Actions 97 to 120 of 200" in said(client.get(f"{task}?action=n100"))
    # Backwards and across the points at which states are kept.
    for version in (501, 500, 499, 250, 9):
        shown = work.client().show(report["id"], at=version).actions
        done = sum(action.status == "succeeded" for action in shown)
        assert f"Actions {done} succeeded" in said(client.get(f"{task}?at={version}"))
    seen, path = set(), task
    while path:
        page = client.get(path).text
        seen |= set(map(int, re.findall(r'id="line-(\d+)"', page)))
        earlier = re.search(r'href="([^"]+)">Earlier events', page)
        path = earlier and html.unescape(earlier[1])
    assert seen == set(range(1, report["version"] + 1))


@pytest.mark.slow
def test_an_imported_task_says_so_and_cannot_be_controlled(project):
    waiting = project.run(ASKS, code=3)
    project.toedac("export", waiting["id"], "../exported")
    project.sql("DROP SCHEMA toedac CASCADE")
    project.toedac("import", "../exported")
    with serving(project) as served:
        page = signed_in(served).get(f"/tasks/{waiting['id']}")
        assert "Imported, and not verified here" in said(page)
        assert 'id="cancel"' not in page.text


@pytest.mark.slow
def test_a_doubtful_change_is_shown_with_the_criteria(served, work):
    work.write("app.py", "raise SystemExit(1)")
    criteria = [{"id": "runs", "run": "python app.py"}]
    report = work.run(goal="Mend the app", criteria=criteria, agent={"command": "echo > app.py"})
    page = signed_in(served, None).get(f"/tasks/{report['id']}")
    assert "A check may rest on these files: app.py (changed)" in said(page)
