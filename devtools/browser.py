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

_SETTLED = Path(__file__).with_name("settled.js")
# With no graphics card, a spinner takes a core from the work that it waits for. And a menu that slides is missed.
_NO_ANIMATION = """
const sheet = new CSSStyleSheet();
sheet.replaceSync("*, ::before, ::after { animation-duration: 0s !important; transition: none !important }");
document.adoptedStyleSheets.push(sheet);
"""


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


def is_running(url: str) -> bool:
    return url in _running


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
def chromium(*flags: str) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        # Software WebGL, for the 3-D brain on a machine with no graphics card.
        arguments = ["--disable-quic", "--enable-unsafe-swiftshader", *flags]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=arguments)
        yield browser
        browser.close()


class Tab:
    """A tab of 1280 x 720. Whatever is not defined here goes to its Playwright `page`.

    The `owner` opens every address with the secret that the server printed; anyone else is a guest.
    """

    def __init__(self, browser: Browser, server: str, *, owner: bool = True, **options: Any) -> None:
        self.server, self.owner = server, owner
        context = browser.new_context(**{"viewport": {"width": 1280, "height": 720}, **options})
        context.add_init_script(path=_SETTLED)
        context.add_init_script(_NO_ANIMATION)
        self.page = context.new_page()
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

    def forget(self) -> None:
        """Leave the dashboard and forget all that it stored. Only its compiled scripts stay."""
        for page in self.page.context.pages:
            if page != self.page:
                page.close()
        self.page.goto(f"{self.server}/_stcore/health")
        self.page.evaluate("localStorage.clear(), sessionStorage.clear()")
        self.page.context.clear_cookies()
        self.page.mouse.move(0, 0)
        self.requests.clear()

    def beside(self) -> "Tab":
        """Another tab of the same browser, which is given no secret."""
        other = copy.copy(self)
        other.page, other.owner = self.page.context.new_page(), False
        other.page.set_default_timeout(PATIENCE_SECONDS * 1000)
        return other

    def visit(self, title: str) -> "Tab":
        """Follow a link in the sidebar."""
        self.settle().page.locator(".st-key-navigation a", has_text=title).click()
        self.page.wait_for_function("title => document.title.startsWith(title)", arg=title)
        return self.settle()

    def settle(self) -> "Tab":
        """Wait until the page has answered every action so far and drawn its figures, then `check`."""
        self.page.wait_for_function("isSettled()")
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
        return self.page.locator(f".st-key-{key}, [class*='st-key-{key}__']").get_by_role("slider").first

    def nudge(self, key: str, steps: int = 1) -> "Tab":
        """Move a slider by some stops, and wait for the page."""
        for _ in range(abs(steps)):
            self.slider(key).press("ArrowRight" if steps > 0 else "ArrowLeft")
        return self.settle()

    def choose(self, box: Locator, **option: Any) -> None:
        """Pick from a list. It closes if the page is still scrolling or unfolding, so it may need opening again."""
        item = self.settle().page.get_by_role("option", **option)
        for _ in range(3):
            box.click()
            with suppress(BrowserTimeout):
                item.wait_for(timeout=5000)
                break
        item.click()

    def figure(self, name: str) -> str:
        """The traces of the figure that `show_figure` drew under this name, as JSON."""
        return self.from_plot(name, "JSON.stringify(plot.data)")

    def from_plot(self, name: str, expression: str) -> Any:
        """The value of a JavaScript expression of `plot`, the figure with this name, once it is drawn."""
        # Found and read in one step, since a rerun replaces the element.
        read = f"""() => {{
            const plot = document.querySelector(".st-key-figure_{name} .js-plotly-plot");
            return plot?.data && plot._fullLayout && [{expression}];
        }}"""
        return self.settle().page.wait_for_function(read).json_value()[0]

    def position(self, name: str, x: float, y: float) -> tuple[float, float]:
        """Where on the screen a figure's first axes have these values. A number on an axis of names counts them."""
        pixels = f"""Object.entries({{x: {x}, y: {y}}}).map(([letter, value]) => {{
            const axis = plot._fullLayout[letter + "axis"];
            return plot.getBoundingClientRect()[letter] + axis._offset + axis.l2p(value);
        }})"""
        return tuple(self.from_plot(name, pixels))

    def hover_point(self, name: str, x: float, y: float) -> tuple[float, float]:
        """Point at a place in a figure until its label shows, and return the `position`."""
        self.settle().page.locator(f".st-key-figure_{name} .js-plotly-plot").scroll_into_view_if_needed()
        position = self.position(name, x, y)
        self.page.mouse.move(*position, steps=3)
        # plotly answers a moving pointer at intervals, so the label may still be that of a place on the way.
        self.settle().page.wait_for_selector(".hovertext")
        return position

    def click_point(self, name: str, x: float, y: float) -> "Tab":
        self.page.mouse.click(*self.hover_point(name, x, y))
        return self.settle()

    def drag(self, name: str, start: tuple[float, float], end: tuple[float, float]) -> "Tab":
        """Drag between two places in a figure."""
        first, last = self.position(name, *start), self.position(name, *end)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        self.page.mouse.move(*last, steps=5)
        self.page.mouse.up()
        return self.settle()

    def record_messages(self) -> list[bytes]:
        """A list that gains all that the server sends to the next page to be opened."""
        messages: list[Any] = []
        self.page.once(
            "websocket", lambda socket: socket.on("framereceived", lambda one: messages.append(one))
        )
        return messages

    def download(self, label: str, folder: Path) -> Path:
        """Click the download button with this label, and save its file in a folder."""
        with self.settle().page.expect_download() as download:
            self.page.get_by_test_id("stDownloadButton").get_by_role("button", name=label).click()
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path

    def text(self) -> str:
        """The page's words, once it has settled."""
        return self.settle().page.get_by_test_id("stApp").inner_text()
