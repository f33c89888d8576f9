"""Each HTTP client would spend a tenth of a second on certificates, and no test speaks TLS."""

from functools import cache

import httpcore2


def read_once():
    httpcore2.default_ssl_context = cache(httpcore2.default_ssl_context)
