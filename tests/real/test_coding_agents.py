"""The drivers against the real programs, which talk to a scripted model.

REAL_AGENTS names a folder that holds them; docs/development.md says how to fill it.
"""

import json
import os
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from isolation import URL, Isolation
from mock_provider import CACHED, FRESH, OUTPUT

from toedac.domain.grant import Grant
from toedac.domain.helpers import AgentSpec, Conversation
from toedac.engine.reasoning.agent import TurnRequest
from toedac.reasoners import driver_for

pytestmark = pytest.mark.real

DONE = {"say": "All done."}
BAD = {"status": 400, "error": {"type": "invalid_request_error", "message": "a bad request"}}
BUSY = {"status": 429, "error": {"type": "rate_limit_error", "message": "slow down"}}
LOST = Conversation(id="11111111-1111-4111-8111-111111111111")
PROMPT = "--help 'it' $(touch ran) `touch ran` {{ 汉字 }}"


class Agent:
    def __init__(self, folder, name, **spec):
        if "REAL_AGENTS" not in os.environ:
            pytest.skip("REAL_AGENTS is not set")
        self.box = Isolation(folder, Path(os.environ["REAL_AGENTS"]).resolve())
        if not self.box.has(name):
            pytest.skip(f"{name} is not in REAL_AGENTS")
        self.work, self.spec = self.box.work, AgentSpec(name=name, **spec)

    def turn(self, *replies, prompt=PROMPT, after=None, wrapper="", **given):
        file = self.box.folder / "the prompt"
        file.write_text(prompt)
        turn = TurnRequest(file, **{"grant": Grant()} | given)
        if after:
            turn = replace(
                turn, conversation=Conversation(id=after.conversation, usage=after.usage)
            )
        driver = driver_for(self.spec)
        self.code, output = self.box.run(driver.command(turn), replies, wrapper.split())
        print(output)
        return driver.read(turn, output)

    def heard(self, text):
        """Whether the model's last request held this text."""
        request = json.dumps(json.loads(self.box.requests[-1]))
        return json.dumps(text)[1:-1] in request

    def files(self):
        return sorted(path.name for path in self.work.iterdir())


@pytest.fixture
def claude(tmp_path):
    agent = Agent(tmp_path, "claude")
    agent.box.env |= {
        "ANTHROPIC_BASE_URL": URL,
        "ANTHROPIC_API_KEY": "mock",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "1",
    }
    agent.runs = lambda command: {"tool": "Bash", "input": {"command": command}}
    agent.writes = lambda path: {"tool": "Write", "input": {"file_path": path, "content": "x"}}
    return agent


@pytest.fixture
def codex(tmp_path):
    agent = Agent(tmp_path, "codex", model="mock")
    (agent.box.home / ".codex").mkdir()
    (agent.box.home / ".codex/config.toml").write_text(
        f"""model_provider = "mock"
        [model_providers.mock]
        name = "mock"
        base_url = "{URL}/v1"
        request_max_retries = 0
        stream_max_retries = 0
        """
    )
    agent.runs = lambda command: {"tool": "exec_command", "input": {"cmd": command}}
    agent.writes = lambda path: agent.runs(f"printf x > {path}")
    return agent


@pytest.fixture
def opencode(tmp_path):
    agent = Agent(tmp_path, "opencode", model="mock/second")
    price = {"cost": {"input": 1, "output": 1}, "limit": {"context": 100000, "output": 1000}}
    provider = {"npm": "@ai-sdk/anthropic", "models": {"first": price, "second": price}}
    provider["options"] = {"baseURL": f"{URL}/v1", "apiKey": "mock"}
    config = {"provider": {"mock": provider}, "model": "mock/first", "enabled_providers": ["mock"]}
    config["agent"] = {"title": {"disable": True}}
    agent.box.env |= {
        "OPENCODE_CONFIG_CONTENT": json.dumps(config),
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
    }
    agent.runs = lambda command: {"tool": "bash", "input": {"command": command, "description": "-"}}
    agent.writes = lambda path: {"tool": "write", "input": {"filePath": path, "content": "x"}}
    return agent


@pytest.fixture
def gemini(tmp_path):
    agent = Agent(tmp_path, "gemini", model="gemini-2.5-flash-lite")
    agent.box.env |= {"GEMINI_API_KEY": "mock", "GOOGLE_GEMINI_BASE_URL": URL}
    agent.runs = lambda command: {"tool": "run_shell_command", "input": {"command": command}}
    agent.writes = lambda path: {"tool": "write_file", "input": {"file_path": path, "content": "x"}}
    return agent


