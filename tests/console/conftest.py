"""The tests of a module share a browser, a server and a history. Each has its own workspace."""

import shutil

import pytest
from browsing import window
from playwright.sync_api import sync_playwright

from serving import serving

# The shell draws the same pages, and opens a window in a third of the time.
BROWSER = shutil.which("chromium-headless-shell") or shutil.which("chromium")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


# Not for the session: Playwright keeps an event loop running, which would stop other tests' own.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER, args=QUIET)


@pytest.fixture(scope="module")
def served(shared_project):
    with serving(shared_project) as served:
        yield served


@pytest.fixture(scope="module")
def tab(browser, served):
    """The owner's. It says yes to every question."""
    with window(browser, served, refusals=True) as page:
        page.on("dialog", lambda dialog: dialog.accept())
        yield page


@pytest.fixture
def work(shared_project, request):
    return shared_project.beside(request.node.name[5:25])
