"""What a task has changed, for people."""

from pathlib import Path

from toedac.cli.output import say
from toedac.domain.text import SHORT_ID, at_most, one_line
from toedac.projections.report import Report

_NAMED = {"deleted": 20, "changed": 10, "added": 10, "reverted": 10}


def print_changes(report: Report) -> None:
    _print_files(report)
    if not (worktree := report.worktree):
        return
    if not Path(worktree.folder).is_dir():
        work = f"committed {worktree.commit[:12]}" if worktree.commit else "worked"
        say(f"\nIt {work} on the branch {worktree.branch}. The worktree is gone.", "dim")
        return
    say(f"\n{worktree.summary}")
    if worktree.merge:
        say(f"To merge it, and then to clean up, in {worktree.checkout}:")
        say(f"  {worktree.merge}", "yellow")
    elif worktree.clean_up:
        say(f"To throw the worktree away, in {worktree.checkout}:")
    if worktree.clean_up:
        say(f"  {worktree.clean_up}")


def _print_files(report: Report) -> None:
    if report.changes is None:
        say("  files were not recorded, or were pruned", "dim")
        return
    kinds = report.changes.kinds
    for kind, paths in kinds.items():
        names = one_line(", ".join(at_most(_NAMED[kind], paths)))
        say(f"  {kind.ljust(max(map(len, kinds)))}  {names}", "red" if kind == "deleted" else None)
    short = report.id[:SHORT_ID]
    if report.status in ("running", "sleeping") or report.reason == "awaiting_agent":
        say(f"  {'that is all' if kinds else 'no file changed'} up to its latest checkpoint", "dim")
    elif not kinds:
        say("  no file changed", "dim")
    elif report.worktree:
        say(f"  `toedac diff {short}` is the patch.", "dim")
    elif report.changes.standing:
        say(f"  `toedac diff {short}` is the patch; `toedac revert {short}` takes it back.", "dim")
