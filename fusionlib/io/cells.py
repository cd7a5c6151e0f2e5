"""Delimited text and spreadsheets as rows of cells, and cells as numbers."""

import csv
import io
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from fusionlib.errors import InputError
from fusionlib.io.files import File

Row = tuple[int, list[str]]  # a line number and its cells
SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#num!", "#value!", "#ref!", "#name?", "#null!")
MISSING = {"", "n/a", "na", "n.a.", "nan", "<na>", "null", "-", "–", "—", ".", "?", *SPREADSHEET_ERRORS}
NUMBER = re.compile(r"[-+−]?((\d[\d.,'’ ]*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.I)
GROUP_HEADER = re.compile(r"(\w+[ _])?(group|dx|diagnosis)", re.I)
SPACED_DECIMAL_COMMAS = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)? +[-+]?\d+,\d+(e[-+]?\d+)? ", re.I)


def read_rows(file: File) -> list[Row]:
    """The lines that are not blank, split and trimmed."""
    content = file.read()
    rows = _sheet_rows(content) if file.suffix == ".xlsx" else split_rows(_decode(content))
    if not any(any(cells) for _, cells in rows):
        raise InputError("The file is empty. Export it again.")
    return rows


def split_rows(text: str, separator: str | None = None) -> list[Row]:
    lines = io.StringIO(text, newline=None).readlines()
    separator = separator or find_separator(lines)
    if separator == " ":
        rows = [(number, _split_on_spaces(line)) for number, line in enumerate(lines, 1)]
    else:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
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


def to_numbers(cells: Sequence[str]) -> tuple[NDArray[np.float64], list[int]]:
    """Numbers, with NaN for the rest, and the positions of the cells that hold text.

    The cells share one decimal mark, and the other mark may group thousands.
    """
    try:
        return np.array([cell if cell.casefold() not in MISSING else "nan" for cell in cells], float), []
    except ValueError:
        pass
    numeric = [cell for cell in cells if NUMBER.fullmatch(cell)]
    groups_thousands = re.compile(r"[-+−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?").fullmatch
    commas = [cell for cell in numeric if "," in cell]
    decimal_comma = bool(commas) and (
        not all(map(groups_thousands, commas)) or not any("." in cell for cell in numeric)
    )
    mark = re.escape("." if decimal_comma else ",")
    thousands = re.compile(rf"(?<=\d)(?<![-+−]0)(?<!^0)[{mark}'’ ](?=\d{{3}}(\D|$))")
    values, text = np.full(len(cells), np.nan), []
    for index, cell in enumerate(cells):
        if not is_missing(cell):
            try:
                values[index] = float(thousands.sub("", cell).replace(",", ".").replace("−", "-"))
            except ValueError:
                text.append(index)
    return values, text


def _decode(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # The first that fits, not the library's favourite, which can read valid UTF-8 as Windows text.
    encodings = ["utf_8", "utf_16", "cp1252"]
    fitting = from_bytes(content, cp_isolation=encodings, threshold=10)
    text = str(min(fitting, key=lambda match: encodings.index(match.encoding), default=""))
    if "\0" in text or (content.strip() and not text):
        raise InputError("It is not a text file. Save it as CSV (UTF-8).")
    return normalize("NFKC", text.rstrip("\x1a"))


def _split_on_spaces(line: str) -> list[str]:
    return shlex.split(line.replace("'", "’")) if '"' in line and line.count('"') % 2 == 0 else line.split()


def _sheet_rows(content: bytes) -> list[Row]:
    """The fullest sheet of those that mention groups, since a workbook may also hold notes or scores."""
    import pandas as pd

    try:
        sheets = pd.read_excel(io.BytesIO(content), sheet_name=None, header=None, dtype=str, na_filter=False)
    except Exception as error:  # openpyxl has no one error for a damaged workbook
        raise InputError(f"It is not a readable .xlsx workbook ({error}). Save it again.") from None

    def promise(sheet: pd.DataFrame) -> tuple[bool, int]:
        top = sheet.head(10).to_numpy().ravel()
        return any(GROUP_HEADER.fullmatch(str(cell).strip()) for cell in top), (sheet != "").sum().sum()

    sheet = max(sheets.values(), key=promise)
    return [
        (number, [normalize("NFKC", cell).strip() for cell in row])
        for number, row in enumerate(sheet.fillna("").to_numpy(), 1)
    ]
