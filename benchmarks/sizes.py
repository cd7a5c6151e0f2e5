"""Each interface at each size, on random cohorts that nothing was tuned to."""

import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import fusionlib as fl
from benchmarks.dashboard import redraw_times
from benchmarks.peers import seconds
from devtools.browser import Tab, chromium, dashboard
from fusionlib.cohort.cohort import Cohort
from fusionlib.settings import Settings

SIZES = ((40, 90), (180, 90), (871, 111), (2000, 116), (500, 400))


def write_cohort(folder: Path, n_subjects: int, n_regions: int) -> None:
    """Group folders of series with twelve shared sources, and a table of regions."""
    rng = np.random.default_rng(n_subjects)
    mixing = rng.normal(0.2, 0.4, (12, n_regions))
    for group in ("ill", "well"):
        (folder / "scans" / group).mkdir(parents=True)
    for subject in range(n_subjects):
        own = mixing + rng.normal(0, 0.2, mixing.shape)
        own[0, :6] += 0.2 * (subject % 2)
        series = rng.normal(size=(150, 12)) @ own + rng.normal(size=(150, n_regions))
        np.save(folder / "scans" / ("ill" if subject % 2 else "well") / f"sub-{subject}.npy", series)
    rows = [
        f"r{number},{x:.0f},{y:.0f},{z:.0f}"
        for number, (x, y, z) in enumerate(rng.uniform(-45, 45, (n_regions, 3)))
    ]
    (folder / "regions.csv").write_text("\n".join(["name,x,y,z", *rows]))


def command(*words: object) -> float:
    line = [sys.executable, "-m", "fusionlib", *map(str, words)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))


def measure() -> Iterator[tuple[str, dict[str, float]]]:
    """For each size, the figure of each piece of work."""
    for n_subjects, n_regions in SIZES:
        with tempfile.TemporaryDirectory() as name:
            write_cohort(Path(name), n_subjects, n_regions)
            yield f"{n_subjects} x {n_regions}", _measure_size(Path(name))


def _measure_size(folder: Path) -> dict[str, float]:
    def load() -> Cohort:
        return fl.load_cohort(
            folder / "scans", positive="ill", atlas=folder / "regions.csv", tr=2, regions_in="columns"
        )

    data = [
        folder / "scans",
        "--positive=ill",
        f"--atlas={folder / 'regions.csv'}",
        "--tr=2",
        "--regions-in=columns",
    ]
    cohort = load()
    figures = {"Python: `load_cohort` (s)": seconds(load), "Command: `check` (s)": command("check", *data)}
    for preset, settings in fl.PRESETS.items():
        timed = _measure_python(replace(cohort), settings)
        timed["Command: `analyse --repeats 0`, with the report (s)"] = command(
            "analyse", *data, f"--preset={preset}", "--repeats=0", f"--out={folder / preset}"
        )
        timed |= _measure_dashboard(folder / preset)
        figures |= {f"{preset.capitalize()} · {work}": value for work, value in timed.items()}
    return figures


def _measure_python(cohort: Cohort, settings: Settings) -> dict[str, float]:
    tracemalloc.start()
    fl.fuse(replace(cohort), settings)
    copies = tracemalloc.get_traced_memory()[1] / (4 * cohort.correlations.size)
    tracemalloc.stop()
    first = seconds(lambda: fl.fuse(cohort, settings))
    runs = [partial(fl.fuse, cohort, replace(settings, tol=0, max_iter=count)) for count in (2, 12)]
    short, long = (seconds(run, 3) for run in runs)
    return {
        "Python: first `fuse` (s)": first,
        "Python: one iteration, for each subject (µs)": 1e5 * (long - short) / cohort.n_subjects,
        "Python: peak memory of `fuse` (float32 stacks)": copies,
        "Python: `train` (s)": seconds(lambda: fl.train(cohort, settings)),
        "Python: nested 10-fold (s)": seconds(
            lambda: fl.evaluate(cohort, methods=[settings.preset], repeats=1)
        ),
    }


def _measure_dashboard(results: Path) -> dict[str, float]:
    figures = {}
    with dashboard() as server, chromium() as browser:
        tab = Tab(browser, server.url).open("Export")
        tab.locator("input[type=file]").set_input_files(next(results.glob("*.study")))
        tab.locator(".st-key-cohort_card").get_by_text("ill").wait_for()
        for page in ("Fusion", "Biomarkers"):
            (figures[f"Dashboard: slider on {page} (s)"],) = redraw_times([tab.settle().visit(page)], moves=3)
    return figures
