"""Requests that schemathesis draws from the OpenAPI document. FUZZ=200 draws more of them.

Nothing that is drawn is ever run. Runners get only a task with no command, in the test's folder.
Answers come before an agent can have asked for anything, and neither go on nor permit a fix for
good. An agent's checks lose the keys that open a connection.
"""

import json
import os
from collections import Counter

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from harness import eventually
from serving import serving

pytestmark = pytest.mark.slow
EXAMPLES = int(os.environ.get("FUZZ", "3"))
ORDER = ["history", "review", "services", "inbox", "experience", "driving", "tasks"]
CHECKS = ["not_a_server_error", "status_code_conformance", "content_type_conformance"]
CHECKS += ["response_schema_conformance"]


def offline(value):
    if isinstance(value, dict):
        return {k: offline(v) for k, v in value.items() if k not in ("http", "screenshot")}
    return [offline(item) for item in value] if isinstance(value, list) else value


def harmless(body, file, complete):
    """A request to start a task, which can only name that file, its content and its folder."""
    if not isinstance(body, dict):
        return b"{" if isinstance(body, bytes) else body
    ours = {"file": str(file), "task": json.loads(file.read_text()), "workspace": str(file.parent)}
    if complete:
        body = body | ours | {"file" if body.get("task") else "task": None}
        body.pop("goal", None)
    # What has another type is refused unread.
    body = body | {key: ours[key] for key in ours if isinstance(body.get(key), type(ours[key]))}
    if isinstance(body.get("checks"), list):
        body["checks"] = ["true" if isinstance(check, str) else check for check in body["checks"]]
    if isinstance(body.get("inputs"), dict):  # They become environment variables.
        body["inputs"] = {f"DRAWN_{name}": value for name, value in body["inputs"].items()}
    return body


def inert(answer):
    if not isinstance(answer, dict):
        return b"{" if isinstance(answer, bytes) else answer
    return {key: value for key, value in answer.items() if key not in ("go", "always")}


def test_no_request_gets_a_server_error_or_an_undocumented_answer(project, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/settings.yaml").write_text(f"workspaces: ['{project.folder}']")
    done = project.run({"run": "cat x", "fixes": [{"run": "echo x > x"}]})
    asking = project.run("false", code=3)
    driven = project.json("open", "Make it", "--check", "false", "--budget", "rounds=1000")
    idle = project.folder / project.task(criteria=[{"id": "here", "file": "."}], name="idle.json")
    known = {
        "thread": done["thread"],
        "request": asking["requests"][0]["id"],
        "hash": project.json("evidence", done["id"])[0]["hash"],
    }
    tasks = {"history": done["id"], "driving": driven["id"], "tasks": asking["id"]}
    tasks |= {"review": done["id"], "inbox": asking["id"]}
    stored = project.client().create(idle).id
    seen = Counter()
    with serving(project) as served, requests.Session() as session:
        session.trust_env = False
        tokens = {role: served.add_token(role) for role in ("viewer", "agent", "owner")}
        schema = schemathesis.openapi.from_dict(served.api().get("/openapi.json").json())
        schema.config.generation.update(with_security_parameters=False)

        def fuzz(operation, role):
            [tag], name = operation.tags, operation.definition.raw["operationId"]
            cases = st.one_of(*(operation.as_strategy(generation_mode=m) for m in GenerationMode))

            @settings(
                max_examples=EXAMPLES, suppress_health_check=HealthCheck, phases=[Phase.generate]
            )
            @given(cases, st.integers(0, 3))
            def tried(case, chance):
                # The stream of an unfinished task would never end.
                if chance < 3 or name == "follow":
                    ids = known | {"task": tasks.get(tag)}
                    case.path_parameters |= {k: ids[k] for k in ids if k in case.path_parameters}
                case.body = offline(case.body)
                if name in ("start_task", "continue_thread"):
                    case.body = harmless(case.body, idle, complete=chance < 3)
                    if name == "continue_thread" and chance == 3:  # Not the driven task's.
                        case.path_parameters["thread"] = "no-such-thread"
                elif name == "answer":
                    case.body = inert(case.body)
                elif name == "resume_task":  # A drawn prefix could name a task with a drawn fix.
                    case.path_parameters["task"] = stored if chance < 3 else "no-such-task"
                response = case.call(
                    served.url,
                    session,
                    {"Authorization": f"Bearer {tokens[role]}"},
                    timeout=120,
                    allow_redirects=False,
                )
                seen[name, response.status_code] += 1
                case.validate_response(response, [getattr(checks, each) for each in CHECKS])

            tried()

        operations = [found.ok() for found in schema.get_all_operations()]
        for operation in sorted(operations, key=lambda each: ORDER.index(each.tags[0])):
            fuzz(operation, "agent" if operation.tags == ["driving"] else "owner")
            if operation.tags == ["tasks"]:
                fuzz(operation, "viewer")
    eventually(lambda: not project.processes())
    print(seen)
    assert {200, 400, 403, 404, 422} <= {status for _, status in seen}
    assert seen["start_task", 202] and seen["resume_task", 202]
    assert project.show(stored)["status"] == "completed"
