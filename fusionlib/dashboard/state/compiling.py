"""The first ever start compiles the solver and the SVM; later starts load them from disk."""

import threading
import time
from pathlib import Path
from typing import Any

from fusionlib.datasets.simulation import demo_cohort, simulate_cohort
from fusionlib.diagnosis.model import train
from fusionlib.fusion.solver import fuse

# Long enough for the first page to be drawn: compiling would slow it.
_FIRST_PAGE_SECONDS = 4


def announce(work: str, *kernels: Any) -> str:
    """A spinner's words for work that needs these numba kernels."""
    if all(map(_compiled, kernels)):
        return f"{work}…"
    return "First start: compiling for this computer. This happens once, and can take a minute…"


def warm_up() -> None:
    """Get the demo, the solver and then the SVM ready in the background, before a page asks for them."""

    def work() -> None:
        fuse(demo_cohort("ftd"))
        time.sleep(_FIRST_PAGE_SECONDS)
        train(simulate_cohort(small=True))

    threading.Thread(target=work, name="fusionlib-warm-up", daemon=True).start()


def _compiled(kernel: Any) -> bool:
    if kernel.signatures:
        return True
    source = Path(kernel.py_func.__code__.co_filename)
    indices = Path(kernel.stats.cache_path).glob(f"{source.stem}.{kernel.__name__}-*.nbi")
    return any(index.stat().st_mtime >= source.stat().st_mtime for index in indices)
