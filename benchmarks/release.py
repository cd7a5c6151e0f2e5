"""This checkout beside release 0.1.0, which is taken from the git history."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import COHORTS
from benchmarks.peers import python
from benchmarks.sizes import cohort_flags, write_cohort

RELEASE = "7156ec4"
ROOT = Path(__file__).resolve().parents[1]
PERMUTATION_TEST = """
import sys, time, warnings
import fusionlib as fl

warnings.simplefilter("ignore")
cobre, settings = fl.load_cohort(sys.argv[1], positive="SCZ", atlas="aal116", tr=2.0), fl.PRESETS["extended"]
fl.evaluate(cobre.take(range(0, 145, 5)), methods=["extended"], repeats=1, folds=2)  # compiling is not timed
start = time.perf_counter()
fl.permutation_test(cobre, settings, permutations=99)
open(sys.argv[2], "w").write(str(time.perf_counter() - start))
"""


def measure(folder: Path) -> Iterator[tuple[str, float, float]]:
    """The work, and its figure here and in the release."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        archive = subprocess.run(
            ["git", "archive", RELEASE], cwd=ROOT, check=True, capture_output=True
        ).stdout
        (release := scratch / "release").mkdir()
        subprocess.run(["tar", "-x"], input=archive, cwd=release, check=True)

        def shuffling_seconds(code: Path) -> float:
            python(
                "-c", PERMUTATION_TEST, folder.resolve() / COHORTS["COBRE"][0], scratch / "time", folder=code
            )
            return float((scratch / "time").read_text())

        def written_megabytes(code: Path) -> float:
            out = scratch / f"from {code.name}"
            python(
                "-m",
                "fusionlib",
                "analyse",
                *cohort_flags(scratch),
                "--repeats=0",
                f"--out={out}",
                folder=code,
            )
            return sum(file.stat().st_size for file in out.rglob("*")) / 1e6

        yield (
            "Extended's permutation test, 99 shuffles of COBRE (s)",
            shuffling_seconds(ROOT),
            shuffling_seconds(release),
        )
        write_cohort(scratch, 3000, 116)
        yield "Written by `analyse` at 3,000 x 116 (MB)", written_megabytes(ROOT), written_megabytes(release)
