"""The console tells what happened, and keeps the reader's place. The tests share one server."""

import re

import pytest
from browsing import console, is_at, link, versions
from playwright.sync_api import expect

from harness import needs_chromium

pytestmark = [pytest.mark.slow, needs_chromium]


def failing(error, until="never"):
    return f'test -e {until} || {{ echo "error: {error}" >&2; exit 1; }}'


@pytest.fixture(scope="module")
def transfers(shared_project):
    """Its output and both of its artifacts have the same bytes."""
    run = "mkdir out; echo 1,2 | tee jan.csv out/feb.csv # Straße 100%"
    export = {"id": "export", "run": run, "artifacts": ["jan.csv", "out/feb.csv"]}
    return shared_project.run(export, goal="Überweisungen für März prüfen")


def test_evidence_with_the_same_bytes_keeps_its_own_names(tab, served, transfers):
    task, output = f"/tasks/{transfers['id']}", f"{transfers['id'][:8]}-export-attempt-1-output.txt"
    for path, name, label, file in [
        (task, "out/feb.csv", "artifact: out/feb.csv", "feb.csv"),
        (f"{task}/evidence", "artifact: jan.csv", "artifact: jan.csv", "jan.csv"),
        (f"{task}/evidence", "export, attempt 1: output", "export, attempt 1: output", output),
    ]:
        tab.goto(path)
        link(tab, name).click()
        expect(tab.get_by_role("heading", level=1)).to_have_text(label)
        with tab.expect_download() as download:
            link(tab, "Download").click()
        assert download.value.suggested_filename == file
    piece = tab.url.removeprefix(served.url).partition("?")[0]
    named, unknown = (served.api().get(piece, params={"name": n}) for n in (label, "feb"))
    assert named.headers["content-disposition"].endswith(output) and unknown.status_code == 404


def test_search_finds_words_in_any_case_and_order(tab, served, transfers):
    tab.goto("/threads?q=märz+überweisungen")
    expect(link(tab, transfers["goal"])).to_be_visible()
    tab.goto(f"/tasks/{transfers['id']}?q=STRASSE+mkdir")
    expect(tab.locator(".lines a")).to_have_count(1)
    api, counts = (
        served.api(),
        {"prüfen U\u0308BER": 1, '"märz für"': 0, "0%": 1, "1%": 0, "j_n": 0},
    )
    for text, found in counts.items():
        lines = api.get(f"/tasks/{transfers['id']}/timeline", params={"text": text})
        assert len(lines.json()["items"]) == found, text


def test_experience_puts_what_worked_first_and_leads_to_its_failure(browser, learner):
    locked = failing("the database is locked by another process")
    held = failing("could not get the lock on the database, another process holds it", "free")
    learner.run({"run": locked, "fixes": [{"run": "sleep 0"}]}, goal="Migrate the shop", code=3)
    cured = learner.run({"run": held, "fixes": [{"run": "touch free"}]}, goal="Migrate the store")
    with console(browser, learner) as page:
        page.goto("/experience")
        page.get_by_label("Error message or log").fill("database locked")
        page.get_by_role("button", name="Search").click()
        page.get_by_role("button", name="Show weak matches").click()
        expect(page.locator("main")).to_contain_text("searched by meaning")
        expect(page.locator(".match .badge")).to_have_text(
            ["worked 1 of 1 time", "worked 0 of 1 time"]
        )
        page.locator(".match a").first.click()
        is_at(page, *versions(learner, cured, "failure.recorded"))
        page.go_back()
        expect(page.locator(".match")).to_have_count(2)
        expect(page.get_by_label("Error message or log")).to_have_value("database locked")
        assert "locked" not in page.url
        page.get_by_label("Error message or log").fill("no ink")
        page.get_by_role("button", name="Search").click()
        expect(page.locator(".match")).to_have_count(0)
        page.go_back()
        expect(page.locator(".match")).to_have_count(2)
        page.wait_for_load_state()
        expect(page.get_by_label("Error message or log")).to_have_value("database locked")


