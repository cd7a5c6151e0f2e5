"""Delimited text as rows of cells, and cells as numbers."""

import csv
import re
import shlex
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fusionlib.array_types import FloatArray, Indices, Mask
from fusionlib.errors import InputError
from fusionlib.io.files import SourceFile

Row = tuple[int, list[str]]  # a line number and its cells
SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#num!", "#value!", "#ref!", "#name?", "#null!")
MISSING = {"", "n/a", "na", "n.a.", "nan", "<na>", "null", "-", "–", "—", ".", "?", *SPREADSHEET_ERRORS}
_MISSING_CELLS = pa.array(MISSING, pa.large_string())
BLANK = string.whitespace.encode()
QUOTED_SEPARATOR = "\0"  # stands in for a separator within quotes; text never holds it
NUMBER_MARKS = ",'’ −"  # what people write in a number, and programs do not
NUMBER = re.compile(r"[-+−]?((\d[\d.,'’ ]*|[.,]\d+)(e[-+]?\d+)?|inf(inity)?)", re.I)
QUOTED = re.compile(r'"[^"]*"')
PLAIN_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.I | re.ASCII)
GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
SPACED_DECIMAL_COMMAS = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)? +[-+]?\d+,\d+(e[-+]?\d+)? ", re.I)


class Cells:
    """The trimmed cells of a text's lines that are not blank.

    They stay in one Arrow array, as making a Python string of each would take longer than parsing it.

    Attributes
    ----------
    lines : each row's line number.
    widths : its number of cells.
    extents : its number of cells up to the last one that is filled.
    """

    def __init__(self, lines: Sequence[int], widths: Indices, cells: pa.Array) -> None:
        self.lines, self.widths, self._cells = lines, widths, cells
        self._starts = np.cumsum(widths) - widths
        self._columns: dict[int, NDArray[np.object_]] = {}
        lengths = pc.binary_length(cells).to_numpy()
        self.extents = np.array(widths)
        for row in np.flatnonzero(lengths[self._starts + widths - 1] == 0):
            own = lengths[self._starts[row] : self._starts[row] + widths[row]]
            self.extents[row] = np.flatnonzero(own).max(initial=-1) + 1

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, row: int) -> list[str]:
        return self._cells.slice(self._starts[row], self.widths[row]).to_pylist()

    def column(self, rows: Indices, column: int) -> list[str]:
        if column not in self._columns:
            self._columns[column] = np.array(self.block(np.arange(len(self)), [column]).to_pylist(), object)
        return self._columns[column][rows].tolist()

    def block(self, rows: Indices, columns: Sequence[int]) -> pa.Array:
        """These cells, row after row, with "" past the end of a row."""
        wanted = np.asarray(columns)
        if self._are_all_cells(rows, wanted):
            return self._cells.slice(self._starts[rows[0]], len(rows) * len(wanted))
        positions, is_absent = self._starts[rows, None] + wanted, wanted >= self.widths[rows, None]
        if is_absent.any():
            return self._cells.take(pa.array(positions.ravel(), mask=is_absent.ravel())).fill_null("")
        return self._cells.take(positions.ravel())

    def _are_all_cells(self, rows: Indices, columns: Indices) -> bool:
        """Whether these are whole, successive rows, which lie in one piece."""
        is_whole = len(rows) > 0 and (self.widths[rows] == len(columns)).all()
        return bool(is_whole and (np.diff(rows) == 1).all() and (columns == np.arange(len(columns))).all())

    def numbers(self, rows: Indices, columns: Sequence[int]) -> FloatArray:
        cells = self.block(rows, columns)
        try:
            return parse_numbers(cells).reshape(len(rows), -1)
        except ValueError:
            position = to_numbers(cells.to_pylist())[1][0]
            row, column = divmod(position, len(columns))
            raise InputError(
                f"Line {self.lines[rows[row]]}, column {columns[column] + 1} holds the text "
                f"{cells[position].as_py()[:40]!r} where a number belongs. "
                "Correct it, or write NaN for a missing value."
            ) from None

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> "Cells":
        cells = pa.array([cell for _, own in rows for cell in own], pa.large_string())
        return cls([line for line, _ in rows], np.array([len(own) for _, own in rows]), cells)


def read_cells(file: SourceFile) -> Cells:
    text = decode(file.read())
    lines = text.encode().splitlines()  # a string would also be split at characters that a cell may hold
    separator = find_separator(lines)
    numbered = _without_quotes(lines, separator) if '"' in text else enumerate(lines, 1)
    blank = BLANK if separator == " " else BLANK.replace(separator.encode(), b"")
    records = {number: line for number, line in numbered if line.strip(blank)}
    if not records:
        raise InputError("The file is empty. Export it again.")
    strings = pa.array(list(records.values()), pa.large_binary()).view(pa.large_string())
    if separator == " ":
        rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(strings))
    else:
        rows = pc.split_pattern(strings, separator)
    flat = rows.flatten()
    if '"' in text:
        flat = pc.replace_substring(flat, QUOTED_SEPARATOR, separator)
    if any(mark in text for mark in '" \t'.replace(separator, "")):
        flat = pc.ascii_trim_whitespace(flat)
    cells = Cells(list(records), rows.value_lengths().to_numpy(), flat)
    if not cells.extents.any():
        raise InputError("The file is empty. Export it again.")
    return cells


def read_rows(file: SourceFile) -> list[Row]:
    """The lines of a text file that are not blank, split and trimmed."""
    cells = read_cells(file)
    return [(line, cells.row(row)) for row, line in enumerate(cells.lines)]


