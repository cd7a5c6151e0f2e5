"""One subject's numbers, from a text file with or without a header and an index column."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fusionlib.errors import InputError
from fusionlib.io.cells import (
    Row,
    find_separator,
    is_comment,
    is_text,
    read_rows,
    split_rows,
    to_numbers,
    usual_width,
)
from fusionlib.io.files import File

COUNTER = re.compile(r"(?:|v|x|var|t|tr|time|timepoint|vol|volume|frame|col|column|row)[ _.-]?(\d+)", re.I)
BOOKKEEPING = re.compile(
    r"(time|timepoint|tr|vol|volume|frame|index|sub|subj|subject|participant|id|run|session|group|label)"
    r"[ _]?(id|\(?s(ec|econds)?\)?)?|unnamed: 0",
    re.I,
)


@dataclass(frozen=True, eq=False)
class Grid:
    """A 2-D array and what its file says about it.

    Attributes
    ----------
    regions_in : "columns" or "rows", where the format settles it.
    holds : "series", "r" or "z", where the format settles it.
    coordinates : (n_regions, 3) MNI millimetres.
    deleted : whether volumes were cut out of the series.
    """

    values: NDArray[np.float64]
    column_names: tuple[str, ...] | None = None
    row_names: tuple[str, ...] | None = None
    regions_in: str | None = None
    holds: str | None = None
    coordinates: NDArray[np.float64] | None = None
    deleted: bool = False


def read_grid(file: File) -> Grid:
    grid = _without_counters(_without_bookkeeping(_read_plain(file.read()) or _read_any(read_rows(file))))
    if min(grid.values.shape) < 2:
        rows, columns = grid.values.shape
        raise InputError(f"It holds {rows} x {columns} numbers, which is neither a series nor a matrix.")
    return replace(grid, regions_in="rows") if file.suffix == ".netts" else grid


def _read_plain(content: bytes) -> Grid | None:
    """The usual file, at speed: plain numbers, under at most one line of names."""
    from fusionlib.io.decimals import parse_decimals

    second = content.find(b"\n") + 1
    head = content[: max(content.find(b"\n", second), 0)]
    if not second or not head.isascii() or b"\0" in head:
        return None
    first, _, line = head.decode().partition("\n")
    separator = find_separator([line[:200]])
    header = _header_line(first, separator) if re.search(r"[^-+\d.,;\seE]", first) else ()
    values = parse_decimals(content, second if header else 0, separator)
    if values is None or not header:
        return None if values is None else Grid(values)
    return _named(values, header) if len(header) == values.shape[1] else None


@lru_cache(maxsize=8)  # a cohort's files share one header
def _header_line(line: str, separator: str) -> tuple[str, ...]:
    rows = split_rows(line, separator)
    return tuple(rows[0][1]) if rows and _is_header(rows[0][1]) else ()


def _read_any(rows: list[Row]) -> Grid:
    lines, table, header = _rectangle(rows)
    # Spreadsheets leave empty margins, and some tools end each line with a separator.
    used = np.flatnonzero((table != "").any(axis=0) | (np.array(header or [""] * table.shape[1]) != ""))
    first, stop = used[0], used[-1] + 1
    filled = (table != "").any(axis=1)
    row_names = None
    # The cell above the row names is empty when the header is numbers.
    while first < stop - 1 and all(map(_is_name, table[filled, first][int(not table[0, first]) :])):
        row_names, first = tuple(table[filled, first]), first + 1
    values, text = to_numbers(table[:, first:stop].ravel().tolist())
    if text:
        row, column = divmod(text[0], stop - first)
        column += first
        raise InputError(
            f"Line {lines[row]}, column {column + 1} holds the text {table[row, column][:40]!r} "
            "where a number belongs. Correct it, or write NaN for a missing value."
        )
    values = values.reshape(len(table), -1)
    # An empty row is a missing volume or region, unless the rest are named or make a square.
    if row_names or filled.sum() == values.shape[1]:
        values = values[filled]
    grid = _named(values, header[first:stop]) if header else Grid(values)
    return replace(grid, row_names=_informative(row_names))


def _rectangle(rows: list[Row]) -> tuple[list[int], NDArray[np.object_], list[str] | None]:
    """The line numbers and cells of the data, without titles and comments, and the header above them."""
    width = usual_width(rows)
    start = next((index for index, (_, cells) in enumerate(rows) if _is_data(cells, width)), None)
    if start is None:
        raise InputError(f"It holds no rows of numbers; it starts with {' '.join(rows[0][1])[:40]!r}.")
    body = [row for row in rows[start:] if not is_comment(row[1])]
    while len(body) > width and not any(body[-1][1]):
        body.pop()
    width = usual_width(body)
    needed = width if any(cells[width - 1] for _, cells in body if len(cells) >= width) else width - 1
    for number, cells in body:
        if any(cells[width:]) or (any(cells) and len(cells) < needed):
            remedy = (
                "The file looks cut off: copy it again." if number == body[-1][0] else "Correct that line."
            )
            raise InputError(f"Line {number} has {len(cells)} values where the others have {width}. {remedy}")
    table = np.array([(cells + [""] * width)[:width] for _, cells in body], dtype=object)

    above = [cells[cells[0] == "#" :] for _, cells in reversed(rows[:start])]
    header = next((cells for cells in above if sum(map(bool, cells)) > width / 2), [])
    if len(header) == needed - 1 and (is_text(table[0, 0]) or table[:3, 0].tolist() == ["1", "2", "3"]):
        header = ["", *header]  # R leaves out the cell above the row names
    fits = len(header) >= needed and not any(header[width:]) and not re.fullmatch(r"-?\d+\.\d+", header[-1])
    return [number for number, _ in body], table, [*header, ""][:width] if fits else None


def _is_name(cell: str) -> bool:
    """Text, and not a number with a unit."""
    return is_text(cell) and not re.match(r"\W*\d+[.,]\d", cell)


def _is_header(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_text, cells)) > len(cells)


def _is_data(cells: list[str], width: int) -> bool:
    """Whether a line is numbers, perhaps after a name, and not a title, a comment or a header."""
    filled = [cell for cell in cells if cell]
    if len(filled) < 2 or is_comment(filled):
        return False
    return not (_is_header(filled) or (is_text(filled[0]) and 2 * len(filled) < width))


def _named(values: NDArray[np.float64], header: Sequence[str]) -> Grid:
    names, layout = _read_header(tuple(header))
    return Grid(values, names, regions_in=layout)


@lru_cache(maxsize=8)
def _read_header(header: tuple[str, ...]) -> tuple[tuple[str, ...], str | None]:
    # AFNI marks each region's column with its code, as in "#2001".
    layout = "columns" if all(cell.startswith("#") for cell in header) else None
    return tuple(cell.lstrip("# ") for cell in header), layout


def _without_bookkeeping(grid: Grid) -> Grid:
    """Take off columns such as "time" and "subject", wherever they are."""
    names = grid.column_names or ()
    extra = [at for at in _bookkeeping(names) if not (np.diff(grid.values[:, at]) < 0).any()]
    if not extra:
        return grid
    kept = tuple(name for at, name in enumerate(names) if at not in extra)
    return replace(grid, values=np.delete(grid.values, extra, axis=1), column_names=kept)


@lru_cache(maxsize=8)
def _bookkeeping(names: tuple[str, ...]) -> list[int]:
    return [at for at, name in enumerate(names) if BOOKKEEPING.fullmatch(name)]


def _without_counters(grid: Grid) -> Grid:
    """Take off a first row or column that only counts volumes or holds region codes."""
    values, columns, rows = grid.values, grid.column_names, grid.row_names
    if columns is None and len(values) > 2 and _counts(values[0, 1:], values[1, 1:]):
        values, columns = values[1:], tuple(f"{code:g}" for code in values[0])
        rows = rows and rows[1:]
    if values.shape[1] > 2 and _counts(values[:, 0], values[:, 1]):
        whole = (values[:, 0] % 1 == 0).all() and np.ptp(np.diff(values[:, 0])) > 0
        rows = rows or (tuple(f"{code:g}" for code in values[:, 0]) if whole else None)
        values, columns = values[:, 1:], columns and columns[1:]
    return replace(grid, values=values, column_names=_informative(columns), row_names=rows)


def _counts(line: NDArray[np.float64], beside: NDArray[np.float64]) -> bool:
    if len(line) < 3 or not line[0] < line[1] < line[2]:
        return False
    line = line[np.isfinite(line)]
    steps = np.diff(line)
    if not (steps > 0).all():
        return False
    whole = (line % 1 == 0).all()
    even = np.ptp(steps) <= 0.02 * steps[0] and (whole or len(line) > 9)
    return bool(even or (whole and (len(line) > 9 or (beside[np.isfinite(beside)] % 1 != 0).any())))


@lru_cache(maxsize=8)
def _informative(names: tuple[str, ...] | None) -> tuple[str, ...] | None:
    """Names such as 0, 1, 2 or V1, V2, V3 say nothing, not even that they count regions."""
    if not names or not all(matches := [COUNTER.fullmatch(name) for name in names]):
        return names
    steps = np.diff([int(match[1]) for match in matches if match])
    return None if len(steps) and (steps == steps[0]).all() else names
