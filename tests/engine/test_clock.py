"""A laptop sleeps, or its clock is set. Only the time for which it was awake is running time."""

from datetime import timedelta
from os import getpid
from random import Random
from types import SimpleNamespace

import pytest

from stories import ENGINE, PROCESS, Story, failure, fold
from toedac.domain import commands as cmd
from toedac.engine.recovery.waits import wait_for
from toedac.engine.session import journal as journals
from toedac.engine.session import stopwatch
from toedac.engine.session.watch import Watch
from toedac.execution.processes.identity import describe
from toedac.execution.processes.runners import seconds_held

HOUR = 3600


class Laptop:
    """A runner that has just taken a task, and the two clocks of its machine."""

    def __init__(self, log, monkeypatch):
        story = Story(budget={"time": "2h"}).planned()
        log.append(story.records, {})
        self.wall, self.awake = story.state.at, 0.0
        monkeypatch.setattr(journals, "datetime", SimpleNamespace(now=lambda _: self.wall))
        monkeypatch.setattr(stopwatch, "time", SimpleNamespace(monotonic=lambda: self.awake))
        self.journal = journals.Journal(log, log.load("t"), ENGINE)
        self.journal.commit(cmd.StartSession(PROCESS, 1))
        self.journal.begin(2)
        self.before = self.journal.state.seconds

    def work(self, seconds):
        self.awake += seconds
        self.jump(seconds)

    def jump(self, seconds):
        self.wall += timedelta(seconds=seconds)

    def record(self):
        self.journal.commit(cmd.RecordNotice("r", None))
        return self.journal.state.seconds - self.before


@pytest.fixture
def laptop(log, monkeypatch):
    return Laptop(log, monkeypatch)


def test_sleep_spends_no_budget_and_work_still_does(laptop, log):
    watch = Watch(laptop.journal)
    laptop.work(5)
    assert laptop.record() == 5
    laptop.jump(3 * HOUR)
    laptop.work(4)
    assert not watch.out_of_time
    assert laptop.record() == 9
    [jump] = [record.data for record in log.records("t") if record.type == "clock.jumped"]
    assert jump.by == 3 * HOUR
    laptop.work(2 * HOUR)
    assert watch.out_of_time


def test_a_clock_that_is_set_back_gives_no_time_for_free(laptop):
    laptop.jump(-24 * HOUR)
    laptop.work(2 * HOUR)
    assert Watch(laptop.journal).out_of_time
    assert laptop.record() == 2 * HOUR


def test_whatever_the_clock_does_replay_gives_the_time_awake(laptop, log):
    chance, worked = Random(14), 0.0
    for _ in range(60):
        laptop.jump(chance.choice([0, 0, 0.6, -0.6, 90, -90, HOUR]))
        laptop.work(seconds := chance.choice([0.01, 0.4, 30]))
        worked += seconds
        if chance.random() < 0.2:
            laptop.journal.commit(cmd.Sleep(laptop.wall))
            laptop.work(600)
            worked = laptop.journal.state.seconds - laptop.before
            laptop.journal.commit(cmd.Wake())
        assert laptop.record() == pytest.approx(worked, abs=1)
    assert fold(None, log.records("t")).seconds == laptop.journal.state.seconds


def test_a_backoff_does_not_wait_for_a_clock_that_was_set_back():
    state = Story().planned().attempt("a", failure().model_copy(update={"outage": "fault"})).state
    now = state.at - timedelta(hours=1)
    wait = wait_for(state, "action:a", state.episodes["action:a"], now)
    assert wait.until == now + timedelta(seconds=1)


def test_a_lease_that_ran_out_in_sleep_still_holds_on_the_runners_own_machine(log):
    runner = describe(getpid(), "mark")
    log.leases.renew(runner.mark, 600)
    log.database.rows("UPDATE toedac.leases SET expires = expires - interval '3 hours'")
    assert seconds_held(runner, log.leases) > 0
    assert seconds_held(runner.model_copy(update={"host": "another"}), log.leases) == 0