def _without_quotes(lines: Sequence[bytes], separator: str) -> Iterator[tuple[int, bytes]]:
    """The numbered lines, in a form that can be split at every separator."""
    numbered = enumerate(map(bytes.decode, lines), 1)
    for number, line in numbered:
        if separator == " " and '"' in line and line.count('"') % 2 == 0:
            words = shlex.split(line.replace("'", "’"))
            line = " ".join(QUOTED_SEPARATOR.join(word.split()) or QUOTED_SEPARATOR for word in words)
        elif separator != " " and '"' in line:
            # The reader takes further lines while a quoted cell is open.
            source = (f"{text}\n" for _, text in chain([(number, line)], numbered))
            try:
                cells = next(csv.reader(source, delimiter=separator, skipinitialspace=True))
            except csv.Error as error:
                raise InputError(f"Line {number} cannot be split into cells ({error}).") from None
            line = separator.join(cell.replace(separator, QUOTED_SEPARATOR) for cell in cells)
        yield number, line.encode()


def find_separator(lines: Sequence[bytes]) -> str:
    """The separator that most lines hold. A comma comes last, as it may be a decimal mark."""
    filled = [line for line in lines if line and not line.isspace() and not line.startswith(b"#")]
    sample = [QUOTED.sub("", line.decode()) for line in filled[:: len(filled) // 30 + 1]]
    for separator in "\t;|,":
        if 2 * sum(separator in line for line in sample) > len(sample):
            has_spaces = separator == "," and " " in sample[-1]
            return " " if has_spaces and SPACED_DECIMAL_COMMAS.search(sample[-1]) else separator
    return " "


def usual_width(widths: Indices) -> int:
    counts = Counter(widths.tolist())
    return max(counts, key=lambda width: (counts[width] * width, width))


def is_missing(cell: str) -> bool:
    return cell.casefold() in MISSING


def is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("#") and not is_missing(cells[0])


def is_text(cell: str) -> bool:
    return not is_missing(cell) and not NUMBER.fullmatch(cell)


def parse_numbers(cells: Sequence[str] | pa.Array) -> FloatArray:
    """Numbers, with NaN for a missing value. Any other text is a ValueError."""
    strings = pa.array(cells, pa.large_string())
    with suppress(pa.ArrowInvalid):  # some cell is missing, or is not as programs write numbers
        return np.array(strings.cast(pa.float64()))
    characters = bytes(pa.concat_arrays([strings]).buffers()[2] or b"")  # these cells' own, end to end
    if any(mark.encode() in characters for mark in NUMBER_MARKS):
        strings = pa.array(_with_decimal_points(strings.to_pylist()), pa.large_string())
    is_absent = pc.is_in(pc.ascii_lower(strings), _MISSING_CELLS)
    return np.array(pc.if_else(is_absent, "nan", pc.ascii_ltrim(strings, "+")).cast(pa.float64()))


def to_numbers(cells: Sequence[str]) -> tuple[FloatArray, list[int]]:
    """Numbers, with NaN for the rest, and the positions of the cells that hold text."""
    if not (distinct := list(dict.fromkeys(cells))):
        return np.empty(0), []
    spelled = _with_decimal_points([cell if NUMBER.fullmatch(cell) else "" for cell in distinct])
    numbers = [cell if PLAIN_NUMBER.fullmatch(cell) else "" for cell in spelled]
    values = dict(zip(distinct, parse_numbers(numbers).tolist(), strict=True))
    words = {
        cell for cell, number in zip(distinct, numbers, strict=True) if not number and not is_missing(cell)
    }
    return np.array([values[cell] for cell in cells]), [at for at, cell in enumerate(cells) if cell in words]


def are_whole(numbers: FloatArray) -> Mask:
    return np.isfinite(numbers) & (numbers == np.round(numbers))


def are_fractions(numbers: FloatArray) -> Mask:
    return np.isfinite(numbers) & (numbers != np.round(numbers))


def ambiguous_number(cells: Sequence[str]) -> str | None:
    """A cell such as "1,234", if no other cell shows whether its comma is a decimal mark."""
    marked = [cell for cell in cells if NUMBER.fullmatch(cell) and ("," in cell or "." in cell)]
    undecided = all(re.fullmatch(r"[-+−]?[1-9]\d{0,2},\d{3}", cell) for cell in marked)
    return marked[0] if marked and undecided else None


def _with_decimal_points(cells: Sequence[str]) -> Sequence[str]:
    """Numbers as programs write them. The cells share one decimal mark, and the other may group thousands."""
    everything = "".join(cells)
    if not any(mark in everything for mark in NUMBER_MARKS):
        return cells
    with_commas = [cell for cell in cells if "," in cell]
    has_points = any("." in cell and not is_missing(cell) for cell in cells)
    has_millions = any(cell.count(",") > 1 for cell in with_commas)
    groups_thousands = all(map(GROUPED.fullmatch, with_commas)) and (has_points or has_millions)
    decimal_comma = bool(with_commas) and not groups_thousands
    mark = re.escape("." if decimal_comma else ",")
    thousands = re.compile(rf"(?<=\d)(?<![-+−]0)(?<!^0)[{mark}'’ ](?=\d{{3}}(\D|$))")
    return [thousands.sub("", cell).replace(",", ".").replace("−", "-") for cell in cells]


def decode(content: bytes) -> str:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup if content else ""
    if text is None or "\0" in text:
        raise InputError("It is not a text file. Save it as CSV (UTF-8).")
    return normalize("NFKC", text.rstrip("\x1a"))
