"""The selected files as arrays, read on every core."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fusionlib.cohort.limits import TooLarge, check_bytes, check_size
from fusionlib.errors import InputError, Question
from fusionlib.io.arrays import ARRAY_SUFFIXES, choose_variable, read_variables, vectors
from fusionlib.io.conn import is_conn, read_conn
from fusionlib.io.grids import Grid, read_grid
from fusionlib.io.naming import Entry
from fusionlib.io.options import LoadOptions
from fusionlib.io.orientation import subject_axis
from fusionlib.io.tables import ID_COLUMN, squeezed
from fusionlib.parallel import N_CORES, chunks, parallel_map

Progress = Callable[[int, int], None]  # files read, and files in all
REGION_NAMES = r"(roi|region|node|parcel)s?(name|label)s?|rois|regions"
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
        for entry, result in zip(batch, parallel_map(read, batch), strict=True):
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
    variables: dict[str, Any] = {}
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
        parts = array if isinstance(array, list) else [array]
        rows, columns = (_listed(variables, length, REGION_NAMES) for length in parts[0].shape)
        grids = [Grid(np.asarray(part, float), columns, rows) for part in parts]
    if entry.tool == "DPABI":
        holds = DPABI_HOLDS.get(entry.kind.partition("*")[0])
        grids = [replace(grid, regions_in="columns", holds=holds) for grid in grids]
    if len(grids) == 1:
        return [Scan(entry, grids[0])]
    facts = {} if is_conn(variables) else vectors(variables, len(grids))
    ids = _listed(facts, len(grids), ID_COLUMN) or [f"Subject {n + 1}" for n in range(len(grids))]
    scans = []
    for row, grid in enumerate(grids):
        own_facts = {name: values[row] for name, values in facts.items()}
        subject = replace(entry, folders=entry.person, subject=ids[row], position=row + 1, facts=own_facts)
        scans.append(Scan(subject, grid, len(grids)))
    return scans


def _listed(variables: dict[str, Any], length: int, pattern: str) -> tuple[str, ...] | None:
    """The first full list of this length whose variable has such a name."""
    named = {k: v for k, v in variables.items() if re.fullmatch(pattern, squeezed(k.rpartition(".")[2]))}
    return next((tuple(items) for items in vectors(named, length).values() if all(items)), None)
