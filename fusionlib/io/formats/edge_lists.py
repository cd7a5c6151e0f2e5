"""Tables with a row for each edge, which would otherwise pass for the series of a few regions."""

from collections.abc import Sequence
from itertools import pairwise

from fusionlib.errors import InputError
from fusionlib.io.cells import are_fractions, to_numbers

# The widths of such a table: two regions, and some values or remarks.
EDGE_LIST_WIDTHS = range(3, 13)
_FEWEST_REGIONS = 4


def refuse_edge_list(columns: Sequence[Sequence[str]]) -> None:
    """Refuse measurements that stand beside two columns which name the same regions over and over."""
    measured = [are_fractions(to_numbers(column)[0]).any() for column in columns]
    if not any(measured):
        return
    for left, right in pairwise(range(len(columns))):
        if not measured[left] and not measured[right] and _are_ends(columns[left], columns[right]):
            raise InputError(
                f"It lists one edge a row, with the regions in columns {left + 1} and {right + 1}. Save each "
                "subject's matrix, or one table with a row for each subject and a column for each edge, named as A-B."
            )


def _are_ends(first: Sequence[str], second: Sequence[str]) -> bool:
    one, other = set(first), set(second)
    regions = one | other
    recur = 3 * len(one) <= 2 * len(first)
    return recur and len(regions) >= _FEWEST_REGIONS and 2 * len(one & other) >= len(regions)
