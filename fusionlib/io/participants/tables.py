"""A participants table or a design matrix, from text, a workbook or a saved array."""

import numpy as np
import pandas as pd

from fusionlib.errors import InputError, Question
from fusionlib.io.cells import Row
from fusionlib.io.files import SourceFile, errors_naming
from fusionlib.io.formats.record import Variables
from fusionlib.io.formats.registry import format_of
from fusionlib.io.formats.variables import choose_variable
from fusionlib.io.tables import read_table, table_from_rows
from fusionlib.wording import short_list


def read_participants(file: SourceFile) -> pd.DataFrame:
    """See `read_table`."""
    format = format_of(file)
    with errors_naming(file):
        # FSL's design.mat is text.
        if format and format.read_variables and file.read(1) != b"/":
            return table_from_rows(_array_rows(format.read_variables(file)))
    return read_table(file)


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
