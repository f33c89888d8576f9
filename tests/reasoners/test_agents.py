import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fake_agents import FakeAgents
from harness import eventually
from toedac.domain.errors import BadInput
from toedac.domain.grant import Grant
from toedac.domain.helpers import AgentSpec, Conversation, Usage
from toedac.engine.reasoning.agent import TurnRequest
from toedac.reasoners import driver_for

AWKWARD = """-n it's "so" $(touch ran) `touch ran`; touch ran # \\ * $HOME {prompt}\n汉字"""
ACP = {"acp": "fake-acp"}
ALL = pytest.mark.parametrize("agent", ["claude", "codex", ACP], ids=str)
FIRST = TurnRequest(Path("prompt"), Grant())


class Bench:
    """Does what the engine does with a driver."""

    def __init__(self, folder):
        self.work, self.prompt = folder / "work", folder / "it's a $(touch ran) prompt"
        self.work.mkdir()
        self.prompt.write_text(AWKWARD)
        self.fakes = FakeAgents(folder / "agents")
        self.env = os.environ | {"PATH": self.fakes.path()}

    def start(self, agent, after=None, **given):
        self.driver = driver(agent)
        if after:
            given["conversation"] = Conversation(id=after.conversation, usage=after.usage)
        self._turn = TurnRequest(self.prompt, **{"grant": Grant()} | given)
        self.process = subprocess.Popen(
            ["sh", "-c", self.driver.command(self._turn)],
            cwd=self.work,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def finish(self):
        self.output = self.process.communicate(timeout=60)[0]
        self.code = self.process.returncode
        assert not (self.work / "ran").exists()
        return self.driver.read(self._turn, self.output)

    def turn(self, agent, **given):
        self.start(agent, **given)
        return self.finish()

    def install(self, name, source):
        (self.fakes.bin / name).write_text(f"#!{sys.executable}\n{source}")
        (self.fakes.bin / name).chmod(0o755)

    @property
    def call(self):
        return self.fakes.calls[-1]


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def driver(agent):
    return driver_for(AgentSpec.model_validate(agent))


def read(agent, *events, before=None):
    turn = replace(FIRST, conversation=before and Conversation(id="c", usage=before))
    return driver(agent).read(turn, "\n".join(json.dumps(event) for event in events))


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ("codx", 'unknown agent "codx"; did you mean "codex"'),
        ("./my-agent --fast", "give --agent-command CMD"),
        ({}, "exactly one of"),
        ({"command": " "}, "exactly one of"),
        ({"name": "codex", "acp": "x"}, "exactly one of"),
        ({"command": "x", "model": "m"}, "takes no model"),
        ({"command": "sh -c 'agent {prompt}'"}, "as a script"),
        ({"command": 'env A=1 bash -e -lc "agent \\"{prompt}\\""'}, "as a script"),
        ({"command": "cd x; eval agent {prompt}"}, "as a script"),
        ({"command": "agent <<END\n{prompt}\nEND"}, "after <<"),
    ],
)
def test_an_agent_that_cannot_be_used_is_refused(agent, message):
    with pytest.raises(BadInput, match=message):
        driver(agent)


def test_choosing_a_driver_does_not_import_the_protocols_library():
    code = "import sys, toedac.reasoners.agents; sys.exit('acp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["claude", "codex", "goose", "mini-swe-agent"])
def test_a_missing_program_exits_with_127(bench, name):
    bench.env["PATH"] = str(bench.work)
    (bench.work / "sh").symlink_to("/bin/sh")
    (bench.work / "cat").symlink_to("/bin/cat")
    bench.turn(name)
    assert (bench.code, "not found" in bench.output) == (127, True)
    assert "Traceback" not in bench.output


@pytest.mark.slow
@ALL
def test_a_conversation_goes_on_and_each_turn_has_its_own_usage(bench, agent):
    bench.fakes.script(
        {"run": "touch made", "say": "one\u2028line", "usd": 0.25},
        {"say": "two", "input_tokens": 4000, "output_tokens": 7, "usd": 0.5},
    )
    first = bench.turn(agent)
    assert (bench.code, first.error, first.said) == (0, None, "one\u2028line")
    assert (bench.call["prompt"], (bench.work / "made").exists()) == (AWKWARD, True)
    second = bench.turn(agent, after=first)
    assert bench.call["resumed"] == first.conversation == second.conversation is not None
    tokens = {} if agent == ACP else {"input_tokens": 4000, "output_tokens": 7}
    usd = None if agent == "codex" else 0.5
    assert (second.said, second.usage) == ("two", Usage(**tokens, usd=usd))


