"""A real server and a real browser.

`tab` is a Playwright page with a few more methods. After each test, no tab may show an exception
or have asked anything of another host.
"""

import shutil
from contextlib import ExitStack

import pytest

from devtools.browser import Tab, chromium, dashboard, server_at


@pytest.fixture(scope="session")
def server():
    """The address of a dashboard started by the launcher."""
    with dashboard() as running:
        yield running.url


@pytest.fixture(scope="session")
def start_server():
    """`start_server(host="127.0.0.1")` gives the address of another dashboard, with `serve`'s options."""
    with ExitStack() as servers:
        yield lambda **options: servers.enter_context(dashboard(**options)).url


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def new_tab(browser, server):
    """`new_tab()` opens another tab. It takes a `url`, `owner=False` and Playwright's options."""
    tabs = []

    def open_tab(url=server, **options):
        tabs.append(Tab(browser, url, **options))
        return tabs[-1]

    yield open_tab
    try:
        for tab in tabs:
            tab.check()
    finally:
        for tab in tabs:
            tab.page.context.close()
        # One test's finished runs must not return in the next.
        shutil.rmtree(server_at(server).folder / "data", ignore_errors=True)


@pytest.fixture
def tab(new_tab):
    return new_tab()
