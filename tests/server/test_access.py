"""Who may do what, and what never reaches a route."""

import pytest

from serving import serving

ROLES = ("viewer", "agent", "approver", "owner")
TRIED = {"target": "Build", "error": "no such file: out", "fix": "mkdir out"}
MADE = [{"id": "made", "file": "made"}]
OPENING = {"goal": "Make it", "criteria": MADE}
DRIVERS = {"agent", "owner"}
# In an order in which each succeeds for each role that has the right.
WRITES = {
    "/recall": (set(ROLES), {"error": "boom"}),
    "/handlings": (DRIVERS, TRIED),
    "/driven": (DRIVERS, OPENING),
    "/driven/{task}/observe": (DRIVERS, {"facts": ["It is empty"]}),
    "/driven/{task}/estimate": (DRIVERS, {}),
    "/driven/{task}/plan": (DRIVERS, {"steps": [{"id": "make"}]}),
    "/driven/{task}/fail": (DRIVERS, {"action": "make", "error": "boom"}),
    "/driven/{task}/handled": (DRIVERS, {"recovered": True}),
    "/driven/{task}/act": (DRIVERS, {"action": "make"}),
    "/driven/{task}/claim": (DRIVERS, {}),
    "/tasks/{task}/pause": ({"owner"}, None),
    "/tasks/{task}/resume": ({"owner"}, None),
    "/tasks/{task}/dismiss": ({"owner"}, None),
    "/requests/{request}/answer": ({"approver", "owner"}, {"verdict": "approve"}),
    "/permissions/{permission}/revoke": ({"owner"}, None),
    "/services/stop": ({"owner"}, {"ids": []}),
    "/tasks/{task}/cancel": ({"owner"}, None),
    "/tasks/{task}/revert": ({"owner"}, None),
    "/threads/{thread}/continue": ({"owner"}, {"task": {"target": OPENING}}),
    "/tasks": ({"owner"}, {}),
}


def settings(project, tmp_path, more=""):
    (tmp_path / "home").mkdir(exist_ok=True)
    (tmp_path / "home/settings.yaml").write_text(f"workspaces: ['{project.folder}']\n{more}")


def events_stored(project):
    return project.sql("SELECT count(*) FROM toedac.events")


@pytest.mark.slow
def test_each_role_against_each_write_route(project, tmp_path):
    settings(project, tmp_path)
    with serving(project) as served:
        paths = served.client().get("/api/v1/openapi.json").json()["paths"]
        writes = {path for path, methods in paths.items() if set(methods) != {"get"}}
        assert writes == {f"/api/v1{path}" for path in WRITES}
        stranger = served.client()
        for path, methods in paths.items():
            assert {stranger.request(method, path).status_code for method in methods} == {401}
        failed = project.run("false", code=3)["requests"][0]["id"]
        given = project.client().answer(failed, "fix", fix="true", always=True).permission
        for role in ROLES:
            api = served.api(role, f"the-{role}")
            asking = project.run({"run": "true", "approval": True}, code=3)
            driven, failure = served.api().post("/driven", json=OPENING).json(), 1
            for route, (allowed, body) in WRITES.items():
                task = (driven if route.startswith("/driven") else asking)["id"]
                ids = {"request": asking["requests"][0]["id"], "thread": asking["thread"]}
                path = route.format(task=task, permission=given, **ids)
                more = {
                    "/tasks": {"file": str(project.folder / "task.json")},
                    "/driven/{task}/handled": {"failure": failure},
                }
                before = events_stored(project)
                response = api.post(path, json=(body or {}) | more.get(route, {}))
                if role in allowed:
                    assert response.is_success, (role, route, response.text)
                    failure = response.json().get("failure", failure)
                else:
                    assert response.status_code == 403, (role, route, response.text)
                    assert events_stored(project) == before
            lines = [x for task in (asking, driven) for x in project.timeline(task["id"])]
            recorded = {x["actor"]["role"] for x in lines if x["actor"]["name"] == f"the-{role}"}
            assert recorded == {role} - {"viewer"}


