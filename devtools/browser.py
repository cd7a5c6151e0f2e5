"""Drive the dashboard in Chromium, for the benchmarks and the tests."""

import copy
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Browser, Locator, sync_playwright
from playwright.sync_api import TimeoutError as BrowserTimeout

ROOT = Path(__file__).resolve().parents[1]
PATIENCE_SECONDS = 120

# True once the script has ended and all that it sent has been drawn, and has stayed so for a moment.
_SETTLED = """() => {
    const state = document.querySelector('[data-testid=stApp]')?.dataset.testScriptState;
    const waiting = '[data-stale=true], [data-testid=stSkeleton], [data-testid=stAppSkeleton],'
        + '.st-key-asking_browser';
    const charts = [...document.querySelectorAll('[data-testid=stPlotlyChart]')];
    const idle = state === 'notRunning' && !document.querySelector(waiting)
        && document.querySelector('[data-testid=stElementContainer]')
        && charts.every(chart => !chart.offsetWidth || chart.querySelector('.main-svg'));
    window.idleSince = idle ? window.idleSince || performance.now() : 0;
    return idle && performance.now() - window.idleSince > 400;
}"""


@dataclass(frozen=True)
class Server:
    """`folder` is where it runs, and holds its user data folder, "data", and what it printed, "printed.txt"."""

    url: str
    pid: int
    folder: Path

    @property
    def secret(self) -> str:
        """The secret in the owner's link, or "" if it has printed none."""
        link = re.search(r"secret=(\S+)", (self.folder / "printed.txt").read_text(encoding="utf-8"))
        return link[1] if link else ""


_running: dict[str, Server] = {}


def server_at(url: str) -> Server:
    return _running[url]


def with_secret(server: str, query: str) -> str:
    """The query of an address on this server, with the owner's secret if there is one."""
    secret = _running[server].secret if server in _running else ""
    if not secret:
        return query
    return f"{query}&secret={secret}" if query else f"secret={secret}"


@contextmanager
def dashboard(**options: Any) -> Iterator[Server]:
    """The dashboard, started by the launcher with these options."""
    with python_server(f"from fusionlib.dashboard.launch import serve; serve(PORT, **{options!r})") as server:
        yield server


@contextmanager
def python_server(code: str, port: int = 0, **variables: str) -> Iterator[Server]:
    """Run code that listens on `PORT`, by default a free loopback port, from an empty folder.

    It never sees the real user data folder. `variables` are added to its environment.
    """
    with socket.create_server(("127.0.0.1", port)) as probe:
        port = probe.getsockname()[1]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true", "PYTHONPATH": str(ROOT)}
    with tempfile.TemporaryDirectory() as folder:
        environment |= {"FUSIONLIB_DATA_DIR": f"{folder}/data", "TMPDIR": folder, **variables}
        with open(f"{folder}/printed.txt", "wb") as printed:
            process = subprocess.Popen(
                [sys.executable, "-c", f"PORT = {port}\n{code}"], cwd=folder, env=environment, stdout=printed
            )
        server = Server(f"http://127.0.0.1:{port}", process.pid, Path(folder))
        _running[server.url] = server
        try:
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not _listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("The server did not start.")
                time.sleep(0.02)
            yield server
        finally:
            del _running[server.url]
            process.kill()
            process.wait()


def _listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        # Software WebGL, for the 3-D brain on a machine with no graphics card.
        flags = ["--disable-quic", "--enable-unsafe-swiftshader"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        yield browser
        browser.close()


class Tab:
    """A tab of 1280 x 720. Whatever is not defined here goes to its Playwright `page`.

    The `owner` opens every address with the secret that the server printed; anyone else is a guest.
    """

    def __init__(self, browser: Browser, server: str, *, owner: bool = True, **options: Any) -> None:
        self.server, self.owner = server, owner
        self.page = browser.new_context(**{"viewport": {"width": 1280, "height": 720}, **options}).new_page()
        self.page.set_default_timeout(PATIENCE_SECONDS * 1000)
        self.requests: list[str] = []
        self.page.context.on("request", lambda request: self.requests.append(request.url))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # asked by `copy` before there is a page
            raise AttributeError(name)
        return getattr(self.page, name)

    def open(self, path: str = "") -> "Tab":
        """Load a page, such as "Fusion", as a new visitor would."""
        page, _, query = path.partition("?")
        if self.owner:
            query = with_secret(self.server, query)
        self.page.goto(f"{self.server}/{page}?{query}".removesuffix("?"))
        return self.settle()

    def beside(self) -> "Tab":
        """Another tab of the same browser, which is given no secret."""
        other = copy.copy(self)
        other.page, other.owner = self.page.context.new_page(), False
        other.page.set_default_timeout(PATIENCE_SECONDS * 1000)
        return other

    def visit(self, title: str) -> "Tab":
        """Follow a link in the sidebar."""
        self.page.locator(".st-key-navigation a", has_text=title).click()
        self.page.wait_for_function("title => document.title.startsWith(title)", arg=title)
        return self.settle()

    def settle(self) -> "Tab":
        """Wait until the script has finished and its figures are drawn, then `check`."""
        self.page.evaluate("window.idleSince = 0")
        self.page.wait_for_function(_SETTLED, polling=50)
        self.check()
        return self

    def check(self) -> None:
        """No exception on the page, and no request to another host."""
        assert not self.page.get_by_test_id("stException").count(), "The page shows an exception."
        addresses = [urlsplit(url) for url in self.requests]
        outside = [url for url in addresses if url.scheme.startswith("http") and url.hostname != "127.0.0.1"]
        assert not outside, f"Outside requests: {outside}"

    def slider(self, key: str) -> Locator:
        """The handle of the slider with this widget key, such as "setting_alpha"."""
        return self.page.locator(f".st-key-{key}, [class*='st-key-{key}__']").get_by_role("slider")

    def nudge(self, key: str, steps: int = 1) -> "Tab":
        """Move a slider by some stops, and wait for the page."""
        for _ in range(abs(steps)):
            self.slider(key).press("ArrowRight" if steps > 0 else "ArrowLeft")
        return self.settle()

    def choose(self, box: Locator, **option: Any) -> None:
        """Pick from a list. It closes if the page is still scrolling or unfolding, so it may need opening again."""
        item = self.page.get_by_role("option", **option)
        for _ in range(3):
            box.click()
            with suppress(BrowserTimeout):
                item.wait_for(timeout=5000)
                break
        item.click()

    def figure(self, name: str) -> str:
        """The traces of the figure that `show_figure` drew under this name, as JSON."""
        plot = self.page.locator(f".st-key-figure_{name} .js-plotly-plot")
        return plot.evaluate("plot => JSON.stringify(plot.data)")

    def download(self, label: str, folder: Path) -> Path:
        """Click the download button with this label, and save its file in a folder."""
        with self.page.expect_download() as download:
            self.page.get_by_test_id("stDownloadButton").get_by_role("button", name=label).click()
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path

    def text(self) -> str:
        return self.page.get_by_test_id("stApp").inner_text()
