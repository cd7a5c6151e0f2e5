"""Joining the scans to the rows of a participants table or a design matrix."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, zip_longest

import numpy as np
import pandas as pd

from fusionlib.data.cells import is_text, to_numbers
from fusionlib.data.files import File, inside, one_file
from fusionlib.data.naming import Entry
from fusionlib.data.options import LoadOptions, Question, counted, some
from fusionlib.data.scans import Scans
from fusionlib.data.selection import folder_choices
from fusionlib.data.tables import distinct, find_column, named_column, read_table, squeezed
from fusionlib.errors import InputError

ID_COLUMN = r"(sub|subj|subject|participant|file|scan)s?(id|name|code|no|number|key)?|(patient|study)?id|name"
LABEL_COLUMN = (
    r"(dx|diag|diagnosis|diagnostic|research|subject|patient|study)?(group|type|status|label|class)?s?"
)


@dataclass(frozen=True, eq=False)
class Roster:
    """What is known of each network, from its folders and its row.

    Attributes
    ----------
    table : text, with a row for each network and "" where nothing is known.
    likely_labels : the columns that look like groups.
    pairing : each network's file and its line and ID in the participants table.
    by_position : whether they were paired by row order.
    """

    table: pd.DataFrame
    likely_labels: list[str]
    file: File | None = None
    id_column: str | None = None
    pairing: pd.DataFrame | None = None
    by_position: bool = False
    files_without_row: list[str] = field(default_factory=list)
    rows_without_file: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def make_roster(scans: Scans, options: LoadOptions, labelled: bool = True) -> Roster:
    levels = zip_longest(*(entry.folders for entry in scans.entries), fillvalue="")
    varying = [level for level in levels if len(set(level)) > 1]
    folders = pd.DataFrame(dict(zip(distinct(["folder"] * len(varying)), varying, strict=True)), dtype=object)
    known = folders.reindex(range(len(scans.entries)))
    if (motion := scans.cohort.covariates.get("motion")) is not None:
        known["motion"] = pd.Series(["" if np.isnan(value) else str(value) for value in motion], dtype=object)
    alone = Roster(known, list(folders))
    if options.participants is not None:
        return _join(scans, alone, one_file(inside(scans.files, options.participants)), options)
    joined, failures = [], []
    for file in scans.selection.tables:
        try:
            joined.append(_join(scans, alone, file, options))
        except InputError as error:
            failures.append(error)
    if len(joined) > 1 and labelled:
        names = [roster.file.name for roster in joined if roster.file]
        raise Question("Several tables describe these subjects. Which one?", "participants", names)
    if len(joined) == 1:
        return joined[0]
    # Folders such as "Training" must not quietly stand in for the groups of a table that failed.
    in_folders = options.positive is None or str(options.positive).casefold() in {
        name.casefold() for level in varying for name in level
    }
    if failures and labelled and not (varying and in_folders and options.label in (None, *folders)):
        raise failures[0]
    return replace(alone, notes=[f"A table was not used. {getattr(e, 'prompt', e)}" for e in failures])


def _join(scans: Scans, alone: Roster, file: File, options: LoadOptions) -> Roster:
    table = read_table(file)
    headed = table.attrs["headed"]
    ids = named_column(table, options.id_column, "id_column") if options.id_column else None
    positions = all(entry.position for entry in scans.entries)
    match = None if positions else _match_ids(scans.entries, table, ids, file)
    if match:
        ids, rows = match
        _refuse_shared_rows(scans.entries, rows, table[ids], file)
        _refuse_conflicts(table, ids, rows, options.label, file)
        note = f"Joined {file.base} on its {ids} column."
    elif positions or not (headed or _could_be_ids(table.iloc[:, 0], True)):
        ids, rows = ids or find_column(table, ID_COLUMN), _match_positions(scans, table, file)
        note = (
            f"The data and {file.base} share no IDs, so they were paired by order: "
            f"{scans.entries[0].subject} with line {table.index[rows[0]]}"
            + (f" ({table[ids].iloc[rows[0]]})" if ids else "")
            + ", and so on. Check the pairing."
        )
    else:
        raise Question(
            f"No column of {file.name} matches the subjects' names, such as "
            f"{some(entry.subject for entry in scans.entries[:3])}. Which column holds their IDs?",
            "id_column",
            {column: f"such as {table[column].iloc[0]}" for column in table},
        )
    designs = {} if headed else _design_groups(table)
    table = table.assign(**designs)
    # Row -1, for a file without a row, is this blank one.
    cells = np.vstack([table.to_numpy(), [""] * table.shape[1]])[rows]
    columns = distinct([*table, *alone.table])
    joined = pd.DataFrame(np.hstack([cells, alone.table.to_numpy(object)]), columns=columns, dtype=object)
    likely = [c for c in table if c != ids and squeezed(c) and re.fullmatch(LABEL_COLUMN, squeezed(c))]
    likely = [c for c in likely if joined[c].nunique() < len(joined)] or list(designs)
    if (
        not likely
        and len(others := [column for column in table if column != ids]) == 1
        and not alone.likely_labels
    ):
        likely = others
    lines = np.array([*map(str, table.index), ""])[rows]
    pairing = pd.DataFrame(
        {"Subject": scans.cohort.subjects, "File": [e.file.name for e in scans.entries], "Line": lines}
    )
    if ids:
        pairing["ID"] = joined[ids]
    known = (
        [cell or f"line {line}" for line, cell in table[ids].items()]
        if ids
        else [f"line {n}" for n in table.index]
    )
    used = {known[row] for row in rows if row >= 0}
    no_file = [name for name in known if name not in used]
    no_row = [entry.file.name for entry, row in zip(scans.entries, rows, strict=True) if row < 0]
    notes = [note]
    if no_row:
        notes.append(
            f"No row for {counted(len(no_row), 'file')}, so no label from the table: {some(no_row)}."
        )
    if no_file:
        notes.append(f"No file for {counted(len(no_file), 'row')}: {some(dict.fromkeys(no_file))}.")
    likely = likely or columns[table.shape[1] :][: len(alone.likely_labels)]
    return Roster(joined, likely, file, ids, pairing, not match, no_row, no_file, notes)


def _match_ids(
    entries: Sequence[Entry], table: pd.DataFrame, given: str | None, file: File
) -> tuple[str, list[int]] | None:
    """The column that identifies the most scans, and each scan's row or -1."""
    named = [column for column in table if re.fullmatch(ID_COLUMN, squeezed(column))]
    # A number such as an age or a row counter could match an ID by chance.
    others = [column for column in table if column not in named]
    tiers = (
        [[given]] if given else [named, (c for c in others if _could_be_ids(table[c], c == table.columns[0]))]
    )
    ways = [(key, [names(entry) for entry in entries]) for key, names in _WAYS]
    for tier in tiers:
        found = {}
        for column in tier:
            attempts = (_look_up(names, table[column], key) for key, names in ways)
            found[column] = max(attempts, key=_n_found)
        most = max(map(_n_found, found.values()), default=0)
        if most and (given or tier is named or 2 * most >= min(len(table), len(entries))):
            best = {column: rows for column, rows in found.items() if _n_found(rows) == most}
            if len({tuple(rows) for rows in best.values()}) > 1:
                prompt = f"Several columns of {file.name} match the subjects' names. Which holds their IDs?"
                raise Question(prompt, "id_column", list(best))
            return next(iter(best.items()))
    return None


