"""Loading one page in headless Chromium. It runs as a script and needs only the standard library.

Chromium's own --screenshot photographs an error page as readily as any other, so this speaks the
DevTools protocol, over a pair of pipes.
"""

import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import getproxies

Message = dict[str, Any]
WIDTH, HEIGHT, MAX_HEIGHT = 1280, 800, 8000
# A page that polls never falls quiet.
_SETTLE_SECONDS = 3.0
_FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--no-startup-window",
    "--hide-scrollbars",
    "--mute-audio",
    "--password-store=basic",
    "--use-mock-keychain",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-breakpad",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-features=AutofillServerCommunication,DnsOverHttps,HttpsUpgrades,MediaRouter,"
    "OptimizationHints,Translate,PreconnectToSearch,AimEnabled,"
    # An address bar that nobody sees would cost each window a second.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
    # Some of Chromium's own requests have no switch, so all go to a proxy that cannot be found.
    # The page gets a context with other settings.
    "--proxy-server=http://nowhere.invalid",
    "--host-resolver-rules=MAP nowhere.invalid ~NOTFOUND",
)
# The source of a script holds text that it may never have shown.
_READ_PAGE = """(() => {
    const root = document.documentElement;
    if (!root) return {html: "", text: ""};
    const copy = document.implementation.createHTMLDocument().importNode(root, true);
    copy.querySelectorAll("script, noscript").forEach(node => node.remove());
    return {html: copy.outerHTML, text: root.innerText ?? root.textContent};
})()"""


class ChromiumExited(Exception):
    """The browser has exited."""


class ChromiumError(Exception):
    """The browser answered a call with an error."""


