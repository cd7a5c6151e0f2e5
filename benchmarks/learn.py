"""Time each control of the Learn page in Chromium, then a class of 40: python -m benchmarks.learn"""

from statistics import median

from benchmarks.dashboard import STOPWATCH
from devtools.browser import Tab, chromium, dashboard
from devtools.lesson import CLASS_SIZE, CONTROLS, teach_a_class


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


def main() -> None:
    with dashboard(host="127.0.0.1") as server:
        with chromium() as browser:
            times = control_times(Tab(browser, server.url))
        times[f"{CLASS_SIZE} visitors at once"] = teach_a_class(server.url)
    for control, seconds in times.items():
        print(f"{control:24} median {median(seconds):5.2f} s   slowest {max(seconds):5.2f} s")


if __name__ == "__main__":
    main()
