"""The console in a real Chromium. No page may log an error or ask another host for anything."""

import re

import pytest
from browsing import console, is_at, versions
from playwright.sync_api import expect

from harness import eventually, finish, needs_chromium

pytestmark = [pytest.mark.slow, needs_chromium]
LOCKED = 'test ! -e lock || { echo "error: the lock is held by another process" >&2; exit 1; }'
MIGRATE = {"id": "migrate", "run": LOCKED, "fixes": [{"run": "true"}, {"run": "rm lock"}]}
PUBLISH = {"id": "publish", "run": "touch published", "approval": True}
MARKUP = "<img src=x onerror=alert(1)></pre></textarea>\"'><script>alert(2)</script>"


def test_from_a_chart_to_a_failure_through_history_to_an_approval(browser, project):
    project.write("lock")
    first = project.run(MIGRATE, goal="Migrate the shop")
    project.write("lock")
    report = project.run(MIGRATE, PUBLISH, goal="Release the shop", code=3)
    [failure] = versions(project, report, "failure.recorded")
    with console(browser, project) as page:
        page.get_by_role("link", name="Strategies").click()
        page.get_by_role("link", name="By fix").click()
        row = page.get_by_role("row").filter(has_text="rm lock")
        expect(row).to_contain_text(re.compile(r"100% 34–100%too few cases\s+2 of 2"))
        row.locator("circle").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("2 handlings")
        page.get_by_role("link", name="the lock is held").first.click()
        is_at(page, failure)
        expect(page.locator("#moment")).to_contain_text("held by another process")
        expect(page.locator(".phases [aria-current]")).to_have_text("Act")
        expect(page.get_by_label("migrate: failed")).to_be_visible()

        box, entries = page.get_by_role("slider").bounding_box(), page.evaluate("history.length")
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.mouse.down()
        page.mouse.move(box["x"], box["y"] + box["height"] / 2, steps=8)
        page.mouse.up()
        is_at(page, 1)
        expect(page.locator(".phases [aria-current]")).to_have_text("Target")
        expect(page.get_by_label("migrate: pending")).to_be_visible()
        assert page.url.endswith("?at=1") and page.evaluate("history.length") == entries + 1
        page.go_back()
        is_at(page, failure)
        page.go_forward()
        is_at(page, 1)

        page.get_by_role("slider").fill(str(failure + 1))
        expect(page.locator("#told")).to_contain_text("Chose rm lock because it had worked 1 of 1")
        page.locator(".chosen").get_by_role("link", name=first["id"][:8]).click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Migrate the shop")
        is_at(page, versions(project, first, "failure.recorded")[1])

        page.get_by_role("link", name="Inbox").click()
        expect(page.get_by_role("article")).to_contain_text("touch published")
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_text("Nothing waits for an answer")).to_be_visible()
        page.get_by_role("link", name="Release the shop").click()
        expect(page.locator("#now")).to_have_text("completed")
        expect(page.locator("#criteria")).to_contain_text("1 of 1 met")
    assert project.exists("published")


def test_the_keyboard_alone_replays_and_answers(browser, project):
    project.write("lock")
    report = project.run(MIGRATE, {"id": "read", "run": "cat notes"}, code=3)
    failures = versions(project, report, "failure.recorded")
    with console(browser, project) as page:
        press = page.keyboard.press

        def tab_to(target):
            for _ in range(60):
                press("Tab")
                if target.evaluate("node => node === document.activeElement"):
                    return expect(target).to_have_css("outline-style", "solid")
            pytest.fail(f"Tab never reaches {target}")

        tab_to(page.get_by_role("link", name="Do the job"))
        press("Enter")
        page.wait_for_url(f"**/tasks/{report['id']}")
        for keys, version in [
            ("g", 1),
            ("ff", failures[1]),
            ("F", failures[0]),
            ("d", failures[0] + 1),
            ("jjjk", failures[0] + 3),
            (["ArrowLeft"], failures[0] + 2),
            ("r", *versions(project, report, "request.opened")),
            ("l", report["version"]),
        ]:
            for key in keys:
                press(key)
            is_at(page, version)

        fix = page.get_by_label("run this command and")
        tab_to(page.get_by_label("Remark"))
        page.keyboard.type("found it\n")  # No verdict, and no shortcuts either.
        tab_to(fix)
        page.keyboard.type("touch notes")
        page.get_by_role("slider").focus()
        press("Home")
        press("ArrowRight")
        is_at(page, 2)
        expect(page.get_by_role("slider")).to_be_focused()
        expect(fix).to_have_count(0)
        press("l")
        expect(fix).to_have_value("touch notes")
        fix.press("Control+Enter")
        expect(page.get_by_role("status")).to_contain_text("Answered")
    [answered] = project.events(report, "request.answered")
    assert answered["answer"]["fix"]["command"] == "touch notes"
    assert answered["answer"]["text"] == "found it"


