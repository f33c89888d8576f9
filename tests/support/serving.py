"""A real `toedac serve`, on a free port."""

import json
from contextlib import contextmanager

import httpx2

from harness import finish


class Served:
    """``url``, the sign-in ``link``, and the owner's ``token``."""

    def __init__(self, project, process, told):
        self.project, self.process = project, process
        self.url, self.link, self.token = told["url"], told["link"], told["token"]
        self._clients = []

    def add_token(self, role, name=None):
        return self.project.json("token", "add", name or role, "--role", role)["token"]

    def link_for(self, role, name=None):
        return f"{self.url}/signin?token={self.add_token(role, name)}"

    def api(self, role=None, name=None):
        """A client under /api/v1: the owner's, or one with a new token of that role."""
        token = self.add_token(role, name) if role else self.token
        return self.client("/api/v1", headers={"Authorization": f"Bearer {token}"})

    def client(self, path="", **options):
        made = httpx2.Client(base_url=self.url + path, trust_env=False, timeout=120, **options)
        self._clients.append(made)
        return made

    def kill(self):
        self.process.kill()
        finish(self.process, -9)

    def stop(self):
        for client in self._clients:
            client.close()
        if not self.process.stdout.closed:
            self.process.terminate()
            finish(self.process)


@contextmanager
def serving(project, *arguments, **env):
    """On leaving, the server must end cleanly and have printed no traceback."""
    process = project.start("serve", "--port", 0, "--json", *arguments, **env)
    told = process.stdout.readline()
    assert told, finish(process, None).stderr
    served = Served(project, process, json.loads(told))
    try:
        yield served
    finally:
        served.stop()
