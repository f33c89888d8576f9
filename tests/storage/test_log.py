import json
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import psycopg
import pytest

from stories import ENGINE, OWNER, PROCESS, Story, fold
from toedac.domain import commands as cmd
from toedac.domain.errors import BadInput, Unreadable
from toedac.domain.events import Observed
from toedac.engine.session.journal import Journal, Overtaken
from toedac.projections.views import Views
from toedac.storage.database import Database
from toedac.storage.log import Conflict, Log


def stored(log, story):
    log.append(story.records, {})
    return story


def long_story(actions, task="t"):
    story = Story(task, plan=[{"id": f"n{n}", "run": "x"} for n in range(actions)]).planned()
    for n in range(actions):
        story.attempt(f"n{n}")
    return story


def test_events_are_json_and_each_holds_the_hash_of_the_one_before(log):
    story = stored(log, Story().planned())
    rows = log.database.rows(b"SELECT state FROM toedac.events ORDER BY notification_id")
    previous = [json.loads(row["state"]).get("previous") for row in rows]
    assert previous == [None, *(sha256(row["state"]).hexdigest() for row in rows[:-1])]
    assert log.load("t").state == story.state


@pytest.mark.parametrize("table", ["events", "blobs"])
@pytest.mark.parametrize("change", ["UPDATE {} SET hash = hash", "DELETE FROM {}", "TRUNCATE {}"])
def test_the_database_refuses_to_change_history(log, database_url, table, change):
    with psycopg.connect(database_url) as connection, pytest.raises(Exception, match="append-only"):
        connection.execute(change.format(f"toedac.{table}"))


def test_an_append_that_conflicts_stores_nothing(log):
    story = stored(log, Story())
    with pytest.raises(Conflict):
        log.append([*Story("other").records, *story.records], {}, {"a" * 64: b"blob"})
    assert len(log.database.rows(b"SELECT FROM toedac.events")) == 1
    assert log.blobs.sizes(["a" * 64]) == {}


def test_a_large_event_keeps_its_data_in_a_blob(log):
    story = stored(log, Story(plan=[{"id": f"n{n}", "run": "x" * 100} for n in range(500)]))
    [row] = log.database.rows(b"SELECT state FROM toedac.events")
    assert len(row["state"]) < 1000
    assert log.load("t").state == story.state


def test_text_that_postgresql_cannot_hold_is_spelled_out(log):
    story = Story().planned()
    story.when(cmd.Fail("x", "nul \0 and half \ud800"))
    assert stored(log, story) and log.load("t").state.stopping.detail == r"nul \x00 and half \ud800"
    log.database.rows(b"SELECT convert_from(state, 'UTF8')::jsonb FROM toedac.events")


@pytest.mark.slow
def test_loading_takes_missing_snapshots_and_replaces_bad_ones(log):
    story = stored(log, long_story(400))
    for damage in (b"SELECT 1", b"UPDATE toedac.snapshots SET state = 'junk'"):
        log.database.rows(damage)
        for version in (499, 500, 501, 1206, 1001):
            assert log.load("t", version).state == fold(None, story.records[:version])
        rows = log.database.rows(b"SELECT * FROM toedac.snapshots WHERE state <> 'junk' ORDER BY 2")
        assert [row["originator_version"] for row in rows] == [500, 1000]


def test_a_reader_that_may_not_write_does_without_snapshots(log, database_url):
    story = stored(log, long_story(200))
    reader = Database(f"{database_url}&options=-cdefault_transaction_read_only%3Don")
    assert Log(reader).load("t").state == story.state
    reader.close()
    assert not log.database.rows(b"SELECT FROM toedac.snapshots")


def test_a_point_in_time_names_the_last_event_before_it(log):
    story = stored(log, Story().planned().attempt("a"))
    assert [log.version_at("t", r.at) for r in story.records] == [r.version for r in story.records]


def test_an_older_schema_version_is_upcast(log, monkeypatch):
    stored(log, Story().planned())
    monkeypatch.setattr(Observed, "schema_version", 2)
    monkeypatch.setattr(Observed, "upcast", lambda data, version: {"probes": data["probes"] + 7})
    [record] = [record for record in log.records("t") if record.type == "observe.finished"]
    assert (record.schema_version, record.data.probes) == (2, 7)


def test_ids_are_found_by_a_unique_prefix(log):
    for task in ("abc", "abd"):
        stored(log, Story(task))
    assert log.find_task("abc") == "abc"
    for prefix, message in (
        ("ab", "ambiguous"),
        ("a%", "no task"),
        ("a\0", "no task"),
        ("", "empty"),
    ):
        with pytest.raises(BadInput, match=message):
            log.find_task(prefix)


def test_a_database_from_a_newer_release_is_refused(log, database_url):
    log.database.rows(b"INSERT INTO toedac.migrations VALUES (999)")
    with pytest.raises(Unreadable, match="newer release"):
        Database(database_url)


def test_a_lost_acknowledgement_does_not_double_an_event(log, monkeypatch):
    stored(log, Story())
    journal, append = Journal(log, log.load("t"), ENGINE), log.append
    # The first append reaches the database, and its retry then meets it there.
    monkeypatch.setattr(log, "append", lambda *arguments: append(*arguments) and append(*arguments))
    journal.issue(cmd.StartSession(PROCESS, 0))
    journal.commit()
    assert [record.type for record in log.records("t")] == ["task.created", "session.started"]


def test_after_a_conflict_a_result_is_kept_and_the_next_intent_is_dropped(log):
    story = Story().planned()
    key = story.start("a")
    stored(log, story)
    runner, owner = (Journal(log, log.load("t"), actor) for actor in (ENGINE, OWNER))
    runner.epoch = 1
    runner.issue(cmd.FinishAttempt(key, 1.0, 0))
    runner.issue(cmd.CheckAction(key))
    runner.issue(cmd.StartAttempt(runner.state.next_key(runner.state.action("b")), PROCESS))
    owner.issue(cmd.Cancel())
    owner.commit()
    with pytest.raises(Overtaken):
        runner.commit()
    types = [record.type for record in log.records("t")]
    assert types[-3:] == ["task.stopping", "act.finished", "check.action"]


@pytest.mark.slow
def test_a_follower_misses_nothing_among_concurrent_writers(log, database_url):
    stories = [long_story(40, f"task{n}") for n in range(4)]

    def write(story):
        own, heads = Log(Database(database_url)), {}
        for record in story.records:
            heads = own.append([record], heads)
        own.database.close()

    views = Views(log)
    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(write, story) for story in stories]
        while not all(writer.done() for writer in writers):
            list(pool.map(lambda _: views.tasks(), range(2)))
        assert not any(writer.exception() for writer in writers)

    def everything():
        return [(task, views.lines(task["id"])) for task in views.tasks()]

    live = everything()
    assert [len(lines) for _, lines in live] == [len(story.records) for story in stories]
    views.follower.rebuild()
    assert everything() == live
