"""The public cohorts, and Markdown tables."""

import platform
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import fusionlib as fl
from fusionlib.cohort.cohort import Cohort
from fusionlib.parallel import N_CORES

COHORTS: dict[str, tuple[str, dict[str, Any]]] = {
    "COBRE": ("cobre_aal.zip", {"positive": "SCZ", "atlas": "aal116", "tr": 2.0}),
    "ADHD": ("cni_adhd_aal.zip", {"label": "DX", "positive": "ADHD", "atlas": "aal116", "tr": 2.5}),
    "ABIDE": ("abide_ho.zip", {"label": "DX_GROUP", "positive": "1", "tr": 2.0}),
}
MACHINE = f"{N_CORES} {platform.machine()} cores, Python {platform.python_version()}"


def load(folder: Path, name: str, **changes: Any) -> Cohort:
    file, options = COHORTS[name]
    return fl.load_cohort(folder / file, **options | changes)


def markdown(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    header = list(header)
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, ["---"] * len(header), *rows])
