"""Telling an event in words: what it is about, and what happened."""

from toedac.domain import events as ev
from toedac.domain.record import Record
from toedac.domain.text import shorten
from toedac.projections.narrate import archive, files, loop, outside, recovery, sessions  # noqa: F401
from toedac.projections.narrate.phrases import TELLERS, Line


def narrate(record: Record[ev.Event]) -> Line:
    subject, summary = TELLERS[type(record.data)](record.data)
    return subject, shorten(summary, 400)