@pytest.mark.slow
def test_an_approver_names_no_ungranted_command_and_no_budget(project):
    failing = project.run("cat out/x", grant={"allow": ["mkdir *"]}, code=3)
    spent = project.run("sleep 999", budget={"time": "200ms"}, code=3)
    with serving(project) as served:
        api = served.api("approver")

        def answer(report, **word):
            return api.post(
                f"/requests/{report['requests'][0]['id']}/answer", json=word
            ).status_code

        assert answer(failing, verdict="fix", fix="touch x") == 403
        assert answer(failing, verdict="fix", fix="mkdir out && touch out/x") == 403
        assert answer(failing, verdict="approve", budget={"attempts": 99}) == 403
        assert answer(failing, verdict="fix", fix="mkdir out", always=True) == 403
        assert answer(failing, verdict="fix", fix="mkdir out", go=True) == 403
        assert answer(failing, verdict="fix", fix="mkdir out") == 200
        assert answer(spent, verdict="approve") == 403
        assert answer(spent, verdict="budget", budget={"time": "1h"}) == 403
        assert answer(spent, verdict="reject") == 200


@pytest.mark.slow
def test_an_agent_gets_nothing_run_that_was_not_granted(project, tmp_path):
    settings(project, tmp_path, "grant: {allow: ['test *']}")
    engines = project.run({"run": "true", "approval": True}, code=3)["id"]
    with serving(project) as served:
        api = served.api("agent")
        opening = {"goal": "Make it", "criteria": [{"id": "made", "run": "test -e made"}]}
        assert api.post("/driven", json=opening | {"grant": {"allow": ["*"]}}).status_code == 422
        assert api.post("/driven", json=opening | {"workspace": ".."}).status_code == 403
        assert api.post(f"/driven/{engines}/claim", json={}).status_code == 403
        task = f"/driven/{api.post('/driven', json=opening).json()['id']}"
        weaker = {"criteria": [{"id": "made", "run": "test 1"}]}
        assert api.post(f"{task}/plan", json=weaker).status_code == 403
        sneaky = [{"id": "look", "run": "touch ran"}]
        assert api.post(f"{task}/observe", json={"probes": sneaky}).json()["refused"] == ["look"]
        assert api.post(f"{task}/claim", json={}).json()["missing_evidence"] == ["made"]
        assert api.post("/driven", json=opening | {"criteria": sneaky}).json()["requests"]
        project.write("made")
        assert api.post(f"{task}/claim", json={}).json()["done"]
    assert not project.exists("ran")


@pytest.fixture
def served(project):
    with serving(project, "--allow-host", "tasks.example") as served:
        yield served


def test_other_hosts_other_origins_and_large_bodies_are_turned_away(served):
    api, browser = served.api(), served.client()
    hosts = {"localhost:1": 200, "tasks.example": 200, "evil.example": 400, "127.0.0.1.x.test": 400}
    assert {host: api.get("/tasks", headers={"Host": host}).status_code for host in hosts} == hosts

    browser.get(served.link)
    assert browser.get("/api/v1/tasks").status_code == 200
    proofs = [
        ({}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "same-origin"}, 201),
        ({"Origin": served.url}, 201),
    ]
    for headers, status in proofs:
        assert browser.post("/api/v1/handlings", json=TRIED, headers=headers).status_code == status
    [cookie] = browser.cookies.values()
    assert api.get("/tasks", headers={"Authorization": f"Bearer {cookie}"}).status_code == 401
    kept = served.client(cookies=dict(browser.cookies))
    browser.post("/signout", headers={"Origin": served.url})
    assert kept.get("/api/v1/tasks").status_code == 401

    piece = b" " * 2**20
    for content in (piece * 5, iter([piece] * 5)):
        response = api.post("/recall", content=content)
        assert (response.status_code, response.json()["error"]) == (413, "too_large")
    for each in (response, api.get("/tasks"), browser.get("/login")):
        policy = each.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy and "http" not in policy
        assert each.headers["x-content-type-options"] == "nosniff"


@pytest.mark.slow
def test_tokens_are_listed_and_revoked_with_their_sign_ins(served, project):
    browser, link = served.client(), served.link_for("viewer", "dash")
    for wanted, goes in {"/inbox": "/inbox", "//evil.example": "/", "/\\evil.example": "/"}.items():
        assert browser.get(f"{link}&next={wanted}").headers["location"] == goes
    assert "already" in project.toedac("token", "add", "dash", code=2).stderr
    assert "cannot name" in project.toedac("token", "add", "a b", code=2).stderr
    assert [token["role"] for token in project.json("token", "list")] == ["owner", "viewer"]
    assert 'did you mean "dash"' in project.toedac("token", "revoke", "dasj", code=2).stderr
    project.toedac("token", "revoke", "dash")
    assert browser.get("/api/v1/tasks").status_code == 401
    assert browser.get(link).headers["location"] == "/login?failed=1"
    served.add_token("owner", "dash")
    assert browser.get("/api/v1/tasks").status_code == 401