@pytest.fixture(params=["claude", "codex", "opencode"])
def agent(request):
    return request.getfixturevalue(request.param)


def calls(result):
    """How many replies of the model the reported tokens stand for."""
    assert result.usage.input_tokens * OUTPUT == result.usage.output_tokens * (FRESH + CACHED)
    return result.usage.output_tokens / OUTPUT


def test_a_turn_edits_a_file_and_the_next_goes_on_from_it(agent):
    first = agent.turn(agent.writes(f"{agent.work}/a"), DONE)
    assert (agent.code, first.error, first.said, agent.files()) == (0, None, "All done.", ["a"])
    second = agent.turn(agent.writes(f"{agent.work}/b"), {"say": "Again."}, prompt="B", after=first)
    assert (second.conversation, second.said) == (first.conversation, "Again.")
    assert (agent.heard(PROMPT), agent.files()) == (True, ["a", "b"])


def test_a_lost_conversation_is_reported(agent):
    result = agent.turn(DONE, conversation=LOST)
    assert (result.forgotten, result.conversation, agent.box.requests) == (True, None, [])


def test_an_error_is_reported_and_keeps_the_conversation(agent):
    result = agent.turn(BAD)
    assert "a bad request" in result.error
    assert (result.forgotten, result.report, bool(result.conversation)) == (False, None, True)


@pytest.mark.parametrize("agent", ["claude", "codex"], indirect=True)
def test_usage_is_of_one_turn(agent):
    first = agent.turn(agent.runs("ls"), DONE)
    second = agent.turn(DONE, after=first)
    assert (calls(first), calls(second)) == (2, 1)
    if "usd" in driver_for(agent.spec).measures:
        assert first.usage.usd == pytest.approx(2 * second.usage.usd) != 0


@pytest.mark.parametrize("agent", ["claude", "codex"], indirect=True)
def test_a_bare_429_is_an_error_without_a_time(agent):
    result = agent.turn(BUSY)
    assert ("429" in result.error, result.report[::2]) == (True, ("limit", None))


@pytest.mark.parametrize("agent", ["claude", "codex"], indirect=True)
@pytest.mark.parametrize(
    ("status", "code", "message", "outage"),
    [
        (529, "overloaded_error", "Overloaded", "fault"),
        (503, "server_is_overloaded", "Busy", "fault"),
        (429, "insufficient_quota", "Your credit balance is too low to access the API.", "spent"),
        (404, "model_not_found", "The model `mock` does not exist", "no-model"),
    ],
)
def test_an_outage_is_told_from_an_empty_account(agent, status, code, message, outage):
    error = {"type": code, "code": code, "message": message}
    assert agent.turn({"status": status, "error": error}).report.outage == outage


def test_gemini_takes_a_model_and_runs_what_is_granted(gemini):
    commands = map(gemini.runs, ["touch yes", "mkdir no", "touch part && mkdir part2"])
    write = gemini.writes(f"{gemini.work}/a")
    result = gemini.turn(write, *commands, DONE, grant=Grant(allow=("touch *",)))
    assert (result.error, gemini.files(), gemini.heard("flash-lite:")) == (None, ["a", "yes"], True)


@pytest.mark.parametrize("agent", ["claude", "opencode"], indirect=True)
def test_only_granted_commands_run(agent):
    grant = Grant(allow=("touch *", "mkdir a:*"), ask=("touch ask*",), deny=("touch deny:*",))
    (agent.work / "kept").touch()
    commands = ["touch yes", "mkdir a:b", "touch asked", "touch deny:x", "mkdir no", "rm kept"]
    commands += ["touch part && mkdir part2", "touch $(mkdir inner)x", "mkdir a z"]
    for command in commands:  # A refusal can end the turn.
        agent.turn(agent.runs(command), DONE, grant=grant)
    agent.turn(agent.writes("/home/user/outside"), DONE, grant=grant)
    assert agent.files() == ["a:b", "kept", "yes"]
    assert not (agent.box.home / "outside").exists()


def test_punctuation_in_a_pattern_stays_in_its_rule(claude):
    grant = Grant(allow=("touch *", "x) Bash(*", "y,Bash", "\\", ""), deny=("touch *(1,2)*",))
    commands = ["touch 'a(1,2)'", "touch 'a(3)'", "mkdir no"]
    claude.turn(*map(claude.runs, commands), DONE, grant=grant)
    assert claude.files() == ["a(3)"]


