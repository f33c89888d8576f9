import pytest

from toedac.access import Caller
from toedac.app import App
from toedac.service.outside import OutsideService


class Agent(OutsideService):
    def open(self, opening):
        return super().open(opening, *self.given)


@pytest.fixture
def door(project, monkeypatch):
    """Makes a way in for a caller, on the project's database."""
    for name, value in project.env.items():
        if name.startswith("TOEDAC_"):
            monkeypatch.setenv(name, value)
    apps = []

    def make(*allow, role="agent", folders=(project.folder,)):
        apps.append(App())
        agent = Agent(apps[-1], Caller("robin", role))
        agent.given = allow, folders
        return agent

    yield make
    for app in apps:
        app.close()
