"""Which row of a participants table belongs to which scan: by ID, or failing that by position."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import combinations

import pandas as pd

from fusionlib.atlases.spelling import simplified
from fusionlib.errors import InputError, Question
from fusionlib.io.cells import is_text
from fusionlib.io.records import ScanName
from fusionlib.io.scans.selection import folder_choices
from fusionlib.io.tables import ID_COLUMN, find_column
from fusionlib.wording import pluralise, short_list

FILE_PATH = re.compile(r"^.*[/\\](?=.*\.[a-z])|\.(nii(\.gz)?|csv|tsv|txt|1d|netts|mat|np[yz])$")

Rows = list[list[int]]  # for each scan, the rows that bear its ID


def match_ids(
    scan_names: Sequence[ScanName], table: pd.DataFrame, given: str | None, name: str
) -> tuple[str, Rows] | None:
    """The column that identifies the most scans, and their rows. `name` is the table's, for messages."""
    n_people = len({scan_name.person for scan_name in scan_names})
    spell = cache(lambda way: [way(scan_name) for scan_name in scan_names])

    def look_up(column: str) -> Rows:
        best: Rows = [[] for _ in scan_names]
        for key, way in (
            (str.casefold, _literal_names),
            (_tolerant, _whole_name),
            (_tolerant, _parts_of_name),
        ):
            if _n_found(best) < n_people:
                rows = _look_up(spell(way), table[column].tolist(), key)
                best = max(best, _narrowed(scan_names, rows, table), key=_n_found)
        return best

    named = [given] if given else [column for column in table if re.fullmatch(ID_COLUMN, simplified(column))]
    others = (
        c for c in table if not given and c not in named and could_be_ids(table[c], c == table.columns[0])
    )
    # A column that is not named as IDs could match a few by chance.
    for columns, least in ((named, 1), (others, min(len(table), n_people) / 2)):
        found = {column: look_up(column) for column in columns}
        if (most := max(map(_n_found, found.values()), default=0)) >= least:
            # Row numbers match files named 1, 2, 3 as well as the true IDs do.
            if not given and any(_counts_rows(table[column], 1) for column in found):
                unique = [c for c in table if c not in found and table[c].is_unique]
                found |= {column: look_up(column) for column in unique}
            best = [column for column, rows in found.items() if _n_found(rows) >= most]
            if any(found[column] != found[best[0]] for column in best):
                prompt = f"Several columns of {name} match the subjects' names. Which holds their IDs?"
                raise Question(prompt, "id_column", best)
            _refuse_shared_rows(scan_names, found[best[0]], table[best[0]], name)
            return best[0], found[best[0]]
    return None


def match_positions(
    scan_names: Sequence[ScanName], everyone: Sequence[ScanName], n_rows: int, name: str
) -> Rows:
    """`everyone` includes those whose files were left out, who still have their rows."""
    places = {scan_name.person: scan_name.position or place for place, scan_name in enumerate(everyone, 1)}
    if n_rows != len(places):
        raise InputError(
            f"The data has {pluralise(len(places), 'subject')} and {name} has {pluralise(n_rows, 'row')}. "
            "They share no IDs, so the table needs exactly one row for each subject, in the same order."
        )
    if sorted(places.values()) != list(range(1, n_rows + 1)):
        raise InputError(
            f"The subjects are not numbered 1 to {n_rows}, so they cannot be paired with the rows of "
            f"{name}. Select the files of one project, with none missing."
        )
    return [[places[scan_name.person] - 1] for scan_name in scan_names]


def could_be_ids(cells: pd.Series, is_first: bool) -> bool:
    """Mostly distinct text; or distinct whole numbers in the first column, if they do not count from 0."""
    filled = [cell for cell in cells if cell]
    if len(set(filled)) <= max(2, len(filled) / 2):
        return False
    return is_text(filled[0]) or (
        is_first and not _counts_rows(filled, 0) and len(set(filled)) == len(filled) and filled[0].isdigit()
    )


def is_shuffled_count(ids: Iterable[str]) -> bool:
    numbers = [_tolerant(cell) for cell in ids]
    return not _counts_rows(numbers, 1) and _counts_rows(sorted(numbers, key=lambda n: (len(n), n)), 1)


