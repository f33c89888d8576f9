"""Stored bytes as a response that no browser runs."""

from fastapi import Response

_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}
MEDIA_TYPES = ("text/plain", *_SIGNATURES.values(), "application/octet-stream")


def picture_type(content: bytes) -> str | None:
    """By content, never by name. SVG can hold scripts, so it is no picture."""
    return next((kind for start, kind in _SIGNATURES.items() if content.startswith(start)), None)


def inert(content: bytes) -> Response:
    headers = {"Content-Security-Policy": "default-src 'none'; sandbox"}
    kind = picture_type(content) or ("text/plain" if _is_text(content) else None)
    if kind is None:
        headers["Content-Disposition"] = "attachment"
    return Response(content, 200, headers, kind or "application/octet-stream")


def _is_text(content: bytes) -> bool:
    try:
        return "\0" not in content.decode()
    except UnicodeDecodeError:
        return False
