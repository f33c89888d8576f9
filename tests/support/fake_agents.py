"""Scripted stand-ins for `claude`, `codex` and an Agent Client Protocol agent, `fake-acp`.

    agents = FakeAgents(tmp_path / "agents", {"say": "done"}, {"run": "touch ok", "usd": 0.5})
    project.env["PATH"] = agents.path(project.env["PATH"])

Each call takes the next turn of the script, and the last one repeats. Every key is optional:

    run            a shell command, run in the workspace
    say            the last message
    input_tokens, output_tokens, usd    what this turn spends; it is printed as the real ones do
    error          the turn fails with this message
    resets_at      the turn meets a usage limit that ends at this Unix time
    forget         all conversations are lost before this turn
"""

import json
import os
import shlex
import subprocess
import sys
import uuid
from datetime import datetime
from pathlib import Path

DEFAULTS = {"say": "Done.", "input_tokens": 1000, "output_tokens": 100, "usd": 0.01}
SPENT = ("input_tokens", "output_tokens", "usd")


class FakeAgents:
    def __init__(self, folder, *turns):
        self.folder = Path(folder)
        self.bin = self.folder / "bin"
        self.bin.mkdir(parents=True)
        self.script(*turns)
        here, acp = Path(__file__), Path(__file__).with_name("fake_acp_agent.py")
        for name, file in {"claude": here, "codex": here, "fake-acp": acp}.items():
            start = shlex.join([sys.executable, str(file), str(self.folder), name])
            (self.bin / name).write_text(f'#!/bin/sh\nexec {start} "$@"\n')
            (self.bin / name).chmod(0o755)

    def script(self, *turns):
        """Replace the script. Turns are counted from the first call that was ever made."""
        (self.folder / "script.json").write_text(json.dumps(turns or [{}]))

    def path(self, rest=os.defpath):
        return f"{self.bin}{os.pathsep}{rest}"

    @property
    def calls(self):
        """Each with its program, argv, prompt, cwd, and the conversation that it resumed."""
        return logged(self.folder)


def logged(folder):
    log = folder / "calls.jsonl"
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


class Call:
    """One start of a fake program."""

    def __init__(self):
        folder, self.program, *self.argv = sys.argv[1:]
        self.folder = Path(folder)
        script = json.loads((self.folder / "script.json").read_text())
        self.turn = DEFAULTS | script[min(len(logged(self.folder)), len(script) - 1)]
        if self.turn.get("forget"):
            for file in self.folder.glob("*.conversation"):
                file.unlink()

    def log(self, prompt, resumed, **more):
        entry = {"program": self.program, "argv": self.argv, "cwd": str(Path.cwd())}
        with (self.folder / "calls.jsonl").open("a") as log:
            print(json.dumps(entry | {"prompt": prompt, "resumed": resumed} | more), file=log)

    def open(self, resumed):
        """The conversation's id, or None if it is lost."""
        self.id = resumed or str(uuid.uuid4())
        self._totals = self.folder / f"{self.id}.conversation"
        if not resumed:
            self._totals.write_text(json.dumps(dict.fromkeys(SPENT, 0)))
        return self.id if self._totals.exists() else None

    def work(self):
        """This turn's spending, and the conversation's."""
        if command := self.turn.get("run"):
            quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            subprocess.run(command, shell=True, check=False, **quiet)
        spent = {key: 0 if "resets_at" in self.turn else self.turn[key] for key in SPENT}
        before = json.loads(self._totals.read_text())
        total = {key: before[key] + spent[key] for key in SPENT}
        self._totals.write_text(json.dumps(total))
        return spent, total


def emit(kind, **fields):
    print(json.dumps({"type": kind, **fields}, ensure_ascii=False), flush=True)


def by_model(usage):
    cached = usage["input_tokens"] // 4
    counts = {"inputTokens": usage["input_tokens"] - cached, "cacheReadInputTokens": cached}
    return {"fake": counts | {"outputTokens": usage["output_tokens"], "costUSD": usage["usd"]}}


def claude(call):
    resumed = next((a.partition("=")[2] for a in call.argv if a.startswith("--resume=")), None)
    call.log(sys.stdin.read(), resumed)
    if not call.open(resumed):
        lost = f"No conversation found with session ID: {resumed}"
        print(lost, file=sys.stderr)
        emit("result", subtype="error_during_execution", is_error=True, errors=[lost])
        return 1
    emit("system", subtype="init", session_id=call.id)
    spent, total = call.work()
    error = call.turn.get("error")
    if reset := call.turn.get("resets_at"):
        emit("rate_limit_event", rate_limit_info={"status": "rejected", "resetsAt": reset})
        error = "You've hit your 5-hour limit"
    said = error or call.turn["say"]
    emit("assistant", message={"content": [{"type": "text", "text": said}]}, session_id=call.id)
    emit(
        "result",
        subtype="success",
        is_error=bool(error),
        result=said,
        session_id=call.id,
        total_cost_usd=total["usd"],
        modelUsage=by_model(total),
        model_usage_since_last_result=by_model(spent),
    )
    return int(bool(error))


def codex(call):
    resumed = call.argv[call.argv.index("resume") + 1] if "resume" in call.argv else None
    call.log(sys.stdin.read(), resumed)
    if not call.open(resumed):
        print(f"Error: thread/resume: no rollout found for thread id {resumed}", file=sys.stderr)
        return 1
    emit("thread.started", thread_id=call.id)
    emit("turn.started")
    _, total = call.work()
    error = call.turn.get("error")
    if reset := call.turn.get("resets_at"):
        at = datetime.fromtimestamp(reset).astimezone()
        error = f"You’ve hit your usage limit. Try again at {at:%b %-dth, %Y %-I:%M %p}."
    if error:
        emit("error", message=error)
        emit("turn.failed", error={"message": error})
        return 1
    emit("item.completed", item={"type": "agent_message", "text": call.turn["say"]})
    emit("turn.completed", usage={key: total[key] for key in SPENT[:2]})
    return 0


if __name__ == "__main__":
    started = Call()
    sys.exit({"claude": claude, "codex": codex}[started.program](started))
