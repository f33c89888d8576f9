import re
import runpy

import pytest

from harness import ROOT
from toedac.settings import Settings
from toedac.taskfile.load import load_task

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_is_fresh_its_links_lead_somewhere_and_its_tasks_are_valid(page, tmp_path):
    text = page.read_text()
    assert runpy.run_path(str(ROOT / "docs/generate.py"))["filled"](text) == text, "run `make docs`"
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
    for example in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL):
        if re.search("^target:", example, re.MULTILINE):
            (tmp_path / "task.yaml").write_text(example)
            assert load_task(tmp_path / "task.yaml", Settings()).spec.target.criteria
