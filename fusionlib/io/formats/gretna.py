"""GRETNA's three folders: the series, and the static matrices as r and as Fisher z."""

import re

from fusionlib.io.formats.record import Format
from fusionlib.io.records import ToolName

# Each folder's prefix to the subject's name and what it holds, from the form that keeps the most.
FOLDERS = {"GretnaTimeCourse": ("", "series"), "GretnaSFCMatrixR": ("r", "r"), "GretnaSFCMatrixZ": ("z", "z")}


def parse_path(path: str) -> ToolName | None:
    *folders, base = path.split("/")
    for rank, (name, (prefix, holds)) in enumerate(FOLDERS.items()):
        folder = next((own[: len(name)] for own in folders if re.match(rf"(?i){name}(?![a-z])", own)), None)
        if folder and (match := re.fullmatch(rf"(?i){prefix}(.+(?=\.txt$)|.*\d.*)\.\w+", base)):
            return ToolName(
                subject=match[1],
                kind=f"{name}/*",
                rank=rank,
                holds=holds,
                regions_in="columns",
                own_folder=folder,
            )
    return None


FORMAT = Format(
    title="GRETNA",
    description="The series in GretnaTimeCourse, or the matrices in GretnaSFCMatrixR or GretnaSFCMatrixZ.",
    parse_path=parse_path,
    other_files=r"(^|/)NodalIndex\.txt$|(^|/)GretnaDFC[^/]*/",
)
