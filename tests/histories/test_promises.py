"""docs/compatibility.md says what to do when one of these fails."""

import pytest

import promises
from recording import RECORDINGS, read_lines

each_release = pytest.mark.parametrize("folder", RECORDINGS, ids=lambda folder: folder.name)


@each_release
def test_a_released_migration_never_changes(folder):
    released = dict(read_lines(folder / "migrations.jsonl"))
    now = promises.migrations()
    assert {name: now.get(name) for name in released} == released, "add the next number instead"


@pytest.mark.slow
def test_a_change_to_an_events_schema_is_noticed():
    recorded, now = dict(read_lines(RECORDINGS[-1] / "schemas.jsonl")), promises.event_schemas()
    changed = [name for name in recorded | now if recorded.get(name) != now.get(name)]
    assert not changed, "raise the schema_version of each event that holds these, and record anew"


@each_release
def test_no_public_name_disappears(folder, project, log):
    released = (folder / "surface.txt").read_text().splitlines()
    assert {"command", "key", "python", "http", "mcp", "view"} <= {n.split()[0] for n in released}
    assert sorted(set(released) - set(promises.surface(project))) == []