def refuse_conflicts(table: pd.DataFrame, rows: Rows, columns: Iterable[str], name: str) -> None:
    """A person may have several rows, as for visits, but only one group."""
    for column in columns:
        for cells in (table[column].iloc[own] for own in rows if len(own) > 1):
            if cells.str.casefold().nunique() > 1:
                raise InputError(
                    f"{name}: lines {short_list(cells.index)} are the same subject, with different values of "
                    f"{column} ({short_list(cells)}). Keep one row for each subject."
                )


@lru_cache(maxsize=2**14)
def _tolerant(name: str) -> str:
    """An ID without a file's folder and ending, "sub-", punctuation, leading zeros or a spreadsheet's ".0"."""
    name = re.sub(r"^sub(ject|j)?(?![a-z])|[.,]0+$", "", FILE_PATH.sub("", name.casefold()).lstrip("'"))
    return "-".join(part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]+", name))


def _literal_names(scan_name: ScanName) -> list[str]:
    base = scan_name.file.base
    names = (
        scan_name.file.name,
        "/".join(scan_name.person[-2:]),
        scan_name.subject,
        base,
        base.rpartition(".")[0],
    )
    return [name.casefold() for name in names]


def _whole_name(scan_name: ScanName) -> list[str]:
    return [_tolerant(scan_name.subject)]


def _parts_of_name(scan_name: ScanName) -> list[str]:
    """Pieces of a name that could be its ID, longest first: "CorrMatrix_sample_01" holds "sample_01"."""
    words = re.findall(r"[^\W_]+", scan_name.subject)
    spans = sorted(combinations(range(len(words) + 1), 2), key=lambda span: span[0] - span[1])
    # A bare number counts only at the end, and not as the 1 of "UCLA_1_0051265".
    pieces = ["_".join(words[a:b]) for a, b in spans if b == len(words) or not "".join(words[a:b]).isdigit()]
    return [_tolerant(piece) for piece in pieces + re.findall(r"\d+$", scan_name.subject)]


def _look_up(spellings: list[list[str]], cells: list[str], key: Callable[[str], str]) -> Rows:
    rows = defaultdict(list)
    for row, cell in enumerate(cells):
        if cell:
            rows[key(cell)].append(row)
    return [next((rows[name] for name in names if name in rows), []) for names in spellings]


def _narrowed(scan_names: Sequence[ScanName], rows: Rows, table: pd.DataFrame) -> Rows:
    """Of several rows with one ID, those that name the scan's folder, and its own session first."""
    visits = find_column(table, "(ses|session|visit)(id|no|number)?")

    def narrow(scan_name: ScanName, own: list[int]) -> list[int]:
        folders = {folder.casefold() for folder in scan_name.folders}
        shared = {row: len(folders & {cell.casefold() for cell in cells[row]}) for row in own}
        own = [row for row in own if shared[row] == max(shared.values())]
        if visits is None or (session := scan_name.entities.get("ses")) is None:
            return own
        spellings = {_tolerant(prefix + session) for prefix in ("", "ses-", "session-", "visit-")}
        return sorted(own, key=lambda row: _tolerant(table[visits].iloc[row]) not in spellings)

    cells = table.to_numpy()
    return [
        narrow(scan_name, own) if len(own) > 1 else own
        for scan_name, own in zip(scan_names, rows, strict=True)
    ]


def _counts_rows(cells: Iterable[str], start: int) -> bool:
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def _n_found(rows: Rows) -> int:
    return len({own[0] for own in rows if own})


def _refuse_shared_rows(scan_names: Sequence[ScanName], rows: Rows, ids: pd.Series, name: str) -> None:
    owners: dict[int, ScanName] = {}
    for scan_name, own in zip(scan_names, rows, strict=True):
        if own and (owner := owners.setdefault(own[0], scan_name)).person != scan_name.person:
            prompt = (
                f"{owner.file.name} and {scan_name.file.name} both match the ID {ids.iloc[own[0]]} in {name}. "
                "Rename or leave out one."
            )
            choices = folder_choices(scan_names)
            raise Question(prompt, "pattern", choices) if len(choices) > 1 else InputError(prompt)
