"""What a command wrote to $TOEDAC_OUTPUT."""

import re
from typing import NamedTuple

from toedac.domain.text import as_shown
from toedac.execution.processes.command import MAX_OUTPUTS
from toedac.storage.files.decoding import decode

_LINE = re.compile(r"\s*(?P<name>\w[\w.-]*)\s*(?:=(?P<value>.*)|<<\s*(?P<end>\S.*?)\s*)")


class Outputs(NamedTuple):
    values: dict[str, str]
    """Those before the problem, if there is one."""
    problem: str | None = None


def read_outputs(written: bytes) -> Outputs:
    """Lines of `NAME=value`; or `NAME<<END`, any lines, and `END`."""
    values: dict[str, str] = {}
    if not written:  # Most commands write none, and need not load the decoder.
        return Outputs(values)
    if len(written) > MAX_OUTPUTS:
        return Outputs(values, "$TOEDAC_OUTPUT is invalid: it holds more than 1 MB; use artifacts")
    lines = enumerate(as_shown(decode(written)).split("\n"), 1)
    for number, line in lines:
        if not (line := line.lstrip("\ufeff")).strip():
            continue
        where = f"line {number} of $TOEDAC_OUTPUT is invalid"
        if not (found := _LINE.fullmatch(line)):
            return Outputs(
                values, f"{where}: it is not NAME=value; for several lines use NAME<<END"
            )
        if found["end"] is None:
            values[found["name"]] = found["value"]
            continue
        body = []
        for _, following in lines:
            if following.rstrip() == found["end"]:
                break
            body.append(following)
        else:
            return Outputs(values, f"{where}: no later line is just the END of its NAME<<END")
        values[found["name"]] = "\n".join(body)
    return Outputs(values)
