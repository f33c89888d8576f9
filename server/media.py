"""Stored bytes as a response that no browser runs."""

from urllib.parse import quote

from fastapi import Response

from toedac.projections.evidence import file_name

_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg"}
MEDIA_TYPES = ("text/plain", *_SIGNATURES.values(), "application/octet-stream")
_EXTENSIONS = dict(zip(MEDIA_TYPES, (".txt", ".png", ".jpg", ".bin"), strict=True))


def picture_type(content: bytes) -> str | None:
    """By content, never by name. SVG can hold scripts, so it is no picture."""
    return next((kind for start, kind in _SIGNATURES.items() if content.startswith(start)), None)


def inert(content: bytes) -> Response:
    headers = {"Content-Security-Policy": "default-src 'none'; sandbox"}
    kind = picture_type(content) or ("text/plain" if _is_text(content) else None)
    if kind is None:
        headers["Content-Disposition"] = "attachment"
    return Response(content, 200, headers, kind or "application/octet-stream")


def piece_of_evidence(task: str, label: str, content: bytes, download: bool = False) -> Response:
    response = inert(content)
    return named(response, file_name(task, label, _EXTENSIONS[str(response.media_type)]), download)


def named(response: Response, name: str, download: bool) -> Response:
    how = "attachment" if download else response.headers.get("Content-Disposition", "inline")
    response.headers["Content-Disposition"] = f"{how}; filename*=UTF-8''{quote(name, safe='')}"
    return response


def _is_text(content: bytes) -> bool:
    try:
        return "\0" not in content.decode()
    except UnicodeDecodeError:
        return False