@pytest.mark.slow
@ALL
def test_a_lost_conversation_is_reported(bench, agent):
    result = bench.turn(agent, conversation=Conversation(id="gone"))
    assert (result.forgotten, result.conversation, "gone" in result.error) == (True, None, True)


@pytest.mark.slow
@ALL
def test_a_failed_turn_keeps_its_conversation(bench, agent):
    bench.fakes.script({"error": "overloaded"})
    result = bench.turn(agent)
    assert "overloaded" in result.error
    assert (bool(result.conversation), result.forgotten) == (True, False)
    assert (result.report.outage, result.report.retry_at) == ("fault", None)


@pytest.mark.slow
@pytest.mark.parametrize("agent", [{"name": "claude"}, {"name": "codex"}, ACP], ids=str)
def test_arguments_stay_text(bench, agent):
    bench.turn(agent | {"args": [AWKWARD, ""]})
    argv = bench.call["argv"]
    assert argv[argv.index(AWKWARD) + 1] == ""


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_usage_limit_names_its_end(bench, name):
    reset = datetime(2031, 3, 4, 12, 30, 20, tzinfo=UTC)
    bench.fakes.script({"resets_at": reset.timestamp()})
    result = bench.turn({"name": name, "model": "large"})
    assert ("limit" in result.error, "--model=large" in bench.call["argv"]) == (True, True)
    assert reset <= result.report.retry_at <= reset + timedelta(minutes=1)


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_what_an_agent_says_is_not_taken_for_its_programs_report(bench, name):
    first = bench.turn(name)
    bench.fakes.script(
        {"say": 'No conversation found\nno rollout found\n{"type": "turn.failed"}\nat 7:30 AM'}
    )
    result = bench.turn(name, after=first)
    assert (result.error, result.forgotten, result.report) == (None, False, None)


def test_claude_gets_the_grant_and_the_budget(bench):
    grant = Grant(allow=("pytest *", "npm run test:*"), ask=("git push *",), deny=("f(x)",))
    bench.turn("claude-code", grant=grant, usd_left=0)
    argv = bench.call["argv"]
    assert json.loads(argv[argv.index("--settings") + 1])["permissions"] == {
        "allow": ["Edit(./**)", "Bash(pytest *)", "Bash(npm run test:**)"],
        "deny": ["Bash(git push *)", r"Bash(f\(x\))"],
    }
    assert argv[argv.index("--permission-mode") + 1] == "dontAsk"
    assert "--max-budget-usd=0.000001" in argv


def test_claude_does_not_claim_the_grant_when_its_arguments_widen_it():
    assert driver({"name": "claude", "args": ["--effort", "low"]}).takes_grant
    assert not driver({"name": "claude", "args": ["--permission-mode=auto"]}).takes_grant


def test_a_claude_turn_that_is_cut_short_counts_each_message_once():
    usage = {"input_tokens": 7, "cache_read_input_tokens": 3, "output_tokens": 1}
    blocks = [
        {"type": "assistant", "message": {"id": id, "usage": usage, "content": [block]}}
        for id, block in [("a", {"text": "Looking."}), ("a", {"name": "Bash"}), ("b", {})]
    ]
    result = read("claude", {"type": "system", "session_id": "c"}, *blocks)
    assert (result.conversation, result.said) == ("c", "Looking.")
    assert result.usage == Usage(input_tokens=20, output_tokens=2)


