"""Comparing two runs, and two points of one, in a real Chromium."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from browsing import console
from playwright.sync_api import expect

from harness import PASSES, needs_chromium

MARKUP = "<img src=x onerror=alert(1)></pre><script>alert(2)</script>"
pytestmark = [pytest.mark.slow, needs_chromium]
ZONE = "Pacific/Kiritimati"
SHARED = "v" * 600
WRITE = "head -c 60000 /dev/zero | tr '\\0' x > min.js; echo $END >> min.js"


def task(value):
    return {
        "target": {"goal": "Build", "criteria": PASSES},
        "inputs": {"LONG": SHARED + value, "END": value},
        "plan": [
            {"id": "write", "run": WRITE},
            {"id": "test", "run": "test ! -e bug || ! cat bug", "fixes": [{"run": "true"}]},
        ],
    }


def test_two_runs_long_values_and_typed_times(browser, project):
    client = project.client()
    passed = client.run(task("one"), workspace=project.folder)
    project.write("bug", f"error: {MARKUP}\n")
    failed = client.run(task("two"), workspace=project.folder)
    amended = client.amend(failed.id, task("three"))
    here, narrow = f"/tasks/{failed.id}", {"width": 360, "height": 700}
    with console(browser, project, timezone_id=ZONE, viewport=narrow) as page:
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

        first = datetime.fromisoformat(project.timeline(failed.id)[0]["at"])
        expect(page.locator("thead time").first).to_have_text(typed(first)[:19])
        page.get_by_label("To event or time").fill(typed(failed.at))
        page.get_by_role("button", name="Compare").click()
        expect(page.get_by_label("To event or time")).to_have_value(str(failed.version))

        page.goto("/strategies")
        page.get_by_label("Since").fill(typed(first - timedelta(minutes=1)))
        page.get_by_label("Since").press("Enter")
        page.wait_for_url(re.compile("since=2"))
        expect(page.locator(".rates")).to_contain_text("0 of 1")
