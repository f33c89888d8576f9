"""Secrets that are known by their look.

Each pattern begins with fixed text, and once it has entered a run of characters it matches to the
run's end, secret or not. So no part of a run is read again from a later start, and the search takes
linear time. The group `secret` or `proof` takes part only if it is one.
"""

import re
from collections.abc import Iterator

SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", "!.env.example", "!.env.sample", "!.env.template"),
    *("*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".ssh/", ".gnupg/", ".aws/", ".kube/"),
    *(".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials"),
    *("credentials", "credentials.json", "credentials.y*ml", "credentials.toml"),
    *("secrets.json", "secrets.y*ml", "secrets.toml", "client_secret*.json", "kubeconfig"),
    *("service-account*.json", "**/.docker/config.json", "*.tfstate*", "*.tfvars"),
)


def _word(opening: str) -> str:
    """Not inside a word. The "m" that closes a colour code is none."""
    return rf"{opening}(?:(?<![A-Za-z0-9]{opening})|(?<=\dm{opening}))"


_TOKENS = {
    "gh[pousr]_": r"[A-Za-z0-9]{20,}",
    "github_pat_": r"\w{20,}",
    "glpat-": r"[\w-]{20,}",
    "hf_": r"[A-Za-z0-9]{30,}",
    "sk_(?:live|test)_": r"[A-Za-z0-9]{16,}",
    "rk_(?:live|test)_": r"[A-Za-z0-9]{16,}",
    "A[KS]IA": r"[A-Z0-9]{16}",
    "AIza": r"[\w-]{35}",
    "xox[abprs]-": r"[\w-]{10,}",
    "npm_": r"[A-Za-z0-9]{36}",
    "pypi-AgE": r"[\w-]{30,}",
}
_PATTERNS = (
    *(rf"{_word(opening)}{rest}(?P<proof>)" for opening, rest in _TOKENS.items()),
    r"toedac_[0-9a-f]{48}(?P<proof>)",
    _word("sk-") + r"(?=[\w-]{20})[a-z_-]*(?P<proof>[A-Z0-9][\w-]*)?",
    _word("eyJ") + r"[\w-]{8,}(?P<proof>\.eyJ[\w-]{8,}\.[\w-]{8,})?",
    r"-----BEGIN [A-Z ]{0,40}PRIVATE KEY-----(?:[\w\s+/=:,\\]|-(?!----)){0,16000}"
    r"(?P<proof>-----END [A-Z ]{1,60}-----|\Z)?",
    r"Bearer (?P<secret>[\w.~+/-]{20,}=*)",
    r"://[^\s:/@]{0,100}:(?P<secret>[^\s/@$\[\]{}<>\"']{1,200})(?=@)",
)
SHAPES = tuple(re.compile(pattern.encode()) for pattern in _PATTERNS)


def shaped_secrets(content: bytes) -> Iterator[tuple[int, int]]:
    """Where each begins and ends. They may overlap, and come in no order."""
    for shape in SHAPES:
        place = 0
        while found := shape.search(content, place):
            place = found.end()
            if found.lastgroup:
                yield found.span("secret" if found.lastgroup == "secret" else 0)
