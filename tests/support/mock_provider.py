"""A scripted model behind the APIs of Anthropic, OpenAI (Responses and Chat) and Gemini.

    python mock_provider.py PORT REPLIES.json REQUESTS.jsonl COMMAND...

It serves on loopback for as long as the command runs, so both can share a network namespace.
Each request takes the next reply, and the last one repeats. A reply is one of

    {"say": TEXT}
    {"tool": NAME, "input": {...}}
    {"status": 429, "error": {"type": ..., "message": ...}, "headers": {...}}
"""

import json
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# Of every reply.
FRESH, CACHED, OUTPUT = 700, 300, 50


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def messages(reply, request):
    usage = {"input_tokens": FRESH, "cache_read_input_tokens": CACHED, "output_tokens": 1}
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "content": []}
    if "tool" in reply:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": reply["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply["input"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply["say"]}
    stop = {"stop_reason": "tool_use" if "tool" in reply else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"model": request["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT}},
        {"type": "message_stop"},
    ]


def responses(reply, request):
    if "tool" in reply:
        item = {"type": "function_call", "call_id": new_id("call"), "name": reply["tool"]}
        item["arguments"] = json.dumps(reply["input"])
        item |= {"namespace": reply["namespace"]} if "namespace" in reply else {}
    else:
        item = {"type": "message", "id": new_id("msg"), "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": reply["say"]}]
    usage = {
        "input_tokens": FRESH + CACHED,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "total_tokens": FRESH + CACHED + OUTPUT,
    }
    response = {"id": new_id("resp")}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    ]


def completions(reply, request):
    message = {"role": "assistant", "content": reply.get("say")}
    if "tool" in reply:
        function = {"name": reply["tool"], "arguments": json.dumps(reply["input"])}
        message["tool_calls"] = [{"id": new_id("call"), "type": "function", "function": function}]
    return {
        "id": new_id("chatcmpl"),
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": {
            "prompt_tokens": FRESH + CACHED,
            "completion_tokens": OUTPUT,
            "total_tokens": FRESH + CACHED + OUTPUT,
        },
    }


def gemini(reply, request):
    call = "tool" in reply and {"functionCall": {"name": reply["tool"], "args": reply["input"]}}
    content = {"role": "model", "parts": [call or {"text": reply["say"]}]}
    usage = {"promptTokenCount": FRESH + CACHED, "candidatesTokenCount": OUTPUT}
    answer = {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}
    return f"data: {json.dumps(answer)}\n\n"


APIS = {"/v1/messages": messages, "/v1/responses": responses, "/v1/chat/completions": completions}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path = self.path.partition("?")[0]
        api = gemini if path.endswith(":streamGenerateContent") else APIS.get(path)
        if api is None:
            return self.send_error(404)
        request, replies = {"path": path} | json.loads(body), self.server.replies
        with self.server.requests.open("a") as log:
            print(json.dumps(request), file=log)
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if "status" in reply:
            error = json.dumps({"type": "error", "error": reply["error"]})
            return self.send(reply["status"], "application/json", error, reply.get("headers", {}))
        answer = api(reply, request)
        if isinstance(answer, dict):
            return self.send(200, "application/json", json.dumps(answer), {})
        if isinstance(answer, str):
            return self.send(200, "text/event-stream", answer, {})
        stream = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in answer)
        return self.send(200, "text/event-stream", stream, {})

    def send(self, status, kind, text, headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(text), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        """The command's output is the only output."""


def main(port, replies, requests, *command):
    server = ThreadingHTTPServer(("127.0.0.1", int(port)), Handler)
    server.replies, server.requests = json.loads(Path(replies).read_text()), Path(requests)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
