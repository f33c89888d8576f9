"""A Decide endpoint with one rule: for each unmet `file` criterion, run `make FILE`.

python3 server.py 8765 &
toedac run task.yaml
"""

import argparse
import json
import shlex
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


def decide(request: dict[str, Any]) -> list[dict[str, Any]]:
    met = {seen["id"] for seen in request.get("criteria", []) if seen["status"] == "met"}
    return [
        {
            "id": f"make-{criterion['id']}",
            "run": f"make {shlex.quote(criterion['file'])}",
            "expect": [{"file": criterion["file"]}],
        }
        for criterion in request["target"]["criteria"]
        if "file" in criterion and criterion["id"] not in met
    ]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            actions = decide(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            self.answer(400, {"error": f"not a Decide request: {error!r}"})
            return
        if actions:
            self.answer(200, {"actions": actions})
        else:
            self.answer(422, {"error": "I can only make files, and no file criterion is unmet"})

    def answer(self, status: int, body: dict[str, Any]) -> None:
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve a Decide endpoint on loopback.")
    parser.add_argument("port", type=int, nargs="?", default=8765, help="0 takes any free port")
    with ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}/decide", flush=True)
        with suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    main()