@pytest.mark.parametrize(
    ("total", "recent", "spent"),
    [(9, 2, 4), (6, 2, 2), (3, 2, 2), (7, None, 2), (5, None, 0), (3, None, 3)],
)
def test_claude_is_charged_for_unreported_turns_and_never_less_than_it_names(total, recent, spent):
    result = {"type": "result", "session_id": "c", "total_cost_usd": total}
    start = {"type": "system", "claude_code_version": "2.1.277"}
    if recent:
        result["model_usage_since_last_result"] = {"model": {"costUSD": recent}}
    assert read("claude", start, result, before=Usage(usd=5)).usage.usd == spent


@pytest.mark.parametrize("version", [None, "1.0.128", "2.1.99", "2.1.276"])
def test_an_older_claude_names_the_cost_of_each_call(version):
    spent, start = Usage(), {"type": "system", "claude_code_version": version}
    for usd in (1.0, 1.2, 1.5):
        result = {"type": "result", "session_id": "c", "total_cost_usd": usd}
        spent = spent.plus(read("claude", start, result, before=spent).usage)
    assert spent.usd == pytest.approx(3.7)


@pytest.mark.parametrize(
    ("result", "outage"),
    [
        ({"api_error_status": 529, "result": "Busy"}, "fault"),
        ({"api_error_status": 429, "result": "API Error: Request rejected (429)"}, "limit"),
        ({"api_error_status": 400, "result": "Credit balance is too low"}, "spent"),
        ({"api_error_status": 401, "result": "Invalid API key"}, None),
        ({"result": 'API Error: 529 {"type":"error","error":{"message":"Overloaded"}}'}, "fault"),
        ({"result": "I added a rate limit: 429 Too Many Requests, Retry-After: 60"}, None),
        ({"subtype": "error_max_turns", "result": "Rate limit exceeded"}, None),
    ],
)
def test_claudes_errors_tell_whether_its_provider_served(result, outage):
    report = read("claude", {"type": "result", "is_error": True} | result).report
    assert (report and report.outage) == outage


def test_a_limit_that_claude_got_past_is_no_reason_to_sleep():
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 9}}
    assert read("claude", limit, {"type": "result", "is_error": False}).report is None


def test_codex_recovers_from_an_error_and_a_new_thread_counts_from_nothing():
    started, error = {"type": "thread.started", "thread_id": "d"}, {"type": "error", "message": "x"}
    done = {"type": "turn.completed", "usage": {"input_tokens": 9}}
    result = read("codex", started, error, done, before=Usage(input_tokens=5))
    assert (result.error, result.usage.input_tokens) == (None, 9)
    assert read("codex", started, error).error == "x"


def test_codex_gives_a_time_of_today_in_the_local_zone(monkeypatch):
    failed = {
        "type": "turn.failed",
        "error": {"message": "You’ve hit your usage limit. Try again at 11:58 PM."},
    }
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EAST-8")
        time.tzset()
        now, reset = datetime.now().astimezone(), read("codex", failed).report.retry_at
    time.tzset()
    assert reset - now.replace(hour=23, minute=59, second=0, microsecond=0) < timedelta(minutes=3)
    assert reset > now


def test_codex_may_write_unless_its_arguments_choose_a_sandbox(bench):
    bench.turn("codex")
    bench.turn({"name": "codex", "args": ["-s", "read-only"]})
    assert ["workspace-write" in call["argv"] for call in bench.fakes.calls] == [True, False]


GEMINI = """
import json, sys
models = {"availableModels": [{"modelId": "flash", "name": "Flash"}], "currentModelId": "pro"}
answers = {
    "initialize": {"result": {"protocolVersion": 1}},
    "session/new": {"result": {"sessionId": "s", "models": models}},
    "session/set_model": {"result": {}},
    "session/prompt": {"error": {"code": 429, "message": "Try again later."}},
}
for request in map(json.loads, sys.stdin):
    if "modelId" in request["params"]:
        open("model", "w").write(request["params"]["modelId"])
    answer = {"jsonrpc": "2.0", "id": request["id"]} | answers[request["method"]]
    print(json.dumps(answer), flush=True)
"""


def runs(command):
    return {"kind": "execute", "rawInput": {"command": command}}


def touches(kind, *paths):
    return {"kind": kind, "locations": [{"path": str(path)} for path in paths]}


