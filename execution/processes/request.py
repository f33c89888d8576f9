"""One HTTP request. In the sandbox it runs as a script, so it needs only the standard library."""

import json
import os
import sys
from base64 import b64encode
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

_LOOPBACK = ("127.", "localhost", "::1", "0.0.0.0")


def is_local(url: str) -> bool:
    return (urlsplit(url).hostname or "").startswith(_LOOPBACK)


def get(url: str, timeout: float, limit: int) -> dict[str, Any]:
    """Holds ``invalid``; ``failed``; or ``status``, ``reason``, ``charset``, base64 ``body``."""
    # Imported here because it loads ssl, which most tasks never need.
    from http.client import HTTPException, InvalidURL
    from urllib.error import HTTPError
    from urllib.request import ProxyHandler, build_opener

    try:
        opener = build_opener(ProxyHandler({} if is_local(url) else None))
        try:
            response = opener.open(quote(url, safe="%/:=&?~#+!$,;'@()*[]"), timeout=timeout + 1)
        except HTTPError as error:
            response = error
        with response:
            body = b64encode(response.read(limit)).decode()
            told = {"status": response.status, "charset": response.headers.get_content_charset()}
            return told | {"reason": str(response.reason), "body": body}
    except (InvalidURL, ValueError) as error:
        return {"invalid": str(error)}
    except (OSError, HTTPException, OverflowError) as error:
        return {"failed": str(getattr(error, "reason", error))}


if __name__ == "__main__":
    answer = get(**json.loads(Path(sys.argv[1]).read_bytes()))
    Path(os.environ["TOEDAC_OUTPUT"]).write_text(json.dumps(answer))
