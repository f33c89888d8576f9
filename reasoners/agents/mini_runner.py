"""A program: runs mini-swe-agent, then prints a summary of its trajectory as one JSON line."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from toedac.domain.shell import NOT_FOUND
from toedac.reasoners.agents.output import Data, last, parse
from toedac.reasoners.agents.usage import tokens

_ENVIRONMENT = {
    "MSWEA_CONFIGURED": "true",  # Or it asks set-up questions.
    "MSWEA_SILENT_STARTUP": "1",
}


def summarise(trajectory: Data) -> dict[str, object]:
    info, messages = trajectory["info"], trajectory["messages"].members
    calls = [message["extra"]["response"]["usage"] for message in messages]
    replies = (m["content"] for m in messages if m["role"].text == "assistant")
    return {
        "type": "trajectory",
        "status": info["exit_status"].text,
        "exception": last(messages)["extra"]["exception_str"].text,
        "said": info["submission"].text or last(replies).text,
        "input_tokens": tokens(calls, "prompt_tokens"),
        "output_tokens": tokens(calls, "completion_tokens"),
        "usd": info["model_stats"]["instance_cost"].amount,
    }


def main(command: list[str]) -> int:
    with TemporaryDirectory(prefix="toedac-mini-") as folder:
        path = Path(folder, "trajectory.json")
        try:
            agent = subprocess.Popen([*command, f"--output={path}"], env=_ENVIRONMENT | os.environ)
        except FileNotFoundError:
            print(f"{command[0]}: command not found", file=sys.stderr)
            return NOT_FOUND
        # A turn that runs out of time has still spent something.
        signal.signal(signal.SIGTERM, lambda *_: agent.terminate())
        code = agent.wait()
        if path.exists():
            print(f"\n{json.dumps(summarise(parse(path.read_text(errors='replace'))))}")
        return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