def test_a_parent_shows_its_waiting_childs_failure(tab, work):
    work.task(goal="Fine part", name="fine.json")
    work.task(failing("no ink"), goal="Broken part", name="broken.json")
    parent = work.run(*[{"task": "fine.json"}] * 5, {"task": "broken.json"}, goal="Print", code=3)
    assert parent["actions"][-1]["standing"] == "waiting"
    assert "no ink" in parent["descendants"][-1]["failure"]["headline"]
    tab.goto("/threads")
    expect(link(tab, "Broken part")).to_be_visible()
    expect(link(tab, "and 1 more")).to_be_visible()
    link(tab, "Print").click()
    expect(tab.locator("#reason")).to_have_text("no recovery")
    expect(tab.locator("#concerns")).to_contain_text("failed and waits: error: no ink")
    expect(tab.get_by_label("f: waiting")).to_be_visible()
    expect(tab.locator(".key.failure")).to_have_text("1 failure")
    link(tab, "Previous failure").click()
    tab.locator("#moment").get_by_role("link", name="Broken part").click()
    expect(tab.locator("#told")).to_contain_text("failed: error: no ink")


@pytest.fixture(scope="module")
def wound_up(shared_project):
    """It has failed. One undo has put a file back, and one has failed."""
    work = shared_project.beside("wound-up")
    work.write("conf", "old\n")
    edit = {"id": "edit", "run": "echo new > conf", "undo": "echo old > conf"}
    book = {"id": "book", "run": "touch booked", "undo": "exit 7"}
    keys = {"goal": "Book the hall", "recovery": {"escalate": "fail"}}
    return work.run(edit, book, failing("no seats"), code=1, **keys)


def test_a_failure_counts_once_and_the_stop_is_a_decision(tab, shared_project, wound_up):
    [failure] = versions(shared_project, wound_up, "failure.recorded")
    tab.goto(f"/tasks/{wound_up['id']}?at={failure}")
    expect(tab.locator(".key.failure")).to_have_text("2 failures")  # The action, and an undo.
    expect(tab.locator("#concerns")).to_contain_text("Why it failed: c failed: error: no seats")
    link(tab, "Next decision").click()
    expect(tab.locator("#moment-title")).to_have_text(f"Decision at event {failure + 1}")
    expect(tab.locator("#told")).to_contain_text("Failed because")


def test_what_was_undone_or_reverted_does_not_stand(tab, shared_project, wound_up):
    task, [failure] = wound_up["id"], versions(shared_project, wound_up, "failure.recorded")
    undos = versions(shared_project, wound_up, "undo.finished")
    assert [a["standing"] for a in wound_up["actions"]] == ["undone", "undo_failed", "failed"]
    assert "The undo of book failed" in shared_project.toedac("show", task).stdout
    tab.goto("/threads?q=hall")
    expect(tab.locator("#threads .badge")).to_have_text(["failed", "undo failed"])
    link(tab, "Book the hall").click()
    expect(tab.locator("#concerns")).to_contain_text("The undo of book failed: it exited with 7")
    link(tab, "See it").click()
    is_at(tab, undos[0])

    tab.goto(f"/tasks/{task}/compare?from={failure}&to={undos[1]}")
    expect(tab.locator("main")).to_contain_text("not recorded after the undo")
    shared_project.client().revert(task)
    tab.goto(f"/tasks/{task}?at={failure}")
    tab.locator("#moment").get_by_role("link", name="Compare").click()
    expect(tab.get_by_role("row", name="edit")).to_contain_text(re.compile(r"succeeded\s+undone"))
    expect(tab.locator("main")).to_contain_text(re.compile(r"deleted\s+booked.*-new\s\+old", re.S))
    expect(tab.locator("main")).not_to_contain_text("not recorded")


def test_a_cancel_that_waits_for_a_secret_says_so(tab, work):
    work.task({"run": failing("no card"), "undo": "true"}, secrets=["SHOP_KEY"], name="pay.json")
    report = work.run({"task": "pay.json"}, env={"SHOP_KEY": "abcdefgh1234"}, code=3)
    work.toedac("cancel", report["id"], code=2)
    waiting = work.show(report["id"])
    tab.goto(f"/tasks/{report['id']}")
    expect(tab.locator("#concerns")).to_contain_text(re.compile("be cancelled .* for a secret"))
    tab.get_by_role("button", name="Let it go on").click()
    expect(tab.get_by_role("alert")).to_contain_text("needs the secret SHOP_KEY")
    assert work.show(report["id"]) == waiting and waiting["stopping"]["status"] == "cancelled"


