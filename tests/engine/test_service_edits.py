from types import SimpleNamespace

import pytest

from toedac.execution.secrets.vault import Vault
from toedac.execution.services.edits import edits, loadable
from toedac.execution.workspace import Workspace

APP = """
text = open("page.txt").read()
with open("audit.json", "w") as audit: pass
"""


@pytest.mark.parametrize(
    ("path", "by_plan", "by_agent"),
    [
        ("app.py", True, True),
        ("page.txt", True, True),
        (".env", True, True),
        ("settings.json", True, True),
        ("templates/logs/index.html", True, True),
        ("audit.json", False, True),
        ("result.json", False, True),
        ("openapi.yaml", False, True),
        ("server.log", False, False),
        ("logs/access", False, False),
        ("shop.sqlite3", False, False),
    ],
)
def test_what_is_an_edit_under_a_service(tmp_path, path, by_plan, by_agent):
    (tmp_path / ".gitignore").write_text(".env")
    (file := tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    file.write_text("before")
    (tmp_path / "app.py").write_text(APP)
    workspace = Workspace(tmp_path, tmp_path / "home", Vault((), {}))
    shell = SimpleNamespace(folder=tmp_path, open=lambda path: path.open("rb"))
    then = loadable(workspace, "python app.py")
    file.write_text("afterwards")
    found = [edits(workspace, shell, "python app.py", then, (), agent) for agent in (False, True)]
    assert found == [[path] * by_plan, [path] * by_agent]