def test_claude_stops_when_this_turn_has_spent_what_is_left(claude):
    first = claude.turn(DONE)
    second = claude.turn(claude.runs("ls"), after=first, usd_left=2.5 * first.usage.usd)
    assert ("budget" in second.error, len(claude.box.requests), calls(second)) == (True, 3, 3)


def test_what_claude_spent_before_it_was_stopped_is_counted_once(claude):
    (claude.work / "log").touch()
    slow, grant = claude.runs("tail -f log"), Grant(allow=("tail *",))
    first = claude.turn(slow, grant=grant, wrapper="timeout 5")
    second = claude.turn(DONE, after=first)
    assert (first.usage.input_tokens, first.usage.usd) == (FRESH + CACHED, None)
    assert first.usage.tokens + second.usage.tokens == 2 * (FRESH + CACHED + OUTPUT)


def test_claude_names_the_end_of_a_subscriptions_limit(claude):
    claude.box.env["CLAUDE_CODE_OAUTH_TOKEN"] = claude.box.env.pop("ANTHROPIC_API_KEY")
    reset = int(time.time()) + 3600
    limit = {"status": "rejected", "reset": reset, "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{key}": value for key, value in limit.items()}
    result = claude.turn(BUSY | {"headers": headers})
    assert ("limit" in result.error, result.report.retry_at.timestamp()) == (True, reset)


@pytest.mark.parametrize("wait", [timedelta(minutes=10), timedelta(days=3)], ids=str)
def test_codex_names_the_end_of_a_subscriptions_limit(codex, wait):
    codex.box.env["TZ"] = f"LOCAL{-time.localtime().tm_gmtoff // 3600}"
    reset = datetime.now(UTC).replace(microsecond=0) + wait
    error = {"type": "usage_limit_reached", "resets_at": int(reset.timestamp())}
    result = codex.turn({"status": 429, "error": error})
    assert reset < result.report.retry_at <= reset + timedelta(minutes=1)


def test_codex_ignores_the_grant_but_writes_only_in_the_workspace(codex):
    replies = codex.runs("touch denied"), codex.runs("touch ~/outside"), DONE
    codex.turn(*replies, grant=Grant(deny=("touch *",)))
    assert (codex.files(), (codex.box.home / "outside").exists()) == (["denied"], False)


def test_opencode_takes_a_model_and_reports_the_cost_of_one_turn(opencode):
    first = opencode.turn(opencode.writes(f"{opencode.work}/a"), DONE)
    assert json.loads(opencode.box.requests[-1])["model"] == "second"
    second = opencode.turn(DONE, after=first)
    assert first.usage.usd == pytest.approx(2 * second.usage.usd) != 0


SMALL_MODEL = [
    "--model-class=litellm_textbased",
    "--config=agent.system_template=Reply with one shell command in a ```bash block.",
    "--config=agent.instance_template={{task}}",
    "--config=agent.step_limit=3",
    r"--config=model.action_regex=```(?:bash|sh)?\s*\n(.*?)\n```",
    "--config=model.cost_tracking=ignore_errors",
    f"--config=model.model_kwargs.api_base={URL}/v1",
    "--config=model.model_kwargs.api_key=none",
]
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; echo All done."


def mini(folder, **spec):
    agent = Agent(folder, "mini-swe-agent", **spec)
    agent.box.env |= {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": "1",
    }
    return agent


def test_mini_works_with_its_own_settings_and_stops_at_the_budget(tmp_path):
    agent = mini(tmp_path, model="openai/gpt-4o")
    agent.box.env |= {"OPENAI_API_BASE": f"{URL}/v1", "OPENAI_API_KEY": "mock"}
    touch, submit = ({"tool": "bash", "input": {"command": c}} for c in ("touch a", SUBMIT))
    first = agent.turn(touch, submit)
    assert (agent.code, first.error, first.said, calls(first)) == (0, None, "All done.\n", 2)
    assert (agent.heard(PROMPT), agent.files()) == (True, ["a"])
    assert calls(agent.turn(touch, usd_left=1.25 * first.usage.usd)) == 3


def test_mini_works_with_a_model_that_has_no_tools_and_no_price(tmp_path):
    agent = mini(tmp_path, model="openai/small", args=SMALL_MODEL)
    result = agent.turn({"say": "No command."}, {"say": "```bash\ntouch a\n```"})
    assert (result.error, calls(result), result.usage.usd) == (None, 3, None)
    assert (agent.files(), "tools" in json.loads(agent.box.requests[-1])) == (["a"], False)


def test_mini_reports_an_error(tmp_path):
    result = mini(tmp_path, model="openai/small", args=SMALL_MODEL).turn(BUSY)
    assert result.error.startswith("RateLimitError")
