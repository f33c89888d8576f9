"""Programs that run the command after their options, on this machine, as `timeout 60` does."""

import re
from collections.abc import Sequence

FOLDER_FLAGS = ("-C", "--chdir", "--directory", "--dir", "--cwd", "--prefix")
# Those of their options that take a value.
_UV = "--with --with-requirements --from --python -p --extra --group --only-group --package"
_WRAPPERS = {
    **dict.fromkeys(("exec", "command", "builtin", "nohup", "setsid", "busybox", "unbuffer"), ""),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "rye run", "bundle exec"), ""),
    **dict.fromkeys(("corepack", "cross-env"), ""),
    **dict.fromkeys(("npx", "bunx", "pnpx", "npm exec", "pnpm exec", "pnpm dlx"), "-p --package"),
    **dict.fromkeys(("yarn exec", "yarn dlx", "bun x", "pipx run"), "-p --spec"),
    **dict.fromkeys(("uv run", "uvx"), f"{_UV} --project --env-file"),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), "-n --name -p"),
    **dict.fromkeys(("nyc", "c8"), "-r --reporter --lines --branches --include -x --exclude"),
    "env": "-u",
    "time": "-f -o",
    "nice": "-n",
    "timeout": "-s -k --signal --kill-after",
    "sudo": "-u -g",
    "stdbuf": "-i -o -e",
    "xvfb-run": "-s -n -e",
    "xargs": "-I -n -P -L -d",
}
_OWN_WORD = re.compile(r"-.*|[\d.]+[smhd]?", re.DOTALL)


def wrapper_length(words: Sequence[str]) -> int:
    """How many of the first words are a wrapper and its options. 0 if there is none."""
    name = "".join(words[:1]).rpartition("/")[2]
    if name not in _WRAPPERS:  # Options may stand before the second word, as in `uv -q run`.
        second = next((word for word in words[1:] if f"{name} {word}" in _WRAPPERS), "")
        name = f"{name} {second}"
    if name not in _WRAPPERS:
        return 0
    valued, awaited, at = (*_WRAPPERS[name].split(), *FOLDER_FLAGS), name.split()[1:], 1
    while at < len(words) and (words[at] in awaited or _OWN_WORD.fullmatch(words[at])):
        awaited = [word for word in awaited if word != words[at]]
        at += 2 if words[at] in valued else 1
    return 0 if awaited else at
