"""Asking which of the new subjects are patients and which controls."""

import streamlit as st

from fusionlib.cohort.cohort import Cohort
from fusionlib.dashboard.state.results import cached
from fusionlib.dashboard.widgets.inputs import remembered
from fusionlib.dashboard.widgets.text import escape
from fusionlib.errors import Question
from fusionlib.io.participants.groups import group_sizes
from fusionlib.io.participants.known_groups import columns_with, find_group, group_columns, with_known_groups

_NOT_KNOWN, _NOBODY = "(not known)", "(nobody)"


def ask_known_groups(subjects: Cohort, names: tuple[str, str]) -> Cohort:
    """The subjects with the groups that the user points out. `names` are the first cohort's groups."""
    columns = group_columns(subjects)
    if not columns:
        st.caption(
            "To give their groups, put each group in a folder of its own, or add a participants table."
        )
        return subjects

    def ask(label: str, name: str, default: str, options: list[str]) -> str:
        key = f"known_{name}_{subjects.fingerprint[:8]}"
        return remembered(st.selectbox, label, key, default, options=options, width=220)

    automatic = _labelled(subjects, names)
    is_found = isinstance(automatic, Cohort) and automatic.labels.any()
    default = columns_with(subjects, *names)[0] if is_found else _NOT_KNOWN
    with st.container(horizontal=True):
        column = ask("Their groups are in", "label", default, [_NOT_KNOWN, *columns])
        if column == _NOT_KNOWN:
            return subjects
        values, groups = columns[column], list(group_sizes(columns[column]))
        found = [None if name.isdigit() else find_group(values, name) for name in names]
        positive = ask("Patient group", f"positive_{column}", found[0] or _NOBODY, [_NOBODY, *groups])
        others = [group for group in groups if group != positive]
        if positive != _NOBODY and len(others) == 1:
            negative = others[0]
        else:
            negative = ask("Control group", f"negative_{column}", found[1] or _NOBODY, [_NOBODY, *others])
    chosen = [None if group == _NOBODY else group for group in (positive, negative)]
    if not any(chosen):
        return subjects
    labelled = cached(_labelled, subjects, names, column, *chosen, doing="Reading the groups…")
    if isinstance(labelled, str):
        st.info(escape(labelled), icon=":material/help:")
        return subjects
    return labelled


def _labelled(subjects: Cohort, names: tuple[str, str], *answers: str | None) -> Cohort | str:
    """The labelled subjects, or the question that is still open."""
    try:
        return with_known_groups(subjects, names, *answers)
    except Question as question:
        return question.prompt
