"""Time each control of the Learn page in Chromium, then a class of 40: python -m benchmarks.learn"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from benchmarks.browser import Tab, chromium, dashboard
from benchmarks.dashboard import STOPWATCH
from benchmarks.visitors import visitor

# Each step's sliders, and the direction in which each has room to move.
CONTROLS = {
    "0": {"region": 1},
    "1": {"partner": 1},
    "2": {"mass": -1},
    "3": {"alpha": 1},
    "4": {"beta": 1},
    "5": {"iteration": 1, "line": 1},
    "6": {"C": 1},
    "7": {"leak": -1},
    "8": {"truth": 1},
    "9": {"people": 1, "patients": 1, "effect": 1, "noise": 1, "site": 1},
}
CLASS_SIZE = 40


def control_times(tab: Tab) -> dict[str, list[float]]:
    """Seconds from a key press to the last change in any figure. No move repeats an earlier one."""

    def elapsed() -> float:
        return tab.settle().evaluate("(window.drawn - window.pressed) / 1000")

    times: dict[str, list[float]] = {"Next step": []}
    tab.open("Learn").evaluate(STOPWATCH)
    for step, sliders in CONTROLS.items():
        for key, direction in sliders.items():
            for _ in range(2):
                tab.nudge(key, direction)
                times.setdefault(f"Step {step}, {key}", []).append(elapsed())
        tab.locator(".st-key-seed input").press("ArrowUp")
        times.setdefault("Seed", []).append(elapsed())
        if (button := tab.get_by_role("button", name="Next", exact=True)).is_enabled():
            button.press("Enter")
            times["Next step"].append(elapsed())
    return times


def teach_a_class(server: str, n_seeds: int = 4) -> list[float]:
    """The seconds of each answer, when everyone arrives at Home at once, and steps on with no pause."""
    arrived = threading.Barrier(CLASS_SIZE, timeout=120)

    def student(number: int) -> list[float]:
        seconds = []
        with visitor(server) as session:
            arrived.wait()
            assert session.open("").all("plotly_chart")
            session.open("Learn", f"seed={number % n_seeds}")
            for step in (*list(CONTROLS)[1:], "0"):
                began = time.perf_counter()
                session.choose("step", step)
                seconds.append(time.perf_counter() - began)
                assert f"[{step} ·]" in session.text() and session.all("plotly_chart")
        return seconds

    with ThreadPoolExecutor(CLASS_SIZE) as students:
        return [answer for answers in students.map(student, range(CLASS_SIZE)) for answer in answers]


def main() -> None:
    with dashboard(host="127.0.0.1") as server:
        with chromium() as browser:
            times = control_times(Tab(browser, server.url))
        times[f"{CLASS_SIZE} visitors at once"] = teach_a_class(server.url)
    for control, seconds in times.items():
        print(f"{control:24} median {median(seconds):5.2f} s   slowest {max(seconds):5.2f} s")


if __name__ == "__main__":
    main()
