"""Variables that keep editors and pagers from waiting for a person."""

import shlex
from collections.abc import Mapping
from pathlib import Path

NO_EDITOR = "/bin/sh -c 'echo error: no editor can open in a task >&2; exit 1' sh"
_FOR_GIT = f"/bin/sh {shlex.quote(str(Path(__file__).resolve().with_name('editor.sh')))}"
# An editor fails: one that did nothing would have `git rebase -i` succeed without a change.
_SET = {
    "EDITOR": "false",
    "GIT_EDITOR": f"{_FOR_GIT} core.editor",
    "GIT_SEQUENCE_EDITOR": f"{_FOR_GIT} sequence.editor",
    **dict.fromkeys(("HGEDITOR", "SVN_EDITOR", "JJ_EDITOR", "GH_EDITOR"), "false"),
    **dict.fromkeys(("PAGER", "GIT_PAGER", "MANPAGER", "GH_PAGER", "SYSTEMD_PAGER"), "cat"),
    **dict.fromkeys(("AWS_PAGER", "PSQL_PAGER", "BAT_PAGER"), "cat"),
}
# They would outrank an EDITOR that the command sets for itself.
_UNSET = ("VISUAL", "KUBE_EDITOR", "SUDO_EDITOR", "SYSTEMD_EDITOR", "PSQL_EDITOR", "FCEDIT")
_NEVER_WAIT = ("true", ":", "/bin/true", "/usr/bin/true", "cat")


def unattended(inherited: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in inherited.items() if name not in (*_SET, *_UNSET)}
    harmless = {n: inherited[n] for n in (*_SET, *_UNSET) if inherited.get(n) in _NEVER_WAIT}
    return kept | _SET | harmless
