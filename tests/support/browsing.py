"""The console in a real Chromium. No page may log an error or ask another host for anything."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect

from serving import serving

expect.set_options(timeout=120_000)


@contextmanager
def console(browser, project, **options):
    with serving(project) as served, window(browser, served, **options) as page:
        yield page


@contextmanager
def window(browser, served, refusals=False, **options):
    """With ``refusals``, requests may fail."""
    with browser.new_context(base_url=served.url, **options) as context:
        page, complaints, asked = context.new_page(), [], []
        page.set_default_timeout(120_000)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("request", lambda request: asked.append(request.url))
        page.goto(served.link)
        yield page
        assert [c for c in complaints if not (refusals and c.startswith("Failed to load"))] == []
        assert asked and [url for url in asked if not url.startswith(f"{served.url}/")] == []


def versions(project, report, kind):
    events = project.timeline(report["id"])
    return [event["version"] for event in events if event["type"] == kind]


def is_at(page, version):
    expect(page.locator("#moment-title")).to_have_text(re.compile(rf"vent {version}$"))
    expect(page.get_by_role("slider")).to_have_value(str(version))


def link(place, name):
    return place.get_by_role("link", name=name, exact=True)


def button(place, name):
    return place.get_by_role("button", name=name, exact=True)


def card(page, report):
    return page.locator(f"#request-{report['requests'][0]['id']}")
