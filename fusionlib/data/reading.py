"""The selected files as arrays, read on every core."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fusionlib.data.arrays import ARRAY_SUFFIXES, choose_variable, read_variables
from fusionlib.data.conn import is_conn, read_conn
from fusionlib.data.grids import Grid, read_grid
from fusionlib.data.limits import TooLarge, check_bytes, check_size
from fusionlib.data.naming import Entry
from fusionlib.data.options import LoadOptions, Question
from fusionlib.data.orientation import subject_axis
from fusionlib.errors import InputError
from fusionlib.parallel import N_CORES, chunks, spread

Progress = Callable[[int, int], None]  # files read, and files in all
DPABI_HOLDS = {"ROISignals_": "series", "ROICorrelation_": "r", "ROICorrelation_FisherZ_": "z"}


@dataclass(frozen=True)
class Scan:
    """One run of one person. `stack` is the size of the stacked array that it came from, or 0."""

    entry: Entry
    grid: Grid
    stack: int = 0

    @property
    def origin(self) -> str:
        return self.entry.file.name + (f", subject {self.entry.position}" if self.stack else "")


def read_entries(
    entries: Sequence[Entry],
    options: LoadOptions,
    sizes: Collection[int],
    n_rows: Callable[[], Collection[int]],
    progress: Progress | None,
) -> tuple[list[Scan], dict[str, str]]:
    """The scans, and the cause for each file that could not be read. See `subject_axis` for the hints."""
    n_people = len({entry.person for entry in entries})
    check_size(n_people)
    check_bytes(sum(entry.file.size for entry in entries))

    def read(entry: Entry) -> list[Scan] | InputError:
        try:
            return _read(entry, options, sizes, n_rows)
        except TooLarge:
            raise
        except InputError as error:
            return error

    scans: list[Scan] = []
    failures: dict[str, InputError] = {}
    done = 0
    # One file goes first, so that a cohort past a limit is refused before the rest is read.
    for batch in [entries[:1], *(entries[1:][part] for part in chunks(len(entries) - 1, 32 * N_CORES))]:
        for entry, result in zip(batch, spread(read, batch), strict=True):
            if isinstance(result, InputError):
                failures[entry.file.name] = result
                continue
            if not scans and not options.columns and not entry.tool:
                check_size(max(n_people, len(result)), min(result[0].grid.values.shape))
            scans += result
        done += len(batch)
        if progress:
            progress(done, len(entries))
    for error in failures.values():
        # A variable that only some files lack is their fault, and not a question.
        if isinstance(error, Question) and not (scans and error.option == "variable" and options.variable):
            raise error
    return scans, {name: getattr(error, "prompt", str(error)) for name, error in failures.items()}


def _read(
    entry: Entry, options: LoadOptions, sizes: Collection[int], n_rows: Callable[[], Collection[int]]
) -> list[Scan]:
    if entry.file.suffix not in ARRAY_SUFFIXES:
        grids = [read_grid(entry.file)]
    elif is_conn(variables := read_variables(entry.file)) and not options.variable:
        grids = read_conn(variables)
    else:
        own = next((name for name in variables if entry.tool and name.startswith("ROI")), None)
        array = choose_variable(variables, options.variable or own)
        if not isinstance(array, list) and array.ndim == 3:
            axis = options.subject_axis or subject_axis(array, sizes, n_rows())
            array = list(array if axis == "first" else np.moveaxis(array, 2, 0))
        grids = [Grid(np.asarray(part, float)) for part in (array if isinstance(array, list) else [array])]
    if entry.tool == "DPABI":
        holds = DPABI_HOLDS.get(entry.kind.partition("*")[0])
        grids = [replace(grid, regions_in="columns", holds=holds) for grid in grids]
    if len(grids) == 1:
        return [Scan(entry, grids[0])]
    return [
        Scan(replace(entry, folders=entry.person, subject=f"Subject {n}", position=n), grid, len(grids))
        for n, grid in enumerate(grids, 1)
    ]
