"""Time the dashboard in Chromium, beside a bare Streamlit page: python -m benchmarks.dashboard"""

import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from playwright.sync_api import Browser

from devtools.browser import Server, Tab, chromium, dashboard, python_server

Row = dict[str, Any]
Start = Callable[[], AbstractContextManager[Server]]

SLIDER = "setting_neighbours"
# The heatmaps never change, but their titles follow the slider: otherwise nothing would be redrawn.
BARE_PAGE = f"""
import numpy as np
import plotly.graph_objects as go
import streamlit as st

st.set_page_config(layout="wide")
k = st.sidebar.slider("k", 1, 50, 10, key="{SLIDER}")
for column, matrix in zip(st.columns(3), np.random.default_rng(0).random((3, 90, 90))):
    column.plotly_chart(go.Figure(go.Heatmap(z=matrix), {{"title": str(k)}}))
"""
STOPWATCH = """() => {
    document.addEventListener('keydown', () => { window.pressed = performance.now() }, true);
    new MutationObserver(changes => {
        if (changes.some(change => change.target.closest?.('[data-testid=stPlotlyChart]')))
            window.drawn = performance.now();
    }).observe(document.body, {subtree: true, childList: true});
}"""


def measure(moves: int = 10, starts: int = 3, memory_moves: int = 200) -> list[Row]:
    """Medians in seconds, on the 181 x 90 demo cohort; the last row is in MB."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        script = Path(folder, "bare.py")
        script.write_text(BARE_PAGE)
        options = ["--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
        command = f"['run', {str(script)!r}, f'--server.port={{PORT}}', *{options}]"

        def bare() -> AbstractContextManager[Server]:
            return python_server(f"from streamlit.web import cli; cli.main({command})")

        with dashboard() as ours, bare() as theirs:
            biomarkers = Tab(browser, ours.url).open("Biomarkers")  # first, so that everything is compiled
            tabs = [Tab(browser, ours.url).open("Fusion"), Tab(browser, theirs.url).open(), biomarkers]
            fusion, plain, brain = redraw_times(tabs, moves)
            before, after = _memory(tabs[0], ours, memory_moves)
            for tab in tabs:
                tab.context.close()
        pairs = [(_start_time(browser, dashboard), _start_time(browser, bare)) for _ in range(starts)]
    return [
        _row("Slider to redrawn Fusion figures", fusion, "bare page", plain),
        _row("Slider to redrawn brain on Biomarkers", brain, "bare page", plain),
        _row("Start to first figure", median(p[0] for p in pairs), "bare page", median(p[1] for p in pairs)),
        _row(f"Server memory after {memory_moves} slider moves (MB)", after, "before them", before),
    ]


def _row(work: str, ours: float, beside: str, theirs: float) -> Row:
    return {"work": work, "fusionlib": ours, "beside": beside, "reference": theirs, "ratio": ours / theirs}


def redraw_times(tabs: list[Tab], moves: int) -> list[float]:
    """From the key press to the last change in any figure. Every move is to a value not seen before."""
    times: list[list[float]] = [[] for _ in tabs]
    for tab in tabs:
        tab.evaluate(STOPWATCH)
    for _ in range(moves):
        # In turns, so that other load on the machine falls on all alike.
        for tab, seconds in zip(tabs, times, strict=True):
            elapsed = tab.nudge(SLIDER).evaluate("(window.drawn - window.pressed) / 1000")
            if elapsed > 0:  # a move may leave the same edges on the brain
                seconds.append(elapsed)
    return [median(seconds) for seconds in times]


def _memory(tab: Tab, server: Server, moves: int) -> tuple[float, float]:
    """With the cache already full, and after sweeping k over more values than the cache holds."""
    sizes: list[float] = []
    for count in (20, moves):
        for move in range(count):
            tab.nudge(SLIDER, 1 if (move + 20 * len(sizes)) // 19 % 2 else -1)
        sizes.append(psutil.Process(server.pid).memory_info().rss / 1e6)
    return sizes[0], sizes[1]


def _start_time(browser: Browser, start: Start) -> float:
    tab = Tab(browser, "")
    began = time.perf_counter()
    with start() as server:
        tab.goto(server.url)
        tab.wait_for_function("document.querySelector('.heatmaplayer image')")
        elapsed = time.perf_counter() - began
    tab.context.close()
    return elapsed


def main() -> None:
    for row in measure():
        print("{work:50} {fusionlib:7.2f}   {beside:12} {reference:7.2f}   ratio {ratio:.2f}".format(**row))


if __name__ == "__main__":
    main()
