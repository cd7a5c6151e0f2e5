"""The selected files as arrays, read on every core."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from fusionlib.atlases.spelling import simplified
from fusionlib.cohort.limits import TooLarge, check_bytes, check_size
from fusionlib.errors import InputError, Question
from fusionlib.io.formats.registry import format_of, unpack_tool_layout
from fusionlib.io.formats.variables import as_rows, choose_variable, vectors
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
    n_people = len({scan.person for scan in scan_names})
    check_size(n_people)
    check_bytes(sum(scan.file.size for scan in scan_names))

    def read(scan: ScanName) -> list[Run] | InputError:
        try:
            return _read(scan, options, sizes, n_rows)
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
        for scan, result in zip(batch, parallel_map(read, batch), strict=True):
            if isinstance(result, InputError):
                failures[scan.file.name] = result
                continue
            if not runs and not options.columns and not (scan.tool and scan.tool.several_atlases):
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
    file_format, tool = format_of(scan.file), scan.tool or ToolName()
    assert file_format is not None
    if file_format.read:
        return _as_runs(scan, [{"": array} for array in file_format.read(scan.file)], {})
    assert file_format.read_variables is not None
    variables = file_format.read_variables(scan.file)
    if not options.variable and (arrays := unpack_tool_layout(variables)):
        return _as_runs(scan, [{"": array} for array in arrays], {})

    data = choose_variable(
        variables, options.variable or (tool.variable if tool.variable in variables else None)
    )
    if isinstance(data, list):
        subjects = _split_cells(data, options.subject_axis)
    elif data.ndim == 3:
        answered = options.subject_axis in ("first", "last")
        axis = options.subject_axis if answered else subject_axis(data, sizes, n_rows())
        subjects = [{"": values} for values in (data if axis == "first" else np.moveaxis(data, 2, 0))]
    else:
        subjects = [{"": data}]
    shape = next(values.shape for sessions in subjects for values in sessions.values())
    rows, columns = (_listed(variables, length, REGION_NAMES) for length in shape)
    named = [
        {
            session: RegionArray(np.asarray(values, float), columns, rows)
            for session, values in sessions.items()
        }
        for sessions in subjects
    ]
    return _as_runs(scan, named, vectors(variables, len(subjects)))


def _split_cells(cells: list[Any], axis: str | None) -> list[dict[str, Any]]:
    """For each subject of a cell array, the array of each session. A lone session has no name."""
    rows = as_rows(cells)
    width = max(map(len, rows))
    if width == 1:
        return [{"": row[0]} for row in rows]
    if axis is None:
        raise Question(
            f"The data is a {len(rows)} x {width} cell array. Are its columns or its rows sessions of the same "
            "people? A person's sessions make one network, unless you choose a session.",
            "subject_axis",
            {
                "first": f"{len(rows)} subjects with {width} sessions",
                "last": f"{width} subjects with {len(rows)} sessions",
                "both": "every cell is a different person",
            },
        )
    columns = list(zip_longest(*rows, fillvalue=()))
    if axis == "both":
        return [{"": cell} for column in columns for cell in column if np.size(cell)]
    return [
        {str(session): cell for session, cell in enumerate(subject, 1) if np.size(cell)}
        for subject in (rows if axis == "first" else columns)
    ]


def _as_runs(
    scan: ScanName, subjects: list[dict[str, RegionArray]], facts: dict[str, list[str]]
) -> list[Run]:
    """A run for each session of each subject in a file. `facts` are the vectors saved with them."""
    stacked = len(subjects) > 1
    ids = _listed(facts, len(subjects), ID_COLUMN) or [f"Subject {n + 1}" for n in range(len(subjects))]
    runs = []
    for row, sessions in enumerate(subjects):
        name = scan
        if stacked:
            own_facts = {key: values[row] for key, values in facts.items()}
            name = replace(scan, folders=scan.person, subject=ids[row], position=row + 1, facts=own_facts)
        for session, array in sessions.items():
            if scan.tool and scan.tool.holds:
                array = replace(array, regions_in=scan.tool.regions_in, holds=scan.tool.holds)
            entities = {**name.entities, "ses": session} if session else name.entities
            runs.append(Run(replace(name, entities=entities), array, stacked))
    return runs


def _listed(variables: dict[str, Any], length: int, pattern: str) -> tuple[str, ...] | None:
    """The first full list of this length whose variable has such a name."""
    named = {k: v for k, v in variables.items() if re.fullmatch(pattern, simplified(k.rpartition(".")[2]))}
    return next((tuple(items) for items in vectors(named, length).values() if all(items)), None)
