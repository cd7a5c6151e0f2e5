"""Time from picking a region to its redrawn slices, on a saved study.

python -m benchmarks.regions cobre.study
"""

import sys
from statistics import median

from benchmarks.dashboard import STOPWATCH
from devtools.browser import Tab, chromium, dashboard


def measure(study: str, picks: int = 6) -> float:
    """The median in seconds, from the key press to the last change in any figure."""
    seconds = []
    with dashboard() as server, chromium() as browser:
        tab = Tab(browser, server.url).open("Export")
        tab.locator("input[type=file]").set_input_files(study)
        tab.get_by_text("Opened").wait_for()
        tab.settle().visit("Regions").evaluate(STOPWATCH)
        for pick in range(picks):
            tab.get_by_role("combobox", name="Region").fill("Left" if pick % 2 else "Right")
            tab.keyboard.press("Enter")
            tab.wait_for_function("window.drawn > window.pressed")
            seconds.append(tab.settle().evaluate("(window.drawn - window.pressed) / 1000"))
    return median(seconds)


if __name__ == "__main__":
    print(f"Pick to redrawn region: {measure(sys.argv[1]):.2f} s")