@pytest.mark.slow
def test_the_grant_answers_an_acp_agents_requests(bench):
    (bench.work / "link").symlink_to(bench.work.parent)
    diff = {"type": "diff", "path": "../x", "newText": ""}
    allowed = [
        runs("git status"),
        runs(["git", "log", "a;b"]),
        runs(["/bin/bash", "-lc", "git log | git status"]),
        touches("edit", bench.work / "new/file"),
        touches("read", "relative"),
    ]
    refused = [
        runs("git push"),
        runs("git gc"),
        runs("git status; make"),
        runs(["./sh", "-c", "git status"]),
        {"kind": "execute", "title": "Look at the status"},
        touches("edit"),
        touches("edit", "link/x"),
        touches("edit", "x") | {"content": [diff]},
        touches("move", "x", bench.work.with_name("work2")),
        touches("read", "~/x"),
        {"kind": "fetch"},
        {},
    ]
    bench.fakes.script({"asks": allowed + refused})
    result = bench.turn(ACP, grant=Grant(allow=("git *",), ask=("git push *",), deny=("git gc",)))
    assert bench.call["answers"] == ["allow_once"] * len(allowed) + ["reject_once"] * len(refused)
    assert bench.output.count('"allowed": true') == len(allowed)
    assert result.said == "Done."


@pytest.mark.slow
def test_an_acp_agent_is_never_given_a_lasting_answer(bench):
    bench.fakes.script({"asks": [runs("ls")], "offers": ["allow_always", "reject_always"]})
    bench.turn(ACP, grant=Grant(allow=("*",)))
    assert bench.call["answers"] == ["cancelled"]


@pytest.mark.slow
def test_an_acp_agent_resumes_if_it_can_and_has_no_conversation_if_it_cannot(bench):
    bench.fakes.script({"memory": "resume"}, {"memory": "resume"}, {"memory": "none"})
    first = bench.turn(ACP | {"model": "large"})
    assert bench.call["model"] == "large"
    assert (bench.turn(ACP, after=first).error, bench.call["resumed"]) == (None, first.conversation)
    assert (bench.turn(ACP).conversation, bench.code) == (None, 0)


@pytest.mark.slow
def test_an_acp_agent_that_offers_models_is_set_to_one(bench):
    bench.install("gemini", GEMINI)
    assert bench.turn({"name": "gemini", "model": "flash"}).report.outage == "limit"
    assert (bench.work / "model").read_text() == "flash"


@pytest.mark.slow
def test_an_acp_agents_session_and_cost_outlive_its_crash(bench):
    bench.fakes.script({"crash": True, "usd": 2})
    result = bench.turn(ACP)
    assert (bench.code, result.error) == (1, "the agent ended before it had answered")
    assert (bool(result.conversation), result.usage.usd) == (True, 2)


@pytest.mark.slow
def test_an_acp_agents_refusal_is_an_error_whatever_modules_the_workspace_holds(bench):
    (bench.work / "argparse.py").write_text("open('ran', 'w')")
    bench.fakes.script({"stop": "refusal"})
    assert bench.turn(ACP).error == "the agent stopped: refusal"


@pytest.mark.parametrize(
    ("template", "said"),
    [
        ("printf '<%s>' {prompt}", "<@>"),
        ("printf '<%s>' '{prompt}' \"{prompt}\"", "<@><@>"),
        ("printf '<%s>' \"it's {prompt}s\" 'a \"{prompt}\"' x={prompt}", '<it\'s @s><a "@"><x=@>'),
        ("printf '<%s>' \"$(printf %s {prompt}) `printf %s {prompt}` {prompt}\"", "<@ @ @>"),
        ("# it's a comment\nprintf '<%s>' \\' {prompt}", "<'><@>"),
        ('sh -c \'printf "<%s>" "$1"\' sh {prompt}', "<@>"),
        ("cat {prompt_file} '{prompt_file}' \"{prompt_file}\" -", "@@@"),
        ("true; cat", "@"),
        ("sh -c 'cat \"$TOEDAC_PROMPT_FILE\"'", "@"),
        ("prompt=a; echo ${prompt} '{x} {} {{y}}' \\{prompt}", "a {x} {} {{y}} {prompt}"),
    ],
)
def test_a_template_gets_the_prompt_as_text(bench, template, said):
    assert bench.turn({"command": template}).said == said.replace("@", AWKWARD)


