"""How much can be loaded. Each check runs before the memory is allocated."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from fusionlib.errors import InputError
from fusionlib.parallel import N_CORES

MAX_SUBJECTS = 10_000
MAX_REGIONS = 1_000
MAX_BYTES = 16 * 10**9
# What the libraries and threads have reserved by the end of an analysis. Most load after the first check.
_OWN_ADDRESSES, _OWN_DATA = 2_800_000_000, 1_900_000_000


class TooLarge(InputError):
    """The selection is past a limit. This stops the whole load, unlike a bad file."""


def memory_needed(n_subjects: int, n_regions: int, n_volumes: int = 0) -> int:
    """The peak bytes of an analysis, with `n_volumes` a subject.

    The cohort holds float64 matrices and series. An evaluation adds about four float32 copies of the
    matrices, and four more for each core, which also works on float64 batches of 32 subjects.
    """
    cohort = 8 * n_subjects * n_regions * (n_regions + n_volumes)
    copies = 4 * (1 + N_CORES) * 4 * n_subjects * n_regions**2
    batches = N_CORES * 4 * 8 * min(n_subjects, 32) * n_regions**2
    return cohort + copies + batches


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
def memory_limit() -> int:
    """The least of the installed memory, a container's or a batch job's share, and what `ulimit` leaves."""
    limits = [psutil.virtual_memory().total, *_control_group_limits()]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in (
            (psutil.RLIMIT_AS, max(used.vms, _OWN_ADDRESSES)),
            (psutil.RLIMIT_DATA, max(used.data, _OWN_DATA)),
        ):
            if (soft := process.rlimit(kind)[0]) == psutil.RLIM_INFINITY:
                continue
            if soft <= taken:
                raise TooLarge(
                    f"ulimit allows {soft / 1e9:.1f} GB of memory, and fusionlib's libraries alone reserve about "
                    f"{taken / 1e9:.1f} GB. Raise that limit."
                )
            limits.append(soft - taken)
    return min(limits)


def _control_group_limits(root: Path = Path("/")) -> list[int]:
    """Linux's limits on this process's control group and those above it, in either version's layout."""
    limits = []
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text("utf-8").splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers in ("", "memory"):
                group = Path(name.lstrip("/"))
                file = "memory.limit_in_bytes" if controllers else "memory.max"
                for folder in (group, *group.parents):
                    with suppress(OSError, ValueError):  # absent, or "max"
                        limits.append(
                            int((root / "sys/fs/cgroup" / controllers / folder / file).read_bytes())
                        )
    return limits


def _check_memory(needed: int, work: str) -> None:
    if needed > (total := memory_limit()):
        raise TooLarge(
            f"{work} needs about {max(needed / 1e9, 0.1):,.1f} GB of memory, and this process may use "
            f"{total / 1e9:,.1f} GB. Use fewer subjects or a smaller atlas."
        )
