"""Scripted reasoners behind real HTTP servers on loopback.

    with ScriptedModel(plan=[rate_limit(1), plan("touch a")], fix=fix("mkdir out")) as model:
        task = {"reasoner": model.spec, ...}

An answer is a dict or list (sent as JSON), raw text, an ``HttpError``, a ``Refusal``, a ``Delay``,
a ``Hangup``, or a function from the ``Call`` to one of these. A queue's last answer repeats.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from toedac.reasoners.prompts import INSTRUCTIONS


@dataclass
class HttpError:
    """Any status, with any headers and body."""

    status: int
    headers: dict = field(default_factory=dict)
    body: object = field(default_factory=lambda: {"error": {"message": "scripted error"}})


@dataclass
class Refusal:
    text: str = "I cannot help with that."


@dataclass
class Delay:
    """Answer after some seconds, or once a ``threading.Event`` is set. By default, never."""

    until: float | threading.Event = 3600.0
    then: object = ""


class Hangup:
    """Close the connection without an answer."""


@dataclass
class Call:
    purpose: str
    prompt: str
    """The brief as it was sent, without a model's standing instructions and examples."""
    body: dict
    headers: dict
    """With names in lower case."""
    images: list = field(default_factory=list)
    """As data: URLs."""


def rate_limit(seconds=None):
    return HttpError(429, {} if seconds is None else {"Retry-After": str(seconds)})


def check(id=None, *, contains=None, **subject):
    """``check(file="a", contains="x")``, or with run or http. Criteria and probes need an id."""
    [(kind, value)] = subject.items()
    return {"kind": kind, "value": value, "contains": contains} | ({"id": id} if id else {})


def action(id, run=None, **more):
    """``more`` is needs, service, expect (one ``check``), use and prompt."""
    return {"id": id, "run": run, **more}


def plan(*actions, add_criteria=()):
    """A bare command is the action step-1, step-2 and so on."""
    steps = [action(f"step-{n}", a) if isinstance(a, str) else a for n, a in enumerate(actions, 1)]
    return {"actions": steps} | ({"add_criteria": list(add_criteria)} if add_criteria else {})


def fix(command, instead=False):
    """``fix(None)`` says that no command would help."""
    return {"cause": "scripted", "command": command, "instead": instead}


def judge(met, reason="scripted"):
    return {"reason": reason, "met": met}


def target(goal, *criteria):
    return {"goal": goal, "criteria": list(criteria)}


def observe(*probes):
    return {"probes": list(probes)}


def estimate(verdict="go", question=None, risks=()):
    return {"verdict": verdict, "risks": list(risks), "question": question}


class _Scripted:
    def __init__(self, queues):
        self.calls = []
        self._queues, self._lock, self._closed = {}, threading.Lock(), threading.Event()
        self.script(**queues)

    def script(self, **queues):
        """Replace queues, also while serving. One answer needs no list around it."""
        assert queues.keys() <= INSTRUCTIONS.keys(), f"not all are purposes: {list(queues)}"
        with self._lock:
            self._queues |= {p: [*q] if isinstance(q, list) else [q] for p, q in queues.items()}

    def prompts(self, purpose):
        return [call.prompt for call in self.calls if call.purpose == purpose]

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.scripted = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def respond(self, text, headers):
        call = self._call(text, headers)
        with self._lock:
            self.calls.append(call)
            missing = HttpError(400, body={"error": f"no {call.purpose} answer is scripted"})
            queue = self._queues.get(call.purpose) or [missing]
            answer = queue.pop(0) if len(queue) > 1 else queue[0]
        while callable(answer) or isinstance(answer, Delay):
            answer = answer(call) if callable(answer) else self._wait(answer)
        if isinstance(answer, HttpError | Hangup):
            return answer
        return self._wrap(answer, call)

    def _wait(self, delay):
        if isinstance(delay.until, threading.Event):
            while not (delay.until.wait(0.02) or self._closed.is_set()):
                pass
        else:
            self._closed.wait(delay.until)
        return Hangup() if self._closed.is_set() else delay.then


class ScriptedModel(_Scripted):
    """An OpenAI-compatible model, in any output mode. A purpose with no queue gets HTTP 400."""

    def __init__(self, *, tokens=(100, 20), **queues):
        """``tokens`` is what each call reports for its prompt and reply; None reports nothing."""
        super().__init__({"observe": observe(), "estimate": estimate()} | queues)
        self.tokens = tokens

    @property
    def spec(self):
        return {"model": "scripted", "base_url": f"{self.origin}/v1"}

    def _call(self, text, headers):
        body = json.loads(text)
        system, content = body["messages"][0]["content"], body["messages"][-1]["content"]
        [purpose] = [p for p, start in INSTRUCTIONS.items() if system.startswith(start)]
        if isinstance(content, str):
            return Call(purpose, content, body, headers)
        images = [part["image_url"]["url"] for part in content[1:]]
        return Call(purpose, content[0]["text"], body, headers, images)

    def _wrap(self, answer, call):
        message, finish = {"role": "assistant", "content": None}, "stop"
        if isinstance(answer, Refusal):
            message["refusal"] = answer.text
        elif call.body.get("tools") and not isinstance(answer, str):
            function = {"name": call.purpose, "arguments": _text(answer)}
            message["tool_calls"] = [{"id": "call-1", "type": "function", "function": function}]
            finish = "tool_calls"
        else:
            message["content"] = _text(answer)
        return completion(message, finish, self.tokens)


class ScriptedEndpoint(_Scripted):
    """A Decide endpoint. Its actions are in the task file's format; ``plan`` builds plain ones."""

    def __init__(self, *answers):
        super().__init__({"plan": list(answers)})

    @property
    def spec(self):
        return {"url": f"{self.origin}/decide"}

    def _call(self, text, headers):
        return Call("plan", text, json.loads(text), headers)

    def _wrap(self, answer, call):
        return (
            HttpError(422, body={"error": answer.text}) if isinstance(answer, Refusal) else answer
        )


def completion(message, finish="stop", tokens=(100, 20)):
    choice = {"index": 0, "message": message, "finish_reason": finish}
    body = {"id": "1", "object": "chat.completion", "created": 1, "model": "scripted"}
    if tokens:
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        body["usage"] = dict(zip(names, (*tokens, sum(tokens)), strict=True))
    return body | {"choices": [choice]}


def _text(value):
    return value if isinstance(value, str) else json.dumps(value)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        text = self.rfile.read(int(self.headers["Content-Length"])).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.scripted.respond(text, headers)
        if isinstance(answer, Hangup):
            return
        response = answer if isinstance(answer, HttpError) else HttpError(200, body=answer)
        content = _text(response.body).encode()
        usual = {"Content-Type": "application/json", "Content-Length": len(content)}
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in (usual | response.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
