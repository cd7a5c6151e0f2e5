"""How much can be loaded. Each check runs before the memory is allocated."""

from functools import cache

import psutil

from fusionlib.errors import InputError
from fusionlib.parallel import N_CORES

MAX_SUBJECTS = 10_000
MAX_REGIONS = 1_000
MAX_BYTES = 16 * 10**9


class TooLarge(InputError):
    """The selection is past a limit. This stops the whole load, unlike a bad file."""


def memory_needed(n_subjects: int, n_regions: int, n_volumes: int = 0) -> int:
    """The peak bytes of an analysis, with `n_volumes` a subject.

    The cohort holds float64 matrices and series. An evaluation adds about four float32 copies of the
    matrices, and four more for each core.
    """
    cohort = 8 * n_subjects * n_regions * (n_regions + n_volumes)
    return cohort + 4 * (1 + N_CORES) * 4 * n_subjects * n_regions**2


def check_size(n_subjects: int, n_regions: int = 0, n_volumes: int = 0) -> None:
    if n_subjects > MAX_SUBJECTS:
        raise TooLarge(f"The limit is {MAX_SUBJECTS:,} subjects; found {n_subjects:,}. Select fewer files.")
    if n_regions > MAX_REGIONS:
        raise TooLarge(
            f"The limit is {MAX_REGIONS:,} regions; found {n_regions:,}. "
            "Select the columns of one atlas, such as 1-116."
        )
    work = f"Analysing {n_subjects:,} subjects with {n_regions:,} regions"
    _check_memory(memory_needed(n_subjects, n_regions, n_volumes), work)


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge(
            f"The limit is {MAX_BYTES / 1e9:.0f} GB unpacked; the selection is {size / 1e9:,.1f} GB. "
            "Select fewer files."
        )
    _check_memory(size, "Reading the selection")


@cache
def installed_memory() -> int:
    return psutil.virtual_memory().total


def _check_memory(needed: int, work: str) -> None:
    if needed > (total := installed_memory()):
        raise TooLarge(
            f"{work} needs about {needed / 1e9:,.1f} GB of memory, and this computer has "
            f"{total / 1e9:,.1f} GB. Use fewer subjects or a smaller atlas."
        )
