"""The groups of new subjects, where their folders or their table give them.

They are added after loading, so that no label can change a scan, as trimming the groups to one length would.
"""

from dataclasses import replace

import numpy as np

from fusionlib.array_types import Names
from fusionlib.cohort.cohort import Cohort
from fusionlib.errors import Question
from fusionlib.io.participants.groups import MOST_GROUPS, group_sizes, spelled_alike
from fusionlib.io.participants.tables import named_as_labels


def group_columns(cohort: Cohort) -> dict[str, Names]:
    """The columns that have few enough values to be groups, as text, with "" for unknown."""
    columns = {}
    for name, values in cohort.columns.items():
        if values.dtype.kind == "f":
            values = np.where(np.isnan(values), "", [f"{value:g}" for value in values])
        if 0 < len(set(values) - {""}) <= MOST_GROUPS:
            columns[name] = spelled_alike(values)
    return columns


def columns_with(cohort: Cohort, *groups: str) -> list[str]:
    """The columns that hold any of these groups. A code such as 1 counts only in one that is named for groups."""
    columns = group_columns(cohort)
    named = named_as_labels(list(columns))
    return [
        name
        for name, values in columns.items()
        if any(find_group(values, group) and (name in named or not group.isdigit()) for group in groups)
    ]


def find_group(values: Names, group: str | None) -> str | None:
    """The group as these values spell it."""
    wanted = spelled_alike([group or ""])[0].casefold()
    return next((name for name in group_sizes(values) if name.casefold() == wanted), None)


def with_known_groups(
    cohort: Cohort,
    names: tuple[str, str],
    label: str | None = None,
    positive: str | None = None,
    negative: str | None = None,
) -> Cohort:
    """New subjects, labelled if their groups can be told, and otherwise as they were.

    `names` are the first cohort's patients and controls, which are looked for unless `positive` or `negative`
    says what they are called here. `label` is the column, if it is not the one that holds those.
    """
    columns = group_columns(cohort)
    choices = {name: ", ".join(list(group_sizes(values))[:4]) for name, values in columns.items()}
    given = [group for group in (positive, negative) if group is not None]
    if label is None:
        # Codes are not looked for unasked, as another cohort may use them the other way round.
        holding = columns_with(cohort, *(given or [name for name in names if not name.isdigit()]))
        if not holding and not given:
            return cohort
    else:
        holding = [name for name in columns if name.casefold() == label.casefold()]
    if len({tuple(np.char.lower(columns[name])) for name in holding}) != 1:
        raise Question("Which column holds the new subjects' groups?", "label", choices)

    column, values = holding[0], columns[holding[0]]
    sizes = group_sizes(values)
    for option, group in (("positive", positive), ("negative", negative)):
        if group is not None and not find_group(values, group):
            raise Question(f"{column} has no group {group!r}. Which is meant?", option, sizes)
    patients, controls = (
        find_group(values, group if group is not None or name.isdigit() else name)
        for group, name in zip((positive, negative), names, strict=True)
    )
    if positive is not None and controls is None and (others := [name for name in sizes if name != patients]):
        if len(others) > 1:
            raise Question(f"Which group in {column} holds the controls?", "negative", others)
        controls = others[0]
    if patients == controls:
        raise Question(f"Which group in {column} holds the patients?", "positive", sizes)

    found = [f"{group} for {name}" for group, name in zip((patients, controls), names, strict=True) if group]
    # A code says less than the first cohort's name for its group.
    own = [
        group if group and not group.isdigit() else name
        for group, name in zip((patients, controls), names, strict=True)
    ]
    return replace(
        cohort,
        labels=(values == patients).astype(np.int64) - (values == controls),
        positive=own[0],
        negative=own[1],
        notes=(*cohort.notes, f"The groups come from {column}: {' and '.join(found)}."),
    )