def _could_be_ids(cells: pd.Series, is_first: bool) -> bool:
    filled = [cell for cell in cells if cell]
    counter = filled == [str(number) for number in range(len(filled))]
    unique = 2 * len(set(filled)) > len(filled) > 0 and len(set(filled)) > 2
    return unique and (
        is_text(filled[0])
        or (is_first and not counter and len(set(filled)) == len(filled) and filled[0].isdigit())
    )


def _tolerant(name: str) -> str:
    """An ID without "sub-", punctuation, leading zeros or a spreadsheet's ".0"."""
    name = re.sub(r"^sub(ject|j)?(?![a-z])|[.,]0+$", "", name.casefold().lstrip("'"))
    return "-".join(part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]+", name))


def _stem(entry: Entry) -> str:
    return entry.file.base.rpartition(".")[0]


def _parts(entry: Entry) -> list[str]:
    """Pieces of a name that could be its ID, longest first: "CorrMatrix_sample_01" holds "sample_01"."""
    words = re.findall(r"[^\W_]+", entry.subject)
    spans = sorted(combinations(range(len(words) + 1), 2), key=lambda span: span[0] - span[1])
    # A bare number counts only at the end, and not as the 1 of "UCLA_1_0051265".
    pieces = ["_".join(words[a:b]) for a, b in spans if b == len(words) or not "".join(words[a:b]).isdigit()]
    return [_tolerant(piece) for piece in pieces + re.findall(r"\d+$", entry.subject)]