def test_a_refused_form_comes_back_with_the_cause_and_what_was_typed(tab, work, transfers):
    tab.goto(f"/tasks/{transfers['id']}/compare?from=2&to=5")
    for typed in ('"><b>soon', "later"):
        tab.get_by_label("To event").fill(typed)
        tab.get_by_role("button", name="Compare").click()
        expect(tab.locator("form [role=alert]")).to_contain_text(f'not "{typed}"')
        expect(tab.get_by_label("To event")).to_have_value(typed)

    unmet = work.run(criteria=[{"id": "there", "run": failing("no file")}], code=4)
    tab.goto(f"/tasks/{unmet['id']}?show=failures")
    tab.locator("#teach textarea").fill("  ")
    tab.get_by_role("button", name="Fix").click()
    expect(tab.locator("#teach [role=alert]")).to_have_text("a fix needs a command")
    again = work.resume(unmet, code=4)
    expect(tab.locator("#last")).to_have_text(str(again["version"]))
    expect(tab.locator("#teach [role=alert]")).to_be_visible()
    expect(tab.locator("#teach textarea")).to_have_value("  ")
    assert tab.url.endswith(f"{unmet['id']}?show=failures")


def test_breadcrumbs_an_outage_and_signing_in_keep_the_place(tab, served, transfers):
    tab.goto("/threads?q=prüfen")
    link(tab, transfers["goal"]).click()
    tab.wait_for_url("**/tasks/*")  # Until it has loaded, no script listens to the slider.
    tab.get_by_role("slider").fill("4")
    is_at(tab, 4)
    link(tab, "All evidence").click()
    tab.wait_for_url("**/evidence")
    link(tab, transfers["goal"]).click()
    is_at(tab, 4)

    with tab.context.expect_page() as opened:
        link(tab, "All evidence").click(button="middle")
    opened.value.wait_for_url("**/evidence")
    link(opened.value, transfers["goal"]).click()
    is_at(opened.value, 4)
    opened.value.close()

    tab.wait_for_load_state()
    tab.evaluate("Date.now = () => 0")  # Or the page would be drawn anew for its age alone.
    tab.context.set_offline(True)
    link(tab, "Next event").click()
    expect(tab.locator("#offline")).to_be_visible()
    tab.context.set_offline(False)
    is_at(tab, 5)
    assert tab.url.endswith("?at=5")

    tab.context.clear_cookies()
    tab.reload()
    for token in ("mistyped", served.token):
        tab.get_by_label("Token").fill(token)
        with tab.expect_navigation():
            tab.get_by_role("button", name="Sign in").click()
    is_at(tab, 5)
    tab.get_by_label("Where this is").get_by_role("link", name="Threads").click()
    expect(tab.get_by_label("Goal or id")).to_have_value("prüfen")


def test_new_events_do_not_move_a_timeline_that_is_being_read(tab, work):
    steps = [{"id": f"n{number}", "call": "os:getpid"} for number in range(30)]
    asks = {"id": "ask", "run": "true", "approval": True}
    report = work.run(*steps[:15], asks, *steps[15:], code=3)
    tab.goto(f"/tasks/{report['id']}")
    tab.locator("#timeline .lines").evaluate("pane => { pane.scrollTop = 100 }")
    line = tab.locator(f"#line-{report['version'] - 35}")
    place = "line => line.getBoundingClientRect().top - line.parentNode.getBoundingClientRect().top"
    before = line.evaluate(place)
    work.answer(report, "--approve")
    last = work.resume(report)["version"]
    expect(tab.locator("#last")).to_have_text(str(last))
    assert line.count() and line.evaluate(place) == pytest.approx(before, abs=1)
    link(tab, "Latest").click()
    expect(tab.locator(f"#line-{last} a")).to_have_attribute("data-followed", "")
