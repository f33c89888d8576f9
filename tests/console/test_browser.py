"""The console in a real Chromium. No page may log an error or ask another host for anything."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from browsing import card, is_at, link, versions, window
from playwright.sync_api import expect

from harness import PASSES, finish, needs_chromium

pytestmark = [pytest.mark.slow, needs_chromium]
LOCKED = 'test ! -e lock || { echo "error: the lock is held by another process" >&2; exit 1; }'
MIGRATE = {"id": "migrate", "run": LOCKED, "fixes": [{"run": "true"}, {"run": "rm lock"}]}
PUBLISH = {"id": "publish", "run": "touch published", "approval": True}
MARKUP = "<img src=x onerror=alert(1)></pre></textarea>\"'><script>alert(2)</script>"
ZONE = "Pacific/Kiritimati"
SHARED = "v" * 600
WRITE = "head -c 60000 /dev/zero | tr '\\0' x > min.js; echo $END >> min.js"


def test_from_a_chart_to_a_failure_and_through_history_to_its_precedent(browser, served, work):
    work.write("lock")
    first = work.run(MIGRATE, goal="Migrate the shop")
    work.write("lock")
    report = work.run(MIGRATE, goal="Release the shop")
    [failure] = versions(work, report, "failure.recorded")
    with window(browser, served) as page:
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
        is_at(page, versions(work, first, "failure.recorded")[1])


def test_the_keyboard_alone_replays_and_answers(browser, served, work):
    cured = {"run": "test -e plans", "fixes": [{"run": "sleep 0"}, {"run": "touch plans"}]}
    report = work.run(cured, {"id": "read", "run": "cat notes"}, goal="Read the notes", code=3)
    failures = versions(work, report, "failure.recorded")
    with window(browser, served) as page:
        press = page.keyboard.press

        def tab_to(target):
            for _ in range(60):
                press("Tab")
                if target.evaluate("node => node === document.activeElement"):
                    return expect(target).to_have_css("outline-style", "solid")
            pytest.fail(f"Tab never reaches {target}")

        tab_to(link(page, "Read the notes").first)
        press("Enter")
        page.wait_for_url(f"**/tasks/{report['id']}")
        for keys, version in [
            ("g", 1),
            ("ff", failures[1]),
            ("F", failures[0]),
            ("d", failures[0] + 1),
            ("jjjk", failures[0] + 3),
            (["ArrowLeft"], failures[0] + 2),
            ("r", *versions(work, report, "request.opened")),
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
    [answered] = work.events(report, "request.answered")
    assert answered["answer"]["fix"]["command"] == "touch notes"
    assert answered["answer"]["text"] == "found it"


def test_live_updates_leave_the_point_the_focus_and_typed_text(browser, served, work):
    gates = [f"until test -e {name}; do sleep 0.05; done" for name in ("one", "two")]
    with window(browser, served) as page:
        runner = work.start("run", work.task(*gates, PUBLISH, goal="Pass the gates"))
        link(page, "Pass the gates").click()
        expect(page.get_by_label("a: running")).to_be_visible()
        work.write("one")
        expect(page.get_by_label("b: running")).to_be_visible()

        page.get_by_role("slider").fill("3")
        is_at(page, 3)
        page.get_by_text("As recorded").click()
        search = page.get_by_label("Search the timeline")
        search.fill("half a wo")
        work.write("two")
        finish(runner, 3)
        expect(page.locator("#now")).to_have_text("needs input")
        expect(page.locator("#last")).to_have_text(str(work.latest()["version"]))
        is_at(page, 3)
        expect(search).to_be_focused()
        expect(search).to_have_value("half a wo")
        expect(page.locator("#recorded pre")).to_be_visible()

        link(page, "Latest").click()
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_role("button", name="Reject").click()
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Reject").click()
        expect(page.get_by_role("status")).to_contain_text("Pass the gates has failed")


def test_stored_text_stays_text_on_every_page_of_a_narrow_window(browser, served, work):
    work.write("log", f"\x1b[31merror: {MARKUP}\0 无法读取数据\n{'x' * 9000}\n".encode())
    work.write("page.svg", '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(3)"/>')
    report = work.run(
        {"run": "true", "artifacts": ["page.svg"]},
        {"run": f"cat log; exit 1 # \u202e{MARKUP}", "fixes": [{"run": f": # {MARKUP}"}]},
        goal=f"{MARKUP} 生成报告 {'y' * 500}",
        project=MARKUP,
        code=3,
    )
    task, failure = f"/tasks/{report['id']}", versions(work, report, "failure.recorded")[0]
    [log] = report["requests"][0]["evidence"]
    paths = ["/", "/strategies?by=fix", "/strategies?by=project", "/handlings", f"{task}/evidence"]
    paths += ["/strategies?by=command", "/strategies/uncured"]
    paths += ["/threads", task, f"{task}?at={failure}&action=b", f"{task}?at={failure + 1}"]
    paths += [f"{task}/compare?from=1&to={failure}", f"{task}/evidence/{log}", "/inbox"]
    with window(browser, served, viewport={"width": 360, "height": 700}) as page:

        def shows_markup_as_text():
            expect(page.locator("main")).to_contain_text(MARKUP[:40])
            assert page.locator("main img, main script, [style], [onerror]").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, page.url
            assert not re.search("[\x1b\0\u202e]", page.content())

        for path in paths:
            page.goto(path)
            shows_markup_as_text()
        expect(card(page, report)).to_contain_text("\\x00 无法读取数据")
        expect(card(page, report)).to_contain_text(f"exit 1 # \\u202e{MARKUP}")

        page.goto(f"{task}?at={failure}")
        page.get_by_role("button", name="What has worked on this?").click()
        same = page.get_by_role("article").filter(has_text="matches: the same fingerprint")
        expect(same).to_contain_text("worked 0 of 1")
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


def test_a_screenshot_is_shown_and_accepted_with_no_script(browser, served, work):
    work.write("page.html", "<h1>Sales</h1>")
    looks = {"id": "looks", "screenshot": "page.html", "human": "Is it readable?"}
    report = work.run("true", criteria=[looks], code=3)
    with window(browser, served, java_script_enabled=False, color_scheme="dark") as page:
        page.goto(f"{served.link_for('approver')}&next=/tasks/{report['id']}")
        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 17, 22)")
        page.wait_for_load_state()
        for place in ("article", "#criteria"):
            assert page.locator(f"{place} img").evaluate("picture => picture.naturalWidth") > 500
        page.get_by_role("button", name="Approve").click()
        page.get_by_role("slider").fill("4")
        page.get_by_role("button", name="Go to this point").click()
        is_at(page, 4)
    assert work.events(report, "request.answered")[0]["answer"]["verdict"] == "approve"


def build(value):
    return {
        "target": {"goal": "Build it", "criteria": PASSES},
        "inputs": {"LONG": SHARED + value, "END": value},
        "plan": [
            {"id": "write", "run": WRITE},
            {"id": "test", "run": "test ! -e bug || ! cat bug", "fixes": [{"run": "true"}]},
        ],
    }


def test_two_runs_long_values_and_typed_times(browser, served, work):
    client = work.client()
    passed = client.run(build("one"), workspace=work.folder)
    work.write("bug", f"error: {MARKUP}\n")
    failed = client.run(build("two"), workspace=work.folder)
    amended = client.amend(failed.id, build("three"))
    here, narrow = f"/tasks/{failed.id}", {"width": 360, "height": 700}
    with window(browser, served, timezone_id=ZONE, viewport=narrow) as page:
        page.goto(here)
        page.get_by_role("link", name="Compare runs").click()
        expect(page.locator("#runs")).to_contain_text(passed.id[:8])
        expect(page.locator("#first")).to_contain_text("First step that differs: test")
        expect(page.locator("#first")).to_contain_text(MARKUP)
        expect(page.get_by_label("Inputs")).to_contain_text(re.compile("vone.*vthree"))
        expect(page.locator("#rest")).to_contain_text(re.compile(r"Commit\s*not recorded"))
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.request.get(f"/api/v1{here}/compare").json()["other"]["id"] == passed.id
        mistyped = page.request.get(f"{here}/against?other=nope")
        assert mistyped.status == 404 and 'value="nope"' in mistyped.text()
        page.goto(f"/tasks/{passed.id}/against")
        expect(page.get_by_role("alert")).to_contain_text("no other task with the goal")

        page.goto(f"{here}/compare?from=1&to={amended.version}")
        row = page.get_by_role("row").filter(has_text="LONG")
        expect(row).to_contain_text(re.compile("vtwo….*vthree"))
        expect(page.locator("pre")).to_contain_text(re.compile("xone.*xtwo", re.DOTALL))

        def typed(moment):
            return f"{moment.astimezone(ZoneInfo(ZONE)):%Y-%m-%d %H:%M:%S.%f}"

        first = datetime.fromisoformat(work.timeline(failed.id)[0]["at"])
        expect(page.locator("thead time").first).to_have_text(typed(first)[:19])
        page.get_by_label("From event or time").fill(typed(first)[:19])  # As it is shown.
        page.get_by_label("To event or time").fill(typed(failed.at))
        page.get_by_role("button", name="Compare").click()
        expect(page.get_by_label("To event or time")).to_have_value(str(failed.version))
        expect(page.locator("thead time").first).to_have_text(typed(first)[:19])

        page.goto(f"/strategies?project={failed.project}")
        page.get_by_label("Since").fill(typed(first - timedelta(minutes=1)))
        page.get_by_label("Since").press("Enter")
        page.wait_for_url(re.compile("since=2"))
        expect(page.locator(".rates")).to_contain_text("0 of 1")
        with page.expect_download() as download:
            link(page, "Download CSV").click()
        assert len(download.value.path().read_text().splitlines()) == 2
        assert page.request.get("/api/v1/strategies.csv?failure_class=&project=&since=&by=").ok
