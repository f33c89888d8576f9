"""What each release stored must open whole. A recording is never edited to make these pass."""

import json
from collections import defaultdict

import pytest

from recording import (
    RECORDINGS,
    answers,
    changes,
    leaves,
    load,
    read_lines,
    replays,
    stored_events,
)
from toedac.domain.events import EVENTS
from toedac.storage.audit import audit

each_release = pytest.mark.parametrize("folder", RECORDINGS, ids=lambda folder: folder.name)


def require_recorded_answers(project, folder):
    expected = defaultdict(list)
    for name, row in read_lines(folder / "answers.jsonl"):
        expected[name].append(row)
    assert changes(leaves(expected), leaves(answers(project))) == {}


@each_release
def test_every_chain_holds_and_every_version_replays_as_it_did(folder, log, database_url):
    load(folder, database_url)
    events = stored_events(folder)
    audits = [audit(log, stream) for stream in {json.loads(event)["stream"] for event in events}]
    assert [p for found in audits for p in (*found.chain_problems, *found.blob_problems)] == []
    assert sum(found.events for found in audits) == len(events)

    expected = {}
    recorded = read_lines(folder / "replays.jsonl")
    for then, (task, version, report) in zip(recorded, replays(log), strict=True):
        assert (task, version) == (then["task"], then["version"])
        kept = {path: value for path, value in expected.items() if path not in then["gone"]}
        expected = (kept if version > 1 else {}) | then["set"]
        assert changes(expected, leaves(report)) == {}, f"task {task} at version {version}"


@pytest.mark.slow
@each_release
def test_rebuilt_projections_answer_as_they_did_and_a_waiting_task_goes_on(folder, project):
    load(folder, project.env["TOEDAC_DATABASE_URL"])
    assert project.json("rebuild")["events"] == len(stored_events(folder))
    require_recorded_answers(project, folder)
    [match, *_] = project.json("recall", "--error", "No module named 'yaml'")["matches"]
    assert match["fix"] == "pip install pyyaml"

    # Its workspace is not on this machine, so it goes on as a fork.
    [request] = [each for each in project.json("inbox") if each["step"] == "phase:decide"]
    version = project.json("show", request["task"])["version"]
    fork = project.json("fork", request["task"], "--at", version, "--into", "fork")
    project.answer(project.resume(fork, code=3), "--approve")
    assert project.resume(fork)["status"] == "completed"


@pytest.mark.slow
@each_release
def test_a_backup_restores_and_its_tables_are_migrated(folder, project):
    assert project.json("db", "restore", folder / "backup")["events"] == len(stored_events(folder))
    require_recorded_answers(project, folder)
    [match, *_] = project.json("recall", "--error", "No module named 'yaml'")["matches"]
    assert match["fix"] == "pip install pyyaml"


@each_release
def test_an_export_imports(folder, project):
    [task] = project.json("import", folder / "export")["added"]
    exported = json.loads((folder / "export/state.json").read_bytes())
    shown = project.json("show", task, "--at", exported["version"])
    assert changes(leaves(exported), leaves(shown)) == {}


def test_every_type_of_event_has_a_recorded_example():
    events = [json.loads(event) for folder in RECORDINGS for event in stored_events(folder)]
    recorded = {(event["type"], event["schema_version"]) for event in events}
    missing = {(name, event.schema_version) for name, event in EVENTS.items()} - recorded
    assert not missing, "add a scene to scenes.py, and run record.py"


def test_the_comparison_allows_a_new_field_and_nothing_else():
    then = leaves({"a": [{"b": 1}], "c": None})
    assert not changes(then, leaves({"a": [{"b": 1, "new": 2}], "c": None, "new": 3}))
    for a in ([{"b": 2}], [{"b": True}], [{"b": "1"}], [{}], [{"b": 1}, {"b": 1}]):
        assert changes(then, leaves({"a": a, "c": None}))
    assert changes(then, leaves({"a": [{"b": 1}]}))
