"""Time from picking a region to its redrawn slices and cortex, on a saved study.

python -m benchmarks.regions cobre.study
"""

import sys
from statistics import median

import psutil

from benchmarks.dashboard import STOPWATCH
from devtools.browser import Tab, chromium, dashboard

START_ON_CLICK = "document.addEventListener('pointerup', () => { window.pressed = performance.now() }, true)"


def measure(study: str, picks: int = 6) -> float:
    """The median in seconds, from the click in the list to the last change in any figure."""
    seconds = []
    with dashboard() as server, chromium() as browser:
        tab = Tab(browser, server.url).open("Export")
        tab.locator("input[type=file]").set_input_files(study)
        tab.get_by_text("Opened").wait_for()
        tab.settle().visit("Regions").evaluate(STOPWATCH)
        tab.evaluate(START_ON_CLICK)
        for pick in range(picks):
            tab.get_by_role("combobox", name="Region").click()
            option = tab.get_by_role("option").nth(pick)
            full_name = option.inner_text().split(" · ")[0]
            option.click()
            tab.locator("strong", has_text=full_name).wait_for()
            seconds.append(tab.settle().evaluate("(window.drawn - window.pressed) / 1000"))
    return median(seconds)


if __name__ == "__main__":
    print(f"Pick to redrawn region: {measure(sys.argv[1]):.2f} s")
    print(f"Load: {psutil.getloadavg()[0]:.1f} on {psutil.cpu_count()} cores")
