"""A proxy to PostgreSQL that can lose the acknowledgement of a commit."""

import socket
import threading
from collections import Counter
from contextlib import suppress

from psycopg.conninfo import conninfo_to_dict

# What the server's reply holds. It is sent only once the commit is durable.
_REPLIES = {
    "append": b"SELECT 1\x00Z\x00\x00\x00\x05I",
    "transaction": b"C\x00\x00\x00\x0bCOMMIT\x00",
    "fetched job": b"toedac.wake",
}


class LossyProxy:
    def __init__(self, embedded_url):
        self.lost = Counter()
        self._wanted, self._lock = Counter(), threading.Lock()
        server = conninfo_to_dict(embedded_url)
        self._server = f"{server['host']}/.s.PGSQL.{server['port']}"
        self._listener = socket.create_server(("127.0.0.1", 0))
        port = self._listener.getsockname()[1]
        self.url = f"postgresql://toedac@127.0.0.1:{port}/postgres?sslmode=disable"
        threading.Thread(target=self._accept, daemon=True).start()

    def lose(self, kind):
        """Drop the connection in place of the next such reply."""
        with self._lock:
            self._wanted[kind] += 1

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, socket.socket(socket.AF_UNIX) as server, suppress(OSError):
            server.connect(self._server)
            appending = threading.Event()

            def note(data):
                if b'"actor":' in data:  # Only events hold this.
                    appending.set()

            def loses(data):
                was_append = appending.is_set()
                appending.clear()
                return self._loses(data, was_append)

            asking = threading.Thread(target=self._pump, args=[client, server, note], daemon=True)
            asking.start()
            self._pump(server, client, loses)
            asking.join()

    def _pump(self, source, sink, drops):
        with suppress(OSError):
            while (data := source.recv(1 << 16)) and not drops(data):
                sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _loses(self, data, was_append):
        with self._lock:
            for kind in +self._wanted:
                if _REPLIES[kind] in data and (was_append or kind != "append"):
                    self._wanted[kind] -= 1
                    self.lost[kind] += 1
                    return True
        return False
