"""The steps in a coding agent's log: Claude Code's JSON Lines, or an ATIF trajectory."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from toedac.experience.exchange.mining import LoggedStep

Json = dict[str, Any]
_SHELL = re.compile(r"bash|shell|terminal|exec|command", re.IGNORECASE)
_EDITOR = re.compile(r"edit|write|patch|replace", re.IGNORECASE)
# ATIF has no field for it, so it is read where agents print it: first or last in the result.
_EXIT_CODE = re.compile(
    r"\A\s*(?:Error: )?Exit code:? (-?\d+)|\A\s*<returncode>(-?\d+)</returncode>"
    r"|\A(?:.*\n){0,3}Process exited with code (-?\d+)"
    r"|\[(?:The command completed|Command finished) with exit code (-?\d+)\.?\]\s*\Z"
)
_WRAPPING = re.compile(r"^(?:\[error\] tool reported failure|\[metadata\] .*|</?output>)$", re.M)
_NEVER_RAN = re.compile(r"<tool_use_error>|The user doesn't want|Permission to use|\[Request inter")


def is_claude_code(value: Any) -> bool:
    record = _object(value)
    return record.get("type") in ("user", "assistant") and "content" in _object(
        record.get("message")
    )


def is_atif(value: Any) -> bool:
    return str(_object(value).get("schema_version")).startswith("ATIF") and "steps" in value


def claude_code_sessions(values: Sequence[Any]) -> list[list[LoggedStep]]:
    sessions: dict[str, list[LoggedStep]] = {}
    calls: dict[str, Json] = {}
    for record in filter(is_claude_code, values):
        steps = sessions.setdefault(str(record.get("sessionId")), [])
        content = record["message"]["content"]
        spoken = record["type"] == "user" and not (
            record.get("isMeta") or record.get("isSidechain")
        )
        steps += _prompt(content) if spoken else ()
        for block in _objects(content):
            if block.get("type") == "tool_use":
                calls[str(block.get("id"))] = block
            elif call := calls.pop(str(block.get("tool_use_id")), None):
                result = _text(block.get("content")), block.get("is_error") is True
                steps += _step(str(call.get("name")), _object(call.get("input")), *result)
    return list(sessions.values())


def atif_steps(trajectory: Json) -> Iterator[LoggedStep]:
    for step in _objects(trajectory["steps"]):
        if step.get("source") == "user":
            yield from _prompt(step.get("message"))
        calls = _objects(step.get("tool_calls"))
        results = _objects(_object(step.get("observation")).get("results"))
        by_call = {str(result.get("source_call_id")): result for result in results}
        for call in calls:
            only = results[0] if len(calls) == len(results) == 1 else None
            if result := by_call.get(str(call.get("tool_call_id")), only):
                failed = _object(result.get("extra")).get("tool_result_is_error") is True
                tool, arguments = str(call.get("function_name")), _object(call.get("arguments"))
                yield from _step(tool, arguments, _text(result.get("content")), failed)


def _prompt(content: Any) -> Iterator[LoggedStep]:
    # What starts with a bracket was put there by the agent's program, not typed.
    if (text := _text(content).strip()) and text[0] not in "<[":
        yield LoggedStep("prompt", text)


def _step(tool: str, arguments: Json, output: str, failed: bool) -> Iterator[LoggedStep]:
    command = arguments.get("command") or arguments.get("cmd")
    path = arguments.get("file_path") or arguments.get("path") or arguments.get("notebook_path")
    if _NEVER_RAN.match(output) or arguments.get("run_in_background"):
        return
    if _EDITOR.search(tool) and isinstance(path, str):
        if not failed and command != "view":
            yield LoggedStep("edit", "/".join(path.split("/")[-2:]))
    elif _SHELL.search(tool) and isinstance(command, str) and command.strip():
        told = _EXIT_CODE.search(output)
        code = next(filter(None, told.groups())) if told else None
        if failed or code not in (None, "0"):
            printed = _WRAPPING.sub("", _EXIT_CODE.sub("", output)).strip()
            # The engine ends its own errors this way, so that fingerprints agree.
            yield LoggedStep("failed", command, f"{printed}\nexit code {code or 1}".strip())
        else:
            yield LoggedStep("passed", command)


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(str(part.get("text")) for part in _objects(content) if part.get("text"))


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
