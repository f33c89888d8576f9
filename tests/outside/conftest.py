import pytest

from toedac.access import Caller
from toedac.app import App
from toedac.service.outside import Driving


@pytest.fixture
def door(project, monkeypatch):
    """Makes a way in for a caller, on the project's database."""
    for name, value in project.env.items():
        if name.startswith("TOEDAC_"):
            monkeypatch.setenv(name, value)
    apps = []

    def make(*allow, role="agent", folders=(project.folder,)):
        apps.append(App())
        return Driving(apps[-1], Caller("robin", role), allow, folders)

    yield make
    for app in apps:
        app.close()
