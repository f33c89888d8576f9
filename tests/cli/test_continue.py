import socket
import sys

import pytest

pytestmark = pytest.mark.slow
AGENT = {"command": "cp {prompt_file} ../prompt; sh ../work.sh"}
SERVER = """
import http.server, sys
PAGE = open("home.txt", "rb").read()
class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.end_headers(); self.wfile.write(PAGE)
http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), Page).serve_forever()
"""


def prompt(project):
    return (project.folder.parent / "prompt").read_text()


def test_a_follow_up_that_breaks_the_served_home_page_is_refused_until_it_is_dropped(project):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    url = "http://127.0.0.1:$PORT/"
    project.write("server.py", SERVER)
    project.write("home.txt", "Welcome")
    serve = {"run": f"{sys.executable} server.py $PORT", "service": True, "expect": [{"http": url}]}
    first = project.run(
        serve,
        goal="Serve the home page",
        criteria=[{"id": "home", "http": url, "contains": "Welcome"}],
        inputs={"PORT": port},
        agent=AGENT,
        target={"must_not": ["use frames"]},
    )
    project.write("../work.sh", "echo About > about.txt; echo Oops > home.txt")
    elsewhere, asked = project.beside("elsewhere"), ("Add about", "--check", "test -f about.txt")
    refused = elsewhere.toedac("continue", first["id"][:8], *asked, "--set", "PORT=1", code=3)
    assert "'Add about' --drop home" in refused.stdout
    assert f"home (inherited from {first['id'][:8]})" in refused.stdout
    for told in ("inherited criterion home", "Serve the home page", "use frames"):
        assert told in prompt(project)

    done = elsewhere.json("continue", first["thread"], *asked, "--drop", "home")
    assert "is unfinished" in done["warning"]
    assert (done["workspace"], done["thread"]) == (first["workspace"], first["thread"])
    thread = project.json("show", first["thread"])
    assert [(t["status"], t["dropped"]) for t in thread["history"]] == [
        ("completed", []),
        ("needs_input", []),
        ("completed", ["home"]),
    ]
    assert [(c["id"], c["task"]) for c in thread["criteria"]] == [("check", done["id"])]
    whole = [(e["task"], e["version"]) for e in project.timeline(first["thread"])]
    assert list(dict(whole)) == thread["tasks"]
    last = done["version"] + 2
    tail = project.json("timeline", first["thread"], "--last", last)
    assert [(e["task"], e["version"]) for e in tail] == whole[-last:]


def test_a_goal_alone_takes_work_and_an_earlier_cheat_is_not_whitewashed(project):
    client, work = project.client(), project.write("../work.sh", "")
    project.write("tests/a", "")
    target = {"goal": "g", "criteria": [{"id": "ok", "run": "true"}], "protect": ["tests/"]}
    first = client.run({"target": target, "agent": AGENT}, workspace=project.folder)
    lost = client.resume(first.id, note="Also this")
    assert f"not kept, since task {first.id[:8]} is completed" in lost.warning
    assert f"toedac continue {first.thread[:8]} 'Also this'" in lost.warning

    idle = client.continue_thread(first.thread, "Do more")
    assert [request.kind for request in idle.requests] == ["acceptance"]
    work.write_text("rm -f tests/a; date +%N > more")
    for goal in ("Cheat", "Go on"):
        cheat = client.continue_thread(first.thread, goal)
        assert cheat.protected_changes == ("tests/a (deleted)",)
    work.write_text("touch tests/a; date +%N > more")
    assert client.continue_thread(first.thread, "Put it back").status == "completed"
    assert "deleted tests/a" in prompt(project)
