"""Target: fix what success is, and the state of the workspace that it starts from."""

from toedac.domain.checks import Attachment
from toedac.domain.commands import FailTarget, FixTarget
from toedac.engine.context import Context
from toedac.engine.secrets import Unrevealable
from toedac.engine.site import Site, Unset


def fix_target(context: Context) -> None:
    site = context.site()
    references: list[Attachment] = []
    try:
        site.folder.stat()
        for reference in context.state.spec.target.references:
            references += _store(reference, site)
    except (OSError, Unset, Unrevealable) as error:
        why = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
        context.issue(FailTarget(context.failure("target-fail", site.say(why), "read references")))
        return
    context.issue(FixTarget(context.manifest()[1], tuple(references)))


def _store(reference: str, site: Site) -> list[Attachment]:
    if "://" in reference:
        return []
    files = site.glob(reference)
    if not files:
        (site.folder / site.expand(reference)).stat()  # A folder is fine, though it is not stored.
    return [site.keep_file(path) for path in files]
