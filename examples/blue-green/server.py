"""A release's web server, or the router in front of them, on loopback.

Usage: server.py NAME PORT, where NAME is a folder under releases/ or "router", and PORT 0 takes
any free port. The router passes each request to the URL in the file `live`.
"""

import os
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen


class Router(SimpleHTTPRequestHandler):
    def do_GET(self) -> None:
        try:
            answer = urlopen(Path("live").read_text().strip() + self.path)
        except HTTPError as error:
            answer = error
        self.send_response(answer.status)
        self.end_headers()
        self.wfile.write(answer.read())


name, port = sys.argv[1], int(sys.argv[2])
files = partial(SimpleHTTPRequestHandler, directory=f"releases/{name}")
server = ThreadingHTTPServer(("127.0.0.1", port), Router if name == "router" else files)
Path(f"{name}.pid").write_text(f"{os.getpid()}\n")
Path(os.environ["TOEDAC_OUTPUT"]).write_text(f"URL=http://127.0.0.1:{server.server_port}\n")
server.serve_forever()
