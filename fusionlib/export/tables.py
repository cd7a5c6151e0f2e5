"""A table as a CSV file that is safe to open in a spreadsheet."""

import re
from typing import Any

import pandas as pd

# A spreadsheet would run such a cell as a formula. A signed number is harmless.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)\s*[=+\-@]")


def csv_bytes(table: pd.DataFrame) -> bytes:
    """UTF-8 that a spreadsheet opens as text and numbers. Row labels are kept if they are names."""
    if table.index.name or not pd.api.types.is_integer_dtype(table.index):
        table = table.reset_index()
    safe = table.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(_inert))
    text = safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n")
    # Excel needs the byte-order mark to read accents, and some programs trip over it.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
