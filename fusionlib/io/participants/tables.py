"""A participants table or a design matrix, from text, a workbook or a saved array."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from fusionlib.atlases.spelling import simplified
from fusionlib.errors import InputError, Question
from fusionlib.io.cells import Row, is_text, read_sheets
from fusionlib.io.files import SourceFile, errors_naming
from fusionlib.io.formats.record import Variables
from fusionlib.io.formats.registry import format_of
from fusionlib.io.formats.variables import choose_variable
from fusionlib.io.options import AmbiguousTable, LoadOptions
from fusionlib.io.tables import ID_COLUMN, table_from_rows
from fusionlib.wording import pluralise, short_list

LABEL_COLUMN = (
    r"(dx|diag|diagnosis|diagnostic|research|subject|patient|study)?(group|type|status|label|class)?s?|y"
)


def read_participants(file: SourceFile, options: LoadOptions) -> pd.DataFrame:
    """As `read_table`. From a workbook with several sheets, `attrs["sheet"]` names the one that was read."""
    file_format = format_of(file)
    with errors_naming(file):
        # FSL's design.mat is text.
        if file_format and file_format.read_variables and file.read(1) != b"/":
            return table_from_rows(_array_rows(file_format.read_variables(file)))
        sheets = read_sheets(file)
        name = _choose_sheet(sheets, file, options)
        table = table_from_rows(sheets[name])
    table.attrs["sheet"] = name if len(sheets) > 1 else ""
    return table


def named_as_labels(columns: Iterable[str]) -> list[str]:
    return [
        column for column in columns if simplified(column) and re.fullmatch(LABEL_COLUMN, simplified(column))
    ]


def _choose_sheet(sheets: dict[str, list[Row]], file: SourceFile, options: LoadOptions) -> str:
    """The only sheet that could hold the groups, or else the only one with IDs. Otherwise a question."""
    if len(sheets) == 1:
        return next(iter(sheets))
    choices = {name: pluralise(sum(any(cells) for _, cells in rows), "line") for name, rows in sheets.items()}
    if options.sheet is not None:
        if name := next((name for name in sheets if name.casefold() == options.sheet.casefold()), None):
            return name
        raise AmbiguousTable(f"{file.name} has no sheet named {options.sheet!r}.", "sheet", choices)
    # Only the cells are looked at, so that a sheet with a mistake in it does not lose to an older one.
    label = re.escape(simplified(options.label)) if options.label else LABEL_COLUMN
    groups = {name: _cells_under(rows, label) for name, rows in sheets.items()}
    group_names = {cell for cells in groups.values() for cell in cells if is_text(cell)}
    likely = [
        name
        for name, rows in sheets.items()
        if groups[name] or len(group_names & {cell.casefold() for _, cells in rows for cell in cells}) > 1
    ]
    likely = (
        likely or [name for name, rows in sheets.items() if _cells_under(rows, ID_COLUMN)] or list(sheets)
    )
    if any(sheets[name] != sheets[likely[0]] for name in likely):
        prompt = f"Several sheets of {file.name} could describe the subjects. Which one?"
        raise AmbiguousTable(prompt, "sheet", {name: choices[name] for name in likely})
    return likely[0]


def _cells_under(rows: list[Row], header: str) -> set[str]:
    """The values below any cell near the top of a sheet whose simplified text matches."""
    return {
        below[column].casefold()
        for row, (_, cells) in enumerate(rows[:10])
        for column, cell in enumerate(cells)
        if simplified(cell) and re.fullmatch(header, simplified(cell))
        for _, below in rows[row + 1 :]
        if below[column]
    }


def _array_rows(variables: Variables) -> list[Row]:
    if len(variables) == 1 and np.ndim(vector := next(iter(variables.values()))) == 1:
        values = np.array(vector)[:, None]
    else:
        try:
            values = np.array(choose_variable(variables, "design" if "design" in variables else None))
        except Question as question:
            raise InputError(
                f"It holds {short_list(question.choices)}. Save the design matrix alone."
            ) from None
    if values.ndim != 2:
        raise InputError("A design matrix has two axes, with a row for each subject.")
    return [
        (n, [f"{v:g}" if isinstance(v, float) else str(v) for v in row])
        for n, row in enumerate(values.tolist(), 1)
    ]
