import json

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from harness import ROOT
from toedac.domain.events import EVENTS

pytestmark = pytest.mark.slow


def test_schemas_describe_what_is_written_stored_and_printed(project, log):
    report = project.run(
        {"run": "cat ok", "fixes": [{"run": "touch ok"}], "expect": [{"file": "ok"}]}
    )
    schemas = project.json("schema")
    assert {"task", "state", "plan", "action", "check", "handling", *EVENTS} <= set(schemas)
    assert project.json("schema", "plan") == schemas["plan"]
    Draft202012Validator.check_schema(schemas["task"])
    for schema in schemas.values():
        for model in (schema, *schema.get("$defs", {}).values()):
            undescribed = [
                k for k, v in model.get("properties", {}).items() if "description" not in v
            ]
            assert not undescribed, model["title"]

    def valid(name, data):
        return Draft202012Validator(schemas[name]).is_valid(data)

    written = YAML(typ="safe").load(ROOT / "examples/demo/sales/task.yaml")
    assert valid("task", written)
    assert not valid("task", written | {"plna": []})
    assert valid("report", report)
    assert valid("state", log.load(report["id"]).state.model_dump(mode="json"))
    for topic, state in project.sql("SELECT topic, state FROM toedac.events"):
        assert valid(topic, json.loads(state)), topic
    assert 'did you mean "task"' in project.toedac("schema", "tsak", code=2).stderr


def test_doctor_tries_every_part(learner):
    found = learner.json("doctor")
    assert {check["status"] for check in found["checks"]} == {"ok"}
    assert {"database", "model"} <= {each["place"] for each in found["space"]}
    assert any(each["memory_bytes"] > 2**26 for each in found["resident"])
    assert "warning" in learner.toedac("doctor", TOEDAC_EMBEDDING_MODEL="none").stdout
    absent = learner.env["TOEDAC_DATABASE_URL"].replace("/test_", "/absent_")
    assert learner.json("doctor", code=5, TOEDAC_DATABASE_URL=absent)["ok"] is False


def test_settings_give_defaults_and_rules(project):
    home = project.beside("home")
    home.write(
        "settings.yaml",
        "budget: {attempts: 2, time: 1h}\nrules: [{class: seats, patterns: [seat]}]",
    )
    action = {"run": "test -e ok || { echo no seat; exit 1; }"}
    fixes = [{"run": "touch ok", "when": {"class": "seats"}}]
    report = project.run(action | {"fixes": fixes}, budget={"time": "5m"})
    assert (report["budget"]["attempts"], report["budget"]["time"]) == (2, 300)
    home.write("settings.yaml", "rules:\n  - {class: x, patterns: ['(']}")
    assert "settings.yaml:2: rules[0].patterns" in project.toedac("run", "task.json", code=2).stderr
