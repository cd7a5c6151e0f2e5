"""One table of everyone, with a row for each subject and a column for each edge, or the other way round."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, zip_longest

import numpy as np

from fusionlib.array_types import FloatArray
from fusionlib.cohort.limits import check_size
from fusionlib.errors import InputError
from fusionlib.io.cells import Cells, Row, are_fractions, is_text, to_numbers
from fusionlib.io.files import SourceFile
from fusionlib.io.formats.record import Format, Variables
from fusionlib.io.formats.text import informative
from fusionlib.io.formats.variables import EdgeVectors, triangle_side
from fusionlib.io.sheets import read_sheets
from fusionlib.io.tables import ID_COLUMN, find_column, table_from_rows
from fusionlib.wording import pluralise

# What may stand between the two regions of an edge's name. R turns any of them into dots.
JOINTS = (
    r"\s*(<?[-=]+>|--|__|[↔–—~|&×])\s*",
    r"[ _](vs\.?|to|x|and|with)[ _]",
    r" +- +|\.\.+",
    *(rf"\s*{re.escape(mark)}\s*" for mark in "-:;,/._"),
    " ",
)
FEWEST_EDGES = 6
ABOUT_SUBJECTS = f"{ID_COLUMN}|label|group|diagnosis|dx|target|y"
Pairs = dict[int, tuple[str, str]]  # the two regions of each column that is an edge


def is_edge_table(file: SourceFile) -> bool:
    with suppress(InputError):  # reported when the file is read as something else
        return bool(_find_tables(file))
    return False


def read_variables(file: SourceFile) -> Variables:
    """The subjects' connectivity and the other columns. Several sheets are several groups."""
    tables = _find_tables(file)
    variables: Variables = {}
    for sheet, (rows, columns, pairs) in tables.items():
        prefix = f"{sheet}." if len(tables) > 1 else ""
        variables |= {prefix + name: value for name, value in _read_table(rows, columns, pairs).items()}
    return variables


def _find_tables(file: SourceFile) -> dict[str, tuple[list[Row], list[int], Pairs]]:
    """For each sheet with edges: its rows from the header on, the edges' columns, and any names of theirs."""
    tables = {}
    for sheet, rows in read_sheets(file).items():
        layouts = (rows[start:] for start in range(min(len(rows) - 2, 10)))
        turned = _transposed(rows)
        for own in chain(layouts, [turned] if len(turned) > 2 else []):
            header = [cell.lstrip("# ") for cell in own[0][1]]
            pairs = _named_edges(header)
            # Bare numbers down the first column are a participants table's IDs.
            columns = list(pairs) or _numbered_edges(header, bare=own is not turned)
            if columns and _holds_fractions(own[1:10], columns):
                tables[sheet] = own, columns, pairs
                break
    return tables


def _holds_fractions(rows: list[Row], columns: list[int]) -> bool:
    """Correlations do, and a questionnaire's numbered items do not."""
    cells = [cell for _, own in rows for column in columns[:20] for cell in own[column : column + 1]]
    return bool(are_fractions(to_numbers(cells)[0]).any())


def _transposed(rows: list[Row]) -> list[Row]:
    columns = zip_longest(*(cells for _, cells in rows if sum(map(bool, cells)) > 1), fillvalue="")
    return [(number, list(cells)) for number, cells in enumerate(columns, 1) if any(cells)]


def _read_table(rows: list[Row], columns: list[int], pairs: Pairs) -> Variables:
    (line, header), body = rows[0], rows[1:]
    body = [row for row in body if row[1] != header and sum(map(bool, row[1])) > 1]
    if all(len(cells) == len(header) + 1 and cells[-1] for _, cells in body):
        header, columns = ["", *header], [column + 1 for column in columns]  # R leaves out the corner cell
    for number, cells in body:
        if any(cells[len(header) :]) or len(cells) <= columns[-1]:
            raise InputError(
                f"Line {number} has {len(cells)} cells where the header has {len(header)}. Correct that line."
            )
    # One edge goes along, so that a subject with no other value is not taken for an empty row.
    others = sorted(set(range(len(header))) - set(columns[1:]))
    narrow = [
        (n, [cells[at] if at < len(cells) else "" for at in others]) for n, cells in [(line, header), *body]
    ]
    table = table_from_rows(narrow, headed=True)
    table = table.drop(columns=" ".join(header[columns[0]].lstrip("#").split()))
    if len(table.columns) and not find_column(table, ID_COLUMN) and table.iloc[:, 0].is_unique:
        first = table.columns[0]
        if first == "column 1" or all(map(is_text, table[first])):
            table = table.rename(columns={first: "subject"})
    lines = set(table.index)
    records = Cells.from_rows([row for row in body if row[0] in lines])
    values = records.numbers(np.arange(len(records)), columns)
    variables: Variables = {name: column.tolist() for name, column in table.items()}
    if not pairs:
        # A table that was sorted by name has edge_10 before edge_2.
        order = np.argsort([int(re.sub(r"\D", "", header[column])) for column in columns], kind="stable")
        return variables | {"edges": values[:, order].view(EdgeVectors)}
    regions = _regions(list(pairs.values()))
    matrices = _as_matrices(values, list(pairs.values()), regions)
    return variables | {"edges": list(matrices), "roi_names": list(informative(tuple(regions)) or ())}


