"""`run`: a command that must exit with 0."""

from toedac.domain.checks import Check
from toedac.domain.shell import NOT_RUNNABLE
from toedac.domain.text import shorten
from toedac.execution.checks.content import holds, judge_last_line, judge_text, wanted_text
from toedac.execution.checks.finding import Finding
from toedac.execution.processes.command import Ending
from toedac.execution.shell import Shell
from toedac.experience.diagnosis.causes import has_error_word, read
from toedac.experience.diagnosis.fingerprint import excerpt, headline
from toedac.storage.files.decoding import readable

DEFAULT_TIMEOUT = 600.0


def run_command(check: Check, shell: Shell, finding: Finding) -> None:
    # With a file or a URL, `contains` and the bounds are about that; with coverage, the bounds are.
    own_text = not (check.file or check.http or check.screenshot)
    own_number = own_text and check.bounded and check.coverage is None
    needle = wanted_text(check, shell) if own_text else ""
    # A warning on standard error must not be taken for the last line.
    ran = shell.run(
        check.run or "",
        check.timeout or DEFAULT_TIMEOUT,
        needle=needle,
        split=own_number,
        check=True,
    )
    unread = ran.unread[0] if ran.unread and ran.ending.code == 0 else None
    ended = Ending(unread.code) if unread else ran.ending
    output, errors, code, ending = ran.output, ran.errors, ended.code, str(ended)
    texts = []
    for name, captured in (("output", output), ("errors", errors)):
        if captured.size or name == "output":
            attachment, masked = shell.keep(name, captured)
            finding.evidence.append(attachment)
            texts.append(shell.vault.text(masked).strip())
    if code is not None:
        finding.observed["exit_code"] = code
    if code != 0:
        finding.output = f"{excerpt(chr(10).join(texts))}\n{ending}".strip()
        why = _why(finding.output, ending, unread and shell.say(unread.command))
        (finding.broken if code is None or code in NOT_RUNNABLE else finding.unmet)(why)
        return
    if ran.unread is None:
        finding.broken("the file in which the check notes its failures was removed or spoilt")
        return
    if needle:
        seen = (c.found or holds(c.head, needle) or holds(c.tail, needle) for c in (output, errors))
        judge_text(check, shell, "the output", any(seen), finding)
    if own_number:
        judge_last_line(check, shell, readable(output.tail or output.head), finding)
    elif own_text and not (needle or check.junit or check.coverage):
        finding.note(shorten(texts[0].rpartition("\n")[2], 120) or ending)


def _why(error: str, ending: str, unread: str | None) -> str:
    cause = headline(error)
    if not unread:
        return ": ".join(dict.fromkeys((ending, cause)))
    command = shorten(" ".join(unread.split()), 80)
    why = f"`{command}` failed unnoticed (add `|| true` if it may): {ending}"
    # Otherwise it is just the last line, which a later command may have printed.
    return f"{why}: {cause}" if read(error).known or has_error_word(cause) else why
