"""The Learn page's controls, and a class that goes through its steps."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from devtools.visitors import visitor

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
    "10": {"sample": 1},
}
CLASS_SIZE = 40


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
