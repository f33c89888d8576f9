"""Tokens, each with a name and a role, and the browser sign-ins that stand for them."""

import os
import re
import secrets
from datetime import timedelta
from hashlib import sha256
from itertools import count
from pathlib import Path

from filelock import FileLock
from pydantic import AwareDatetime

from toedac.access import Caller, Role
from toedac.domain.base import Model
from toedac.domain.errors import BadInput, NotFound, Refused, suggest
from toedac.domain.text import clean, shorten
from toedac.storage.database import Database
from toedac.storage.queries import load_queries

SQL = load_queries("toedac")
SIGN_IN_LASTS = timedelta(days=30)
_NAME = re.compile(r"\w[\w.@-]{0,63}")


class Token(Model):
    """What is known about a token. Its secret is not."""

    name: str
    role: Role
    created: AwareDatetime


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, name: str, role: Role) -> str:
        """The new token's secret, which cannot be read again."""
        if not _NAME.fullmatch(name):
            raise BadInput(
                f'"{shorten(clean(name), 80)}" cannot name a token; '
                "use up to 64 letters, digits and . _ @ -"
            )
        secret = _new_secret()
        self._database.rows(SQL["add_token"], [_hash(secret), name, role])
        if self.caller(secret) is None:
            raise Refused(f'there is a token "{name}" already; revoke it, or take another name')
        return secret

    def all(self) -> list[Token]:
        return list(map(Token.model_validate, self._database.rows(SQL["tokens"])))

    def revoke(self, name: str) -> Token:
        if rows := self._database.rows(SQL["revoke_token"], [clean(name)]):
            return Token.model_validate(rows[0])
        hint = suggest(name, (token.name for token in self.all()))
        raise NotFound(f'there is no token "{shorten(clean(name), 80)}"{hint}')

    def caller(self, secret: str) -> Caller | None:
        return self._caller("token", secret)

    def sign_in(self, secret: str) -> str | None:
        """A cookie's value. Browsers send cookies to every port, so it is not the token."""
        if self.caller(secret) is None:
            return None
        cookie = _new_secret()
        self._database.rows(SQL["sign_in"], [_hash(cookie), _hash(secret), SIGN_IN_LASTS])
        return cookie

    def signed_in(self, cookie: str) -> Caller | None:
        return self._caller("signed_in", cookie)

    def sign_out(self, cookie: str) -> None:
        self._database.rows(SQL["sign_out"], [_hash(cookie)])

    def of_owner(self, home: Path, user: str) -> str:
        """The secret in ``serve.token``, made anew if it is missing or was revoked."""
        path = home / "serve.token"
        home.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            secret = path.read_text(errors="replace").strip() if path.exists() else ""
            if self.caller(secret) is None:
                secret = self.add(self._free_name(user), "owner")
                path.unlink(missing_ok=True)
                with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
                    print(secret, file=file)
        return secret

    def _free_name(self, user: str) -> str:
        stem = user[:50] if _NAME.fullmatch(user) else "owner"
        taken = {token.name for token in self.all()}
        return next(name for n in count(1) if (name := stem + f"-{n}" * (n > 1)) not in taken)

    def _caller(self, query: str, secret: str) -> Caller | None:
        rows = self._database.rows(SQL[query], [_hash(secret)])
        return Caller(rows[0]["name"], rows[0]["role"]) if rows else None


def _new_secret() -> str:
    """In a shape that is masked wherever it turns up."""
    return f"toedac_{secrets.token_hex(24)}"


def _hash(secret: str) -> str:
    # The secrets are long and random, so a slow hash would add nothing.
    return sha256(secret.encode(errors="replace")).hexdigest()
