"""A trial from Python, in the console and over HTTP."""

import pytest
from browsing import console
from playwright.sync_api import expect

from harness import needs_chromium

pytestmark = [pytest.mark.slow, needs_chromium]
MARKUP = "true '<img src=x onerror=alert(1)>'"


def test_a_trial_is_drawn_and_leads_to_its_failures(browser, project):
    failed = project.run("cat notes.txt", code=3)
    client = project.client()
    trial = client.trial(task=failed["id"], fixes=["touch notes.txt", MARKUP], sandbox=False)
    later = client.trial(error="nothing like it")
    assert client.trials() == [later, trial]
    with console(browser, project, viewport={"width": 360, "height": 700}) as page:
        page.get_by_role("link", name="Trials").click()
        page.get_by_role("link", name="On task").click()
        expect(page.locator("#fixes tbody tr").first).to_contain_text("touch notes.txt")
        expect(page.locator("#conclusion")).to_contain_text(f"not shown to be ahead of {MARKUP}")
        expect(page.locator("#cases tbody .mark")).to_have_text(["+", "."])
        assert page.locator("main img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        first = page.request.get("/api/v1/trials?limit=1").json()
        older = page.request.get(f"/api/v1/trials?after={first['next']}").json()
        assert older == {"items": [trial.model_dump(mode="json")], "next": None}
        page.locator("#cases tbody a").click()
        expect(page.get_by_role("slider")).to_have_value(str(trial.results[0].version))
