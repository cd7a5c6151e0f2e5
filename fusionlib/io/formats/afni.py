"""The series and the matrices that AFNI's 3dNetCorr writes."""

import re
from dataclasses import replace

import numpy as np

from fusionlib.errors import InputError
from fusionlib.io.cells import Cells, is_comment, read_cells
from fusionlib.io.files import SourceFile
from fusionlib.io.formats.record import Format
from fusionlib.io.formats.text import informative, read_text
from fusionlib.io.records import RegionArray, ToolName

# The matrices that can be used, best first. PC and PCB are partial correlations.
HOLDS = {"CC": "r", "FZ": "z"}


def parse_name(base: str) -> ToolName | None:
    match = re.search(r"\.net(ts|cc)$", base, re.I)
    return ToolName(rank=0 if match[1].lower() == "ts" else 1) if match else None


def read(file: SourceFile) -> list[RegionArray]:
    if file.suffix == ".netts":
        return [replace(array, regions_in="rows") for array in read_text(file)]
    cells = read_cells(file)
    sections = _sections(cells)
    if (name := next((name for name in HOLDS if name in sections), None)) is None:
        if any(re.fullmatch("PCB?", title) for title in sections):
            raise InputError("It holds only partial correlations. Keep 3dNetCorr's CC or FZ matrix.")
        return read_text(file)  # a bare matrix, as older versions wrote it
    rows = np.array(sections[name], int)
    width = int(cells.extents[rows].max(initial=0))
    if len(rows) < 2 or len(rows) != width or (cells.extents[rows] < width).any():
        raise InputError(
            f"Its {name} matrix has {len(rows)} rows of up to {width} values, and is not square. "
            "It was cut off or edited: copy it again as 3dNetCorr wrote it."
        )
    # Above the first matrix are the regions' labels, if any, and then their codes.
    first = min(own[0] for title, own in sections.items() if own and re.fullmatch("CC|FZ|PCB?", title))
    above = [row for own in sections.values() for row in own if row < first and cells.extents[row] == width]
    lists = [tuple(cells.row(row)[:width]) for row in above[-3:]]
    lists = [names for names in lists if len(set(names)) == width]
    names = next(
        (names for names in lists if not all(map(str.isdecimal, names))), lists[-1] if lists else None
    )
    return [RegionArray(cells.numbers(rows, range(width)), informative(names), holds=HOLDS[name])]


def _sections(cells: Cells) -> dict[str, list[int]]:
    """The rows below each comment, such as "# CC"."""
    sections: dict[str, list[int]] = {}
    current: list[int] = []
    rows = np.flatnonzero(cells.extents)
    for row, first in zip(rows.tolist(), cells.column(rows, 0), strict=True):
        if is_comment([first]):
            current = sections.setdefault(" ".join(cells.row(row)).strip("# ").upper(), [])
        else:
            current.append(row)
    return sections


FORMAT = Format(
    title="AFNI",
    description="3dNetCorr's .netts series, or its .netcc matrices.",
    suffixes=(".netts", ".netcc"),
    read=read,
    parse_name=parse_name,
    other_files=r"_INDIV/|\.(roidat|niml\.dset)$",
)