def test_live_updates_leave_the_point_the_focus_and_typed_text(browser, project):
    gates = [f"until test -e {name}; do sleep 0.05; done" for name in ("one", "two")]
    with console(browser, project) as page:
        expect(page.get_by_text("Nothing needs you")).to_be_visible()
        runner = project.start("run", project.task(*gates, PUBLISH))
        page.get_by_role("link", name="Do the job").click()
        expect(page.get_by_label("a: running")).to_be_visible()
        project.write("one")
        expect(page.get_by_label("b: running")).to_be_visible()

        page.get_by_role("slider").fill("3")
        is_at(page, 3)
        page.get_by_text("As recorded").click()
        search = page.get_by_label("Search the timeline")
        search.fill("half a wo")
        project.write("two")
        finish(runner, 3)
        expect(page.locator("#now")).to_have_text("needs input")
        expect(page.locator("#last")).to_have_text(str(project.latest()["version"]))
        is_at(page, 3)
        expect(search).to_be_focused()
        expect(search).to_have_value("half a wo")
        expect(page.locator("#recorded pre")).to_be_visible()

        page.get_by_role("link", name="Inbox").click()
        remark = page.get_by_label("Remark").first
        remark.fill("wait for")
        [request] = project.inbox()
        project.beside("other").run(PUBLISH, goal="Another job", code=3)
        expect(page.get_by_role("article")).to_have_count(2)
        project.toedac("answer", request["id"], "--approve")
        expect(page.get_by_text("closed while you were at it").first).to_be_visible()
        expect(remark).to_be_focused()
        expect(remark).to_have_value("wait for")

        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_role("button", name="Reject").click()
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Reject").click()
        expect(page.get_by_role("status")).to_contain_text("Another job has failed")


def test_stored_text_stays_text_on_every_page_of_a_narrow_window(browser, project):
    project.write("log", f"\x1b[31merror: {MARKUP}\0 无法读取数据\n{'x' * 9000}\n".encode())
    project.write("page.svg", '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(3)"/>')
    report = project.run(
        {"run": "true", "artifacts": ["page.svg"]},
        {"run": f"cat log; exit 1 # \u202e{MARKUP}", "fixes": [{"run": f": # {MARKUP}"}]},
        goal=f"{MARKUP} 生成报告 {'y' * 500}",
        project=MARKUP,
        code=3,
    )
    task, failure = f"/tasks/{report['id']}", versions(project, report, "failure.recorded")[0]
    [log] = report["requests"][0]["evidence"]
    paths = ["/", "/strategies?by=fix", "/strategies?by=project", "/handlings", f"{task}/evidence"]
    paths += ["/strategies?by=command", "/strategies/uncured"]
    paths += ["/threads", task, f"{task}?at={failure}&action=b", f"{task}?at={failure + 1}"]
    paths += [f"{task}/compare?from=1&to={failure}", f"{task}/evidence/{log}", "/inbox"]
    with console(browser, project, viewport={"width": 360, "height": 700}) as page:

        def shows_markup_as_text():
            expect(page.locator("main")).to_contain_text(MARKUP[:40])
            assert page.locator("main img, main script, [style], [onerror]").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url
            assert not re.search("[\x1b\0\u202e]", page.content())

        for path in paths:
            page.goto(path)
            shows_markup_as_text()
        expect(page.get_by_role("article")).to_contain_text("\\x00 无法读取数据")
        expect(page.get_by_role("article")).to_contain_text(f"exit 1 # \\u202e{MARKUP}")

        page.goto(f"{task}?at={failure}")
        page.get_by_role("button", name="What has worked on this?").click()
        expect(page.get_by_role("article")).to_contain_text("worked 0 of 1")
        expect(page.get_by_role("article")).to_contain_text("matches: the same fingerprint")
        shows_markup_as_text()

        page.goto(task)
        page.get_by_role("link", name="page.svg").click()
        expect(page.locator("pre")).to_contain_text('onload="alert(3)"')
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert download.value.suggested_filename == "page.svg"
        headers = page.request.get(download.value.url).headers
        assert headers["content-type"].startswith("text/plain")
        assert "sandbox" in headers["content-security-policy"]


def test_a_screenshot_is_shown_and_accepted_with_no_script(browser, project):
    project.write("page.html", "<h1>Sales</h1>")
    looks = {"id": "looks", "screenshot": "page.html", "human": "Is it readable?"}
    report = project.run("true", criteria=[looks], code=3)
    with console(browser, project, java_script_enabled=False, color_scheme="dark") as page:
        page.get_by_role("link", name="Do the job").click()
        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 17, 22)")
        page.wait_for_load_state()
        for place in ("article", "#criteria"):
            assert page.locator(f"{place} img").evaluate("picture => picture.naturalWidth") > 500
        page.get_by_role("button", name="Approve").click()
        page.get_by_role("slider").fill("4")
        page.get_by_role("button", name="Go to this point").click()
        is_at(page, 4)
    eventually(lambda: project.show(report["id"])["status"] == "completed")
