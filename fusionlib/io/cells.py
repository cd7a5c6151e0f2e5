"""Delimited text and spreadsheets as rows of cells, and cells as numbers."""

import csv
import io
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fusionlib.array_types import FloatArray
from fusionlib.errors import InputError
from fusionlib.io.files import SourceFile

Row = tuple[int, list[str]]  # a line number and its cells
SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#num!", "#value!", "#ref!", "#name?", "#null!")
MISSING = {"", "n/a", "na", "n.a.", "nan", "<na>", "null", "-", "–", "—", ".", "?", *SPREADSHEET_ERRORS}
NUMBER = re.compile(r"[-+−]?((\d[\d.,'’ ]*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.I)
PLAIN_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.I | re.ASCII)
GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
SPACED_DECIMAL_COMMAS = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)? +[-+]?\d+,\d+(e[-+]?\d+)? ", re.I)


def read_rows(file: SourceFile) -> list[Row]:
    """The lines of a text file that are not blank, split and trimmed."""
    rows = _split_rows(_decode(file.read()))
    if not any(any(cells) for _, cells in rows):
        raise InputError("The file is empty. Export it again.")
    return rows


def _split_rows(text: str) -> list[Row]:
    lines = io.StringIO(text, newline=None).readlines()
    separator = find_separator(lines)
    if separator == " ":
        rows = [(number, _split_on_spaces(line)) for number, line in enumerate(lines, 1)]
    else:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, list(map(str.strip, cells))) for cells in reader]
        except csv.Error as error:
            raise InputError(f"Line {reader.line_num} cannot be split into cells ({error}).") from None
    return [(number, cells) for number, cells in rows if len(cells) > 1 or any(cells)]


def find_separator(lines: Sequence[str]) -> str:
    """The separator that most lines hold. A comma comes last, as it may be a decimal mark."""
    filled = [line for line in lines if line.strip() and not line.startswith("#")]
    sample = [re.sub(r'"[^"]*"', "", line) for line in filled[:: len(filled) // 30 + 1]]
    for separator in "\t;|,":
        if 2 * sum(separator in line for line in sample) > len(sample):
            return " " if separator == "," and SPACED_DECIMAL_COMMAS.search(sample[-1]) else separator
    return " "


def usual_width(rows: Sequence[Row]) -> int:
    counts = Counter(len(cells) for _, cells in rows)
    return max(counts, key=lambda width: (counts[width] * width, width))


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("#") and not is_missing(cells[0])


def is_text(cell: str) -> bool:
    return not is_missing(cell) and not NUMBER.fullmatch(cell)


def parse_numbers(cells: Sequence[str]) -> FloatArray:
    """Numbers, with NaN for a missing value. Any other text is a ValueError."""
    strings = pc.ascii_lower(pa.array(_with_decimal_points(cells), pa.string()))
    strings = pc.if_else(pc.is_in(strings, pa.array(MISSING)), "nan", pc.ascii_ltrim(strings, "+"))
    return np.array(strings.cast(pa.float64()))


def to_numbers(cells: Sequence[str]) -> tuple[FloatArray, list[int]]:
    """Numbers, with NaN for the rest, and the positions of the cells that hold text."""
    spelled = _with_decimal_points([cell if NUMBER.fullmatch(cell) else "" for cell in cells])
    numbers = [cell if PLAIN_NUMBER.fullmatch(cell) else "" for cell in spelled]
    text = [index for index, cell in enumerate(cells) if not numbers[index] and not is_missing(cell)]
    return parse_numbers(numbers), text


def ambiguous_number(cells: Sequence[str]) -> str | None:
    """A cell such as "1,234", if no other cell shows whether its comma is a decimal mark."""
    marked = [cell for cell in cells if NUMBER.fullmatch(cell) and ("," in cell or "." in cell)]
    undecided = all(re.fullmatch(r"[-+−]?[1-9]\d{0,2},\d{3}", cell) for cell in marked)
    return marked[0] if marked and undecided else None


def _with_decimal_points(cells: Sequence[str]) -> Sequence[str]:
    """Numbers as programs write them. The cells share one decimal mark, and the other may group thousands."""
    everything = "".join(cells)
    if not any(mark in everything for mark in ",'’ −"):
        return cells
    with_commas = [cell for cell in cells if "," in cell]
    has_points = any("." in cell and not is_missing(cell) for cell in cells)
    has_millions = any(cell.count(",") > 1 for cell in with_commas)
    groups_thousands = all(map(GROUPED.fullmatch, with_commas)) and (has_points or has_millions)
    decimal_comma = bool(with_commas) and not groups_thousands
    mark = re.escape("." if decimal_comma else ",")
    thousands = re.compile(rf"(?<=\d)(?<![-+−]0)(?<!^0)[{mark}'’ ](?=\d{{3}}(\D|$))")
    return [thousands.sub("", cell).replace(",", ".").replace("−", "-") for cell in cells]


def _decode(content: bytes) -> str:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup if content else ""
    if text is None or "\0" in text:
        raise InputError("It is not a text file. Save it as CSV (UTF-8).")
    return normalize("NFKC", text.rstrip("\x1a"))


def _split_on_spaces(line: str) -> list[str]:
    return shlex.split(line.replace("'", "’")) if '"' in line and line.count('"') % 2 == 0 else line.split()


def read_sheets(file: SourceFile) -> dict[str, list[Row]]:
    """The rows of each sheet of a workbook that is not empty. A text file is one sheet, named ""."""
    if file.suffix in (".xls", ".ods", ".sav"):
        raise InputError("This format is not read. Save the table as .xlsx or .csv.")
    if file.suffix != ".xlsx":
        return {"": read_rows(file)}
    import pandas as pd

    content = io.BytesIO(file.read())
    try:
        sheets = pd.read_excel(content, sheet_name=None, header=None, dtype=str, na_filter=False)
    except Exception as error:  # openpyxl has no one error for a damaged workbook
        raise InputError(f"It is not a readable .xlsx workbook ({error}). Save it again.") from None
    rows = {
        name: [
            (number, [normalize("NFKC", cell).strip() for cell in row])
            for number, row in enumerate(sheet.fillna("").to_numpy(), 1)
        ]
        for name, sheet in sheets.items()
    }
    if not (filled := {name: own for name, own in rows.items() if any(any(cells) for _, cells in own)}):
        raise InputError("The file is empty. Export it again.")
    return filled