# From strict to loose: how to spell a table's ID, and the spellings of a scan to look for.
_WAYS: list[tuple[Callable[[str], str], Callable[[Entry], list[str]]]] = [
    (
        str.casefold,
        lambda e: [
            n.casefold() for n in (e.file.name, "/".join(e.person[-2:]), e.subject, e.file.base, _stem(e))
        ],
    ),
    (_tolerant, lambda entry: [_tolerant(entry.subject)]),
    (_tolerant, _parts),
]


def _look_up(spellings: list[list[str]], cells: pd.Series, key: Callable[[str], str]) -> list[int]:
    rows: dict[str, int] = {}
    for row, cell in enumerate(cells):
        if cell:
            rows.setdefault(key(cell), row)
    return [next((rows[name] for name in names if name in rows), -1) for names in spellings]


def _n_found(rows: list[int]) -> int:
    return len(set(rows) - {-1})


def _match_positions(scans: Scans, table: pd.DataFrame, file: File) -> list[int]:
    places = {entry.person: entry.position or place for place, entry in enumerate(scans.order, 1)}
    if len(table) != len(places):
        raise InputError(
            f"The data has {counted(len(places), 'subject')} and {file.name} has {counted(len(table), 'row')}. "
            "They share no IDs, so the table needs exactly one row for each subject, in the same order."
        )
    if sorted(places.values()) != list(range(1, len(table) + 1)):
        raise InputError(
            f"The subjects are not numbered 1 to {len(table)}, so they cannot be paired with the rows of "
            f"{file.name}. Select the files of one project, with none missing."
        )
    return [places[entry.person] - 1 for entry in scans.entries]


def _refuse_shared_rows(entries: Sequence[Entry], rows: list[int], ids: pd.Series, file: File) -> None:
    claims: dict[int, dict[tuple[str, ...], Entry]] = defaultdict(dict)
    for entry, row in zip(entries, rows, strict=True):
        claims[row][entry.person] = entry
    for row, people in claims.items():
        if row >= 0 and len(people) > 1:
            names = " and ".join(entry.file.name for entry in list(people.values())[:2])
            prompt = f"{names} both match the ID {ids.iloc[row]} in {file.name}. Rename or leave out one."
            choices = folder_choices(entries)
            raise Question(prompt, "pattern", choices) if len(choices) > 1 else InputError(prompt)


def _refuse_conflicts(table: pd.DataFrame, ids: str, rows: list[int], label: str | None, file: File) -> None:
    """A person may have several rows, as for visits, but only one group."""
    keys = (
        table[ids].str.casefold()
        if len(set(rows)) > len({_tolerant(table[ids].iloc[r]) for r in rows})
        else table[ids].map(_tolerant)
    )
    repeated = {key for key, count in Counter(keys).items() if count > 1} & set(
        keys.iloc[[r for r in rows if r >= 0]]
    )
    pattern = re.escape(squeezed(label)) if label else LABEL_COLUMN
    for column in (c for c in table if c != ids and re.fullmatch(pattern, squeezed(c))):
        for key in repeated:
            cells = table.loc[keys == key, column]
            if cells.str.casefold().nunique() > 1:
                raise InputError(
                    f"{file.name}: lines {some(cells.index)} are the same subject, with different "
                    f"values of {column} ({some(cells)}). Keep one row for each subject."
                )


def _design_groups(table: pd.DataFrame) -> dict[str, list[str]]:
    """Neighbouring 0/1 columns that put each row in one group. Groups are named by column number."""
    values = to_numbers(table.to_numpy().ravel().tolist())[0].reshape(table.shape)
    indicators = np.isin(values, (0, 1)).all(axis=0) & (values.min(axis=0) < values.max(axis=0))
    return {
        f"columns {start + 1}-{stop}": [
            str(start + 1 + group) for group in values[:, start:stop].argmax(axis=1)
        ]
        for start, stop in combinations(range(values.shape[1] + 1), 2)
        if indicators[start:stop].all() and (values[:, start:stop].sum(axis=1) == 1).all()
    }
