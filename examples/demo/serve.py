"""Serve out/ on the given port (0 for any free one), and tell toedac where."""

import os
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

handler = partial(SimpleHTTPRequestHandler, directory="out")
server = HTTPServer(("127.0.0.1", int(sys.argv[1])), handler)
Path(os.environ["TOEDAC_OUTPUT"]).write_text(
    f"URL=http://127.0.0.1:{server.server_port}/\nSERVER_PID={os.getpid()}\n"
)
server.serve_forever()
