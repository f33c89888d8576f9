"""Provoke each shipped remedy's failure with the real tool, run the remedy, and check the result.

Run it from benchmarks/ as `python -m remedies`.
"""

import argparse
import sys
import tempfile
import textwrap
from fnmatch import fnmatchcase
from pathlib import Path
from subprocess import TimeoutExpired

from remedies.cases import SCRATCH, Case, Wrong, read_cases, without_a_case
from remedies.play import play
from remedies.recording import write_recordings


def is_named(case: Case, pattern: str) -> bool:
    names = (case.topic, case.name, case.remedy or "", *case.never)
    return any(fnmatchcase(name, pattern) for name in names)


def main() -> int:
    parser = argparse.ArgumentParser(prog="remedies", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="of a remedy, topic or case")
    parser.add_argument("--record", action="store_true", help="keep the output for the tests")
    options, cases = parser.parse_args(), read_cases()
    for name in options.names:
        if not any(is_named(case, name) for case in cases):
            parser.error(f"no case is for {name}")

    chosen = [case for case in cases if any(is_named(case, n) for n in options.names or ["*"])]
    failed, recordings = [], {}
    for case in chosen:
        with tempfile.TemporaryDirectory(prefix="remedy-") as folder:
            root = Path(folder).resolve() / "scratch"
            try:
                fix, recording = play(case, root)
            except (Wrong, TimeoutExpired) as wrong:
                failed.append(case)
                print(f"FAILED {case}\n{textwrap.indent(str(wrong), '       ')}", flush=True)
                continue
        print(f"ok     {case}{fix and ' -> '}{fix.replace(str(root), SCRATCH)}", flush=True)
        if recording:
            recordings[case.topic, str(case)] = recording
    if options.record:
        write_recordings(cases, recordings)

    unshown = [] if options.names else without_a_case(cases)
    for name in unshown:
        print(f"FAILED {name} has no case")
    remedies = {case.remedy for case in chosen if case.remedy}
    print(
        f"{len(chosen) - len(failed)} of {len(chosen)} cases hold, for {len(remedies)} remedies;",
        f"in {sum(not case.remedy for case in chosen)} a remedy must not be suggested.",
    )
    return 1 if failed or unshown else 0


if __name__ == "__main__":
    sys.exit(main())
