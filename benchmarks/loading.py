"""Time `load_cohort` on ABIDE against `numpy.loadtxt` over the same files, zipped and unzipped.

python -m benchmarks.loading ../shared/cohorts/abide_ho.zip
"""

import argparse
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from fusionlib.io.loading import load_cohort


def measure(path: str | Path, repeats: int = 3) -> dict[str, dict[str, float]]:
    """Best seconds and their ratio. `loadtxt` only parses; `load_cohort` also joins and correlates."""
    with zipfile.ZipFile(path) as archive, tempfile.TemporaryDirectory() as folder:
        archive.extractall(folder)
        names = [name for name in archive.namelist() if name.endswith(".1D")]
        return {
            "zip": _race(path, lambda: [np.loadtxt(archive.open(name)) for name in names], repeats),
            "folder": _race(folder, lambda: [np.loadtxt(Path(folder, name)) for name in names], repeats),
        }


def _race(data: str | Path, loadtxt: Callable[[], object], repeats: int) -> dict[str, float]:
    rivals = {"load_cohort": lambda: load_cohort(data, label="DX_GROUP", positive="1"), "loadtxt": loadtxt}
    wall, cpu = dict.fromkeys(rivals, np.inf), dict.fromkeys(rivals, np.inf)
    for _ in range(repeats):
        for name, work in rivals.items():
            start, start_cpu = time.perf_counter(), time.process_time()
            work()
            wall[name] = min(wall[name], time.perf_counter() - start)
            cpu[name] = min(cpu[name], time.process_time() - start_cpu)
    return wall | {"ratio": wall["loadtxt"] / wall["load_cohort"], "cpu": cpu["load_cohort"] / cpu["loadtxt"]}


def main() -> None:
    parser = argparse.ArgumentParser(description="Time load_cohort against numpy.loadtxt.")
    parser.add_argument("path", type=Path, help="abide_ho.zip")
    for form, times in measure(parser.parse_args().path).items():
        print(
            f"{form:<7} load_cohort {times['load_cohort']:.2f} s, loadtxt {times['loadtxt']:.2f} s: "
            f"{times['ratio']:.1f} times as fast, with {times['cpu']:.2f} of its CPU time"
        )


if __name__ == "__main__":
    main()