def _as_matrices(values: FloatArray, pairs: list[tuple[str, str]], regions: list[str]) -> FloatArray:
    n_regions, n_edges = len(regions), len({frozenset(pair) for pair in pairs if pair[0] != pair[1]})
    if n_edges < (needed := n_regions * (n_regions - 1) // 2):
        raise InputError(
            f"Its edges join {n_regions} regions, which have {needed:,} edges, but it holds only "
            f"{pluralise(n_edges, 'edge')}. Export every edge: a selection of them is no whole network."
        )
    check_size(len(values), n_regions)
    place = {name: number for number, name in enumerate(regions)}
    rows, columns = np.array([[place[one], place[other]] for one, other in pairs]).T
    matrices = np.full((len(values), n_regions, n_regions), np.nan)
    # The mirror image goes first, so that a table with both directions keeps both.
    matrices[:, columns, rows] = values
    matrices[:, rows, columns] = values
    return matrices


def _regions(pairs: list[tuple[str, str]]) -> list[str]:
    """In the order of the matrix from which either triangle was taken."""
    names = list(dict.fromkeys(chain(*pairs)))
    if all(map(str.isdecimal, names)):
        return sorted(names, key=int)
    is_lower = next(pair for pair in pairs if names[2] in pair)[0] == names[2]
    return list(dict.fromkeys(chain(*(pair[::-1] for pair in pairs)))) if is_lower else names


def _named_edges(header: Sequence[str]) -> Pairs:
    """The columns whose names join two regions, as in "A-B", "(A, B)" or "fc_1_2"."""
    names = {column: name for column, name in enumerate(header) if is_text(name) or " " in name}
    if len(names) < FEWEST_EDGES:
        return {}
    prefix = Counter(re.sub(r"(?s)^([^\W\d_]*[\W_]*).*", r"\1", name) for name in names.values())
    start = prefix.most_common(1)[0][0]
    bare = {
        at: name.removeprefix(start).strip("()[]") for at, name in names.items() if name.startswith(start)
    }
    readings = [_split_names(own, joint) for own in (names, bare) for joint in JOINTS]
    # A wrong reading loses columns, or makes more regions of the same ones.
    return max(readings, key=lambda pairs: (len(pairs), -len(set(chain(*pairs.values())))))


def _split_names(names: dict[int, str], joint: str) -> Pairs:
    """A region's own name may hold the joint. The right split gives the two names that recur the most."""
    splits = {
        column: [
            (name[: match.start()].strip("'\""), name[match.end() :].strip("'\""))
            for match in re.finditer(joint, name)
            if 0 < match.start() < match.end() < len(name)
        ]
        for column, name in names.items()
    }
    counts = Counter(chain(*chain(*splits.values())))
    for _ in range(2):  # the second round no longer counts the wrong splits
        pairs = {
            column: max(own, key=lambda pair: min(counts[pair[0]], counts[pair[1]]))
            for column, own in splits.items()
            if own
        }
        counts = Counter(chain(*pairs.values()))
    pairs = {column: pair for column, pair in pairs.items() if min(counts[pair[0]], counts[pair[1]]) > 2}
    left, right = ({pair[side] for pair in pairs.values()} for side in (0, 1))
    # Names such as Insula_L and Vis_3 also recur in halves, but no half stands on both sides.
    return pairs if len(pairs) >= FEWEST_EDGES and 2 * len(left & right) >= len(left | right) else {}


def _numbered_edges(header: Sequence[str], *, bare: bool) -> list[int]:
    """The columns that count the edges of a whole network, as "edge_1" does.

    With `bare`, so do "V1" and "1" beside a column of IDs or groups.
    """
    stems = [match[1] if (match := re.fullmatch(r"(\D*)\d+", name)) else None for name in header]
    counts = Counter(stem for stem in stems if stem is not None)
    if not counts:
        return []
    stem, count = counts.most_common(1)[0]
    is_named = re.match(r"(?i)edge|conn|fc|feat|link|corr", stem)
    has_ids = re.fullmatch(r"(?i)v|x|e|f|var|col(umn)?|", stem.strip("_. ")) and any(
        re.fullmatch(ABOUT_SUBJECTS, re.sub(r"[\W_]", "", name.lower())) for name in header
    )
    is_edges = triangle_side(count) and (is_named or (bare and has_ids))
    return [column for column, own in enumerate(stems) if own == stem] if is_edges else []


FORMAT = Format(
    title="Edge table",
    description="One table with a row for each subject and a column for each edge, such as Insula_L-Insula_R.",
    recognise=is_edge_table,
    read_variables=read_variables,
)
