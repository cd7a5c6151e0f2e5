"""A workbook's sheets as rows of cells."""

import io
from datetime import date, datetime, time
from typing import Any
from unicodedata import normalize

from fusionlib.errors import InputError
from fusionlib.io.cells import Row, read_rows
from fusionlib.io.files import SourceFile

WORKBOOKS = (".xlsx", ".xlsm", ".xls")
UNREAD_TABLES = (".ods", ".sav", ".dta", ".numbers")


def read_sheets(file: SourceFile) -> dict[str, list[Row]]:
    """The rows of each sheet of a workbook that is not empty. A text file is one sheet, named ""."""
    if file.suffix in UNREAD_TABLES:
        raise InputError(f"{file.suffix} tables are not read. Save it as .xlsx or .csv.")
    if file.suffix not in WORKBOOKS:
        return {"": read_rows(file)}
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    content = io.BytesIO(file.read())
    try:
        workbook = CalamineWorkbook.from_filelike(content)
        sheets = {
            sheet.name: _rows(workbook.get_sheet_by_name(sheet.name, load_merged_cells=True))
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        }
    except Exception as error:  # the reader has no one error for a damaged workbook
        raise InputError(
            f"It is not a readable {file.suffix} workbook ({error}). Save it again, as .xlsx or .csv."
        ) from None
    if not (filled := {name: rows for name, rows in sheets.items() if any(any(cells) for _, cells in rows)}):
        raise InputError("The file is empty. Export it again.")
    return filled


def _rows(sheet: Any) -> list[Row]:
    rows = [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    # A cell that is merged down several rows, as a group's name often is, holds for each of them.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row) and any(row):
                row[column] = rows[top][column]
    return list(enumerate(rows, 1))


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    elif type(value) is date:
        value = datetime.combine(value, time())
    return normalize("NFKC", str(value)).strip()
