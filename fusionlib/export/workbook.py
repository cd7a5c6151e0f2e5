"""The tables as one Excel workbook, in which numbers stay numbers and text stays text."""

import io
import math
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from fusionlib.biomarkers.levels import ALPHA

# A spreadsheet is written cell by cell: all the edges of 400 regions would take a minute.
MOST_ROWS = 1000


def workbook_bytes(tables: Mapping[str, tuple[str, pd.DataFrame]], preface: Iterable[str] = ()) -> bytes:
    """A sheet for each name, with its description and table, after one that lists them and gives the `preface`.

    A long table keeps its first rows, and any other with q < 0.05. The list says so.
    """
    from openpyxl import Workbook

    workbook = Workbook(write_only=True)
    contents, sheets = [], {}
    for name, (description, table) in tables.items():
        sheets[name] = _first_rows(table)
        if len(sheets[name]) < len(table):
            others = f", and any other with q < {ALPHA:g}" if "q" in table else ""
            description += f" Here are the first {MOST_ROWS:,}{others}; {name}.csv has all {len(table):,}."
        contents.append((name, description))
    contents += [("", sentence) for sentence in preface]
    for name, table in {"contents": pd.DataFrame(contents, columns=["sheet", "holds"]), **sheets}.items():
        _add_sheet(workbook, name, table)
    stream = io.BytesIO()
    workbook.save(stream)
    return stream.getvalue()


def _first_rows(table: pd.DataFrame) -> pd.DataFrame:
    table = table.reset_index(drop=True)
    keep = table.index < MOST_ROWS
    return table[keep | (table["q"] < ALPHA) if "q" in table else keep]


def _add_sheet(workbook: Any, name: str, table: pd.DataFrame) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    sheet = workbook.create_sheet(name[:31])  # Excel's limit
    sheet.freeze_panes = "A2"
    for number, (title, column) in enumerate(table.items(), 1):
        longest = max((len(value) for value in column if isinstance(value, str)), default=10)
        sheet.column_dimensions[get_column_letter(number)].width = min(max(longest, len(str(title))) + 2, 120)

    def text(value: str) -> Any:
        # openpyxl would take "=1+1" for a formula, and "#N/A" for an error.
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("?", value))
        cell.data_type = "s"
        return cell

    def written(value: Any) -> Any:
        if isinstance(value, str):
            return text(value) if value else None
        if isinstance(value, float) and math.isinf(value):
            return text(str(value))
        return None if pd.isna(value) else value

    header = [text(str(title)) for title in table]
    for cell in header:
        cell.font = Font(bold=True)
    sheet.append(header)
    for row in table.itertuples(index=False):
        sheet.append([written(value) for value in row])