class Chromium:
    def __init__(self, orders: int, answers: int) -> None:
        self._orders, self._answers = orders, answers
        self._buffer, self._calls = bytearray(), 0
        self._frame = self._session = ""
        self._reached: set[str] = set()
        self._responses: dict[str, Message] = {}
        self._errors: dict[str, str] = {}
        self._shown: Message = {}

    def visit(self, url: str) -> Message:
        """Holds ``failed``, or ``status`` and ``reason`` and, if those are good, the page."""
        self._open_tab()
        navigation = self.call("Page.navigate", url=url)
        if error := navigation.get("errorText"):
            status = self._status(navigation.get("loaderId", ""))
            why = "it is a download, not a page" if navigation.get("isDownload") else error
            return status if status["status"] >= 300 else {"failed": why}
        while True:
            self._wait_until_settled(navigation["loaderId"])
            loader = self._shown["loaderId"]
            if (status := self._status(loader))["status"] >= 300:
                return status
            if "unreachableUrl" in self._shown:
                error = self._errors.get(loader, "it cannot be loaded")
                return {"failed": f"it leads to {self._shown['unreachableUrl']}: {error}"}
            try:
                page = self._capture()
            except ChromiumError:
                if self._shown["loaderId"] == loader:
                    raise
            if self._shown["loaderId"] == loader:  # Or else it has moved on to another page.
                return status | page

    def call(self, method: str, **parameters: object) -> Message:
        number = self._send(method, parameters)
        while (message := self._receive(None)).get("id") != number:
            pass
        if "error" in message:
            raise ChromiumError(f"{method}: {message['error'].get('message')}")
        return dict(message["result"])

    def _open_tab(self) -> None:
        proxies = getproxies()
        rules = [f"{scheme}={proxies[scheme]}" for scheme in ("http", "https") if scheme in proxies]
        context = self.call(
            "Target.createBrowserContext",
            proxyServer=";".join(rule.rstrip("/") for rule in rules) or "direct://",
            proxyBypassList=f"0.0.0.0,{proxies.get('no', '')}",
        )
        self.call("Browser.setDownloadBehavior", behavior="deny", **context)
        self._frame = self.call("Target.createTarget", url="about:blank", **context)["targetId"]
        attached = self.call("Target.attachToTarget", targetId=self._frame, flatten=True)
        self._session = attached["sessionId"]
        self.call("Page.enable")
        self.call("Network.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        size = {"width": WIDTH, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def _wait_until_settled(self, first: str) -> None:
        while f"{first} shown" not in self._reached:
            self._receive(None)
        deadline = float("inf")
        while True:
            loader = self._shown["loaderId"]
            if f"{loader} load" not in self._reached:
                deadline = float("inf")
                self._receive(None)
                continue
            deadline = min(deadline, time.monotonic() + _SETTLE_SECONDS)
            if f"{loader} networkIdle" in self._reached or time.monotonic() >= deadline:
                return
            self._receive(max(deadline - time.monotonic(), 0))

    def _status(self, loader: str) -> Message:
        response = self._responses.get(loader, {})
        return {"status": response.get("status", 0), "reason": response.get("statusText", "")}

    def _capture(self) -> Message:
        # In a world of its own, the page's scripts cannot have replaced what this one calls.
        world = self.call("Page.createIsolatedWorld", frameId=self._frame)["executionContextId"]
        read = self.call(
            "Runtime.evaluate", expression=_READ_PAGE, contextId=world, returnByValue=True
        )
        if "exceptionDetails" in read:
            raise ChromiumError(f"cannot read the page: {read['result'].get('description')}")
        height = self.call("Page.getLayoutMetrics")["cssContentSize"]["height"]
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": min(height, MAX_HEIGHT), "scale": 1}
        picture = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        return {**read["result"]["value"], "png": picture["data"]}

    def _send(self, method: str, parameters: Message) -> int:
        self._calls += 1
        session = {"sessionId": self._session} if self._session else {}
        message = {"id": self._calls, "method": method, "params": parameters, **session}
        try:
            os.write(self._orders, json.dumps(message).encode() + b"\0")
        except BrokenPipeError:
            raise ChromiumExited from None
        return self._calls

    def _receive(self, seconds: float | None) -> Message:
        """The next message, or an empty one if none comes in time."""
        while (end := self._buffer.find(0)) < 0:
            if not select.select([self._answers], [], [], seconds)[0]:
                return {}
            if not (more := os.read(self._answers, 1 << 20)):
                raise ChromiumExited
            self._buffer += more
        message: Message = json.loads(self._buffer[:end].decode(errors="replace"))
        del self._buffer[: end + 1]
        self._notice(message.get("method", ""), message.get("params", {}))
        return message

    def _notice(self, event: str, about: Message) -> None:
        # The request for a document has the id of its loader.
        if event == "Network.responseReceived":
            self._responses[about["requestId"]] = about["response"]
        elif event == "Network.loadingFailed":
            self._errors[about["requestId"]] = about["errorText"]
        elif event == "Page.frameNavigated" and about["frame"]["id"] == self._frame:
            self._shown = about["frame"]
            self._reached.add(f"{self._shown['loaderId']} shown")
        elif event == "Page.lifecycleEvent":
            self._reached.add(f"{about['loaderId']} {about['name']}")
        elif event == "Page.javascriptDialogOpening":
            self._send("Page.handleJavaScriptDialog", {"accept": False})
        elif event == "Inspector.targetCrashed":
            raise ChromiumError("the page crashed")


@contextmanager
def launched(program: str, *flags: str) -> Iterator[Chromium]:
    (their_orders, orders), (answers, their_answers) = os.pipe(), os.pipe()
    # Under /tmp, because Chromium makes a socket there, whose path must be short.
    with TemporaryDirectory(prefix="chromium-", dir="/tmp", ignore_cleanup_errors=True) as home:
        places = ("HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
        arguments = [program, *_FLAGS, *flags, f"--user-data-dir={home}/profile"]
        process = subprocess.Popen(
            ["/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", *arguments],
            cwd=home,
            env={**os.environ, **dict.fromkeys(places, home)},
            stdin=their_orders,
            stdout=their_answers,
            process_group=0,
        )
        os.close(their_orders)
        os.close(their_answers)
        try:
            yield Chromium(orders, answers)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def photograph(program: str, url: str, sandboxed: bool) -> Message:
    # Chromium's own sandbox cannot start as root, in ours, or in most containers.
    if not sandboxed and os.geteuid() != 0:
        with launched(program) as browser:
            try:
                browser.call("Browser.getVersion")
            except ChromiumExited:
                pass
            else:
                return browser.visit(url)
    with launched(program, "--no-sandbox") as browser:
        return browser.visit(url)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # So that the profile is removed.
    try:
        answer = photograph(**json.loads(Path(sys.argv[1]).read_bytes()))
    except ChromiumExited:
        sys.exit(1)  # Chromium has printed why.
    except ChromiumError as error:
        answer = {"rejected": str(error)}
    Path(os.environ["TOEDAC_OUTPUT"]).write_text(json.dumps(answer))


if __name__ == "__main__":
    main()
