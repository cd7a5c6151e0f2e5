"""The selected files as arrays, read on every core."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fusionlib.atlases.spelling import simplified
from fusionlib.cohort.limits import TooLarge, check_bytes, check_size
from fusionlib.errors import InputError, Question
from fusionlib.io.formats.registry import format_of, unpack_tool_layout
from fusionlib.io.formats.variables import choose_variable, vectors
from fusionlib.io.options import LoadOptions
from fusionlib.io.records import RegionArray, Run, ScanName, ToolName
from fusionlib.io.scans.orientation import subject_axis
from fusionlib.io.tables import ID_COLUMN
from fusionlib.parallel import N_CORES, chunks, parallel_map

Progress = Callable[[int, int], None]  # files read, and files in all
REGION_NAMES = r"(roi|region|node|parcel)s?(name|label)s?|rois|regions"


def read_runs(
    scan_names: Sequence[ScanName],
    options: LoadOptions,
    sizes: Collection[int],
    n_rows: Callable[[], Collection[int]],
    progress: Progress | None,
) -> tuple[list[Run], dict[str, str]]:
    """The runs, and the cause for each file that could not be read. See `subject_axis` for the hints."""
    n_people = len({scan_name.person for scan_name in scan_names})
    check_size(n_people)
    check_bytes(sum(scan_name.file.size for scan_name in scan_names))

    def read(scan_name: ScanName) -> list[Run] | InputError:
        try:
            return _read(scan_name, options, sizes, n_rows)
        except TooLarge:
            raise
        except InputError as error:
            return error

    runs: list[Run] = []
    failures: dict[str, InputError] = {}
    done = 0
    # One file goes first, so that a cohort past a limit is refused before the rest is read.
    for batch in [
        scan_names[:1],
        *(scan_names[1:][part] for part in chunks(len(scan_names) - 1, 32 * N_CORES)),
    ]:
        for scan_name, result in zip(batch, parallel_map(read, batch), strict=True):
            if isinstance(result, InputError):
                failures[scan_name.file.name] = result
                continue
            if not runs and not options.columns and not (scan_name.tool and scan_name.tool.several_atlases):
                check_size(max(n_people, len(result)), min(result[0].array.values.shape))
            runs += result
        done += len(batch)
        if progress:
            progress(done, len(scan_names))
    for error in failures.values():
        # A variable that only some files lack is their fault, and not a question.
        if isinstance(error, Question) and not (runs and error.option == "variable" and options.variable):
            raise error
    return runs, {name: getattr(error, "prompt", str(error)) for name, error in failures.items()}


def _read(
    scan: ScanName, options: LoadOptions, sizes: Collection[int], n_rows: Callable[[], Collection[int]]
) -> list[Run]:
    format, tool = format_of(scan.file), scan.tool or ToolName()
    assert format is not None
    facts: dict[str, list[str]] = {}
    if format.read:
        arrays = format.read(scan.file)
    else:
        assert format.read_variables is not None
        variables = format.read_variables(scan.file)
        if options.variable or not (arrays := unpack_tool_layout(variables) or []):
            own = tool.variable if tool.variable in variables else None
            data = choose_variable(variables, options.variable or own)
            if not isinstance(data, list) and data.ndim == 3:
                axis = options.subject_axis or subject_axis(data, sizes, n_rows())
                data = list(data if axis == "first" else np.moveaxis(data, 2, 0))
            parts = data if isinstance(data, list) else [data]
            rows, columns = (_listed(variables, length, REGION_NAMES) for length in parts[0].shape)
            arrays = [RegionArray(np.asarray(part, float), columns, rows) for part in parts]
            facts = vectors(variables, len(arrays))
    if tool.holds:
        arrays = [replace(array, regions_in=tool.regions_in, holds=tool.holds) for array in arrays]
    return [Run(scan, arrays[0])] if len(arrays) == 1 else _unstack(scan, arrays, facts)


def _unstack(scan: ScanName, arrays: list[RegionArray], facts: dict[str, list[str]]) -> list[Run]:
    """A run for each subject of a file that holds many. `facts` are the vectors saved with them."""
    ids = _listed(facts, len(arrays), ID_COLUMN) or [f"Subject {n + 1}" for n in range(len(arrays))]
    runs = []
    for row, array in enumerate(arrays):
        own_facts = {name: values[row] for name, values in facts.items()}
        name = replace(scan, folders=scan.person, subject=ids[row], position=row + 1, facts=own_facts)
        runs.append(Run(name, array, stacked=True))
    return runs


def _listed(variables: dict[str, Any], length: int, pattern: str) -> tuple[str, ...] | None:
    """The first full list of this length whose variable has such a name."""
    named = {k: v for k, v in variables.items() if re.fullmatch(pattern, simplified(k.rpartition(".")[2]))}
    return next((tuple(items) for items in vectors(named, length).values() if all(items)), None)
