"""Tables with a row for each edge, which would otherwise pass for the series of a few regions."""

import re
from collections.abc import Mapping, Sequence

from fusionlib.atlases.spelling import simplified
from fusionlib.errors import InputError
from fusionlib.io.cells import are_fractions, to_numbers

# The widths of such a table: two regions, and some values or remarks.
EDGE_LIST_WIDTHS = range(3, 13)
_WEIGHT = re.compile(r"(pearson|fisher)?[rz]|weight|value|strength|fc|corr(elation)?|connectivity")


def refuse_edge_list(columns: Mapping[str, Sequence[str]]) -> None:
    """Refuse a table, given as its columns by name, in which two columns name regions and the rest measure them."""
    weights = [name for name in columns if _WEIGHT.fullmatch(simplified(name))]
    codes = [
        cells
        for name, cells in columns.items()
        if name not in weights and not are_fractions(to_numbers(cells)[0]).any()
    ]
    says_so = bool(weights) and len(codes) >= 2
    looks_so = len(codes) < len(columns) and _name_each_row_once(codes, len(columns))
    if says_so or looks_so:
        raise InputError(
            "It lists one edge a row. Save each subject's matrix, or one table with a row for each subject and a "
            "column for each edge, named as A-B."
        )


def _name_each_row_once(codes: list[Sequence[str]], width: int) -> bool:
    """Whether two columns repeat their codes, but never as a pair. A matrix with labelled rows is too short."""
    repeating = [cells for cells in codes if len(set(cells)) < len(cells)]
    if len(repeating) != 2:
        return False
    return len(set(zip(*repeating, strict=True))) == len(repeating[0]) > 2 * width
