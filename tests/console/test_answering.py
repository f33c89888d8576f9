"""An answer carries its task on, counts once, and loses no typed text. The tests share a server."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from browsing import button, card
from playwright.sync_api import expect

from harness import eventually, needs_chromium

pytestmark = [pytest.mark.slow, needs_chromium]
ASKS = {"id": "publish", "run": "touch published", "approval": True}
UNDONE = {"id": "stage", "run": "touch staged", "undo": "rm staged"}
TWO_LINES = "touch one\ntouch notes"


def test_a_rejection_winds_the_task_up(tab, work):
    report = work.run(UNDONE, ASKS, code=3)
    tab.goto(f"/tasks/{report['id']}")
    button(tab, "Reject").click()
    expect(tab.locator("#answered")).to_contain_text("has failed: the owner said no")
    expect(tab.locator("#answered")).to_contain_text("1 action was undone")
    expect(tab.locator("#answered.good")).to_have_count(0)
    assert not work.exists("staged") and not work.exists("published")


def test_answers_in_turn_go_on_and_leave_what_is_typed_in_other_cards(tab, work):
    inner = work.beside("parent")
    inner.task(ASKS, name="child.json")
    parent, failing = inner.run({"task": "child.json"}, code=3), work.run("cat notes", code=3)
    tab.goto("/inbox")
    fix = card(tab, failing).get_by_label("run this command and")
    fix.focus()
    tab.keyboard.insert_text(TWO_LINES)
    card(tab, failing).get_by_role("checkbox").check()

    approve = button(card(tab, parent), "Approve")
    approve.evaluate("button => { button.click(); setTimeout(() => button.click(), 20) }")
    expect(tab.locator("#answered")).to_be_visible()
    # The second half of a slow double click finds another card under the pointer.
    button(card(tab, failing), "Reject").dispatch_event("click", {"detail": 2})
    for arrive in (tab.reload, lambda: tab.goto("/")):
        expect(fix).to_have_value(TWO_LINES)
        arrive()
    expect(card(tab, failing).get_by_role("checkbox")).to_be_checked()
    assert fix.evaluate("field => field.scrollHeight <= field.clientHeight")

    fix.press("Control+End")
    fix.press("Enter")
    fix.press_sequentially("true")
    fix.press("Control+Enter")
    expect(tab.locator("#answered")).to_contain_text("has completed")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Status")
    [answered] = work.events(failing, "request.answered")
    assert answered["answer"]["fix"]["command"] == f"{TWO_LINES}\ntrue" and work.exists("one")
    assert tab.evaluate("sessionStorage.drafts") == "[]"
    eventually(lambda: work.show(parent["id"])["status"] == "completed")


def test_what_cannot_go_on_here_says_what_is_left_and_stays_in_the_inbox(tab, work):
    away = work.beside("away")
    secret = work.run(UNDONE, ASKS, secrets=["SHOP_KEY"], env={"SHOP_KEY": "k3y-of-shop"}, code=3)
    moved = away.run(UNDONE, ASKS, code=3)
    shutil.move(away.folder, work.folder / "elsewhere")
    queued = work.json("submit", work.task(ASKS), "--queue", "night")
    work.toedac("worker", "--queue", "night", "--until-idle", code=None)
    cases = [
        (secret, "Reject", f"SHOP_KEY is not set here. Run toedac resume {secret['id'][:8]} where"),
        (moved, "Reject", f"not on this machine. Run toedac resume {moved['id'][:8]} where"),
        (work.show(queued["id"]), "Approve", "Start one: toedac worker --queue night"),
    ]
    tab.goto("/inbox")
    for report, verdict, left in cases:
        button(card(tab, report), verdict).click()
        expect(tab.locator("#answered.warn")).to_contain_text(left)
    tab.goto("/inbox")
    for report, _, left in cases:
        expect(tab.locator(f"#stalled-{report['id']}")).to_contain_text(left)
        expect(tab.locator(f"#stalled-{report['id']} button")).to_have_count(0)
    assert work.resume(secret, code=1, SHOP_KEY="k3y-of-shop")["status"] == "failed"
    assert not work.exists("staged")


def test_an_approvers_answer_is_stored_once_and_waits_in_sight_for_the_owner(tab, served, work):
    report = work.run(ASKS, code=3)
    approver = served.client(headers={"Origin": served.url}, follow_redirects=True)
    approver.get(served.link_for("approver"))
    path, word = f"/inbox/{report['requests'][0]['id']}", {"verdict": "approve"}
    tab.goto("/")
    tab.locator(f"#need-{report['id']} summary").click()
    remark = card(tab, report).get_by_label("Remark")
    remark.fill("not before\nnoon")
    with ThreadPoolExecutor() as pool:
        pages = list(pool.map(lambda _: approver.post(path, data=word), range(2)))
    assert all("Only the owner may let it go on" in page.text for page in pages)
    assert work.show(report["id"])["status"] == "pending"
    expect(card(tab, report).get_by_text("closed while you were at it")).to_be_visible()
    expect(remark).to_have_value("not before\nnoon")
    expect(remark).to_be_focused()

    # As if the page had not heard of it yet.
    card(tab, report).locator("[value=reject]").dispatch_event("click")
    expect(tab.locator("#refused")).to_contain_text('approver has already answered "approve"')
    expect(tab.locator("#refused")).to_contain_text("You had typed: not before noon")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Status")
    tab.goto("/inbox")
    expect(button(tab.locator(f"#stalled-{report['id']}"), "Let it go on")).to_be_visible()


def test_an_outside_agents_task_is_left_to_its_agent(tab, served, work):
    opening = {"goal": "Make it", "criteria": [{"id": "made", "run": "test -e made"}]}
    task = work.json("open", opening["goal"], "--check", "true")["id"]
    agent = served.api("agent")
    assert agent.post(f"/driven/{task}/plan", json={"criteria": opening["criteria"]}).is_success
    tab.goto(f"/tasks/{task}")
    button(tab, "Approve").click()
    expect(tab.locator("#answered")).to_contain_text("its outside agent's next call")
    assert work.timeline(task)[-1]["type"] == "request.answered"


def test_a_thread_is_continued_with_its_warnings_and_a_file_is_reverted(tab, work):
    made = [{"id": "made", "run": "test -e log"}]
    first = work.run(criteria=made, agent={"command": "echo more >> log"})
    work.task(ASKS, name="next.json")
    waiting = work.json("continue", first["id"], "next.json", code=3)
    tab.goto(f"/tasks/{first['id']}/changes")
    button(tab, "Revert log").click()
    expect(tab.locator("#reverted")).to_contain_text("Reverted 1 file")
    assert not work.exists("log")

    tab.goto(f"/tasks/{first['id']}")
    goal, check = tab.get_by_label("Next goal"), tab.get_by_label("A command that proves it")
    goal.fill(" ")
    check.fill("grep more log")
    button(tab, "Continue").click()
    expect(tab.locator("#continue [role=alert]")).to_have_text("the next task needs a goal")
    expect(check).to_have_value("grep more log")
    goal.fill("Write it again")
    goal.press("Control+Enter")
    expect(tab.get_by_role("heading", level=1)).to_have_text("Write it again")
    expect(tab.locator("#warnings")).to_contain_text(f"{waiting['id'][:8]} of this thread is unfin")
    expect(tab.locator("#criteria")).to_contain_text("grep more log")