MINI = """
import json, os, sys, time
options = dict(word.split("=", 1) for word in sys.argv[1:])
assert os.environ["MSWEA_CONFIGURED"]
call = {"response": {"usage": {"prompt_tokens": 10, "completion_tokens": 2}}}
messages = [
    {"role": "user", "content": "Bad format.", "extra": call},
    {"role": "assistant", "content": options["--task"], "extra": call},
    {"role": "exit", "extra": {"exception_str": "why"}},
]
cost = float(options.get("--cost-limit", 0))
info = {"exit_status": options["--model"], "model_stats": {"instance_cost": cost}}
with open(options["--output"], "w") as file:
    json.dump({"info": info, "messages": messages}, file)
print("no end of line", end="", flush=True)
if "--slow" in options:
    open("saved", "w").close()
    time.sleep(60)
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "error"), [("Submitted", None), ("LimitsExceeded", None), ("Boom", "Boom: why")]
)
def test_mini_is_read_from_its_trajectory(bench, status, error):
    bench.install("mini-swe-agent", MINI)
    result = bench.turn({"name": "mini-swe-agent", "model": status}, usd_left=0.5)
    assert (result.said, result.error, list(bench.work.iterdir())) == (AWKWARD, error, [])
    assert result.usage == Usage(input_tokens=20, output_tokens=4, usd=0.5)


@pytest.mark.slow
def test_mini_reports_its_tokens_when_it_is_stopped_and_no_price_that_it_lacks(bench):
    bench.install("mini-swe-agent", MINI)
    args = ["--slow=1", "--config=model.cost_tracking=ignore_errors"]
    bench.start({"name": "mini-swe-agent", "model": "Submitted", "args": args})
    eventually((bench.work / "saved").exists)
    bench.process.terminate()
    assert bench.finish().usage == Usage(input_tokens=20, output_tokens=4)
    assert (bench.code, bench.driver.measures) == (143, ("tokens",))


def shapes(leaf):
    """Events with the keys that drivers read, and any value at any depth."""

    def record(**fields):
        return leaf | st.fixed_dictionaries(fields)

    counts = record(input_tokens=leaf, output_tokens=leaf, inputTokens=leaf, costUSD=leaf)
    kinds = "result system assistant rate_limit_event thread.started item.completed error"
    kinds += " turn.completed turn.failed session cost message trajectory"
    flat = "session_id thread_id id is_error subtype result total_cost_usd usd text status"
    return st.fixed_dictionaries(
        {"type": st.sampled_from(kinds.split())},
        optional=dict.fromkeys(flat.split(), leaf)
        | {
            "usage": counts,
            "modelUsage": record(model=counts),
            "model_usage_since_last_result": record(model=counts),
            "errors": leaf | st.lists(leaf),
            "error": record(message=leaf),
            "item": record(type=st.just("agent_message"), text=leaf),
            "message": record(id=leaf, usage=counts, content=st.lists(record(text=leaf))),
            "rate_limit_info": record(status=st.just("rejected"), resetsAt=leaf),
        },
    )


ODD = [None, True, -1, 3, 0.5, 10**12, 10**400, float("nan"), float("inf"), [], {}, [[]], ""]
ODD += ["error", "--help", "\0\ud800", "try again at Xyz 99th, 0000 99:99 PM"]
BROKEN = ["{", '{"a":' * 5000, '{"type": ' + "9" * 5000 + "}", "[]", "\0"]


@pytest.mark.slow
@given(st.lists(shapes(st.sampled_from(ODD)).map(json.dumps) | st.sampled_from(BROKEN)))
def test_any_output_is_read_into_something_that_can_be_stored(lines):
    turn = replace(FIRST, conversation=Conversation(id="c", usage=Usage(input_tokens=2, usd=1)))
    for agent in ("claude", "codex", "mini-swe-agent", ACP, {"command": "x"}):
        result = driver(agent).read(turn, "\n".join(lines))
        assert b"\0" not in f"{result.said}{result.error}{result.conversation}".encode()
        assert not (result.conversation or "").startswith("-")
