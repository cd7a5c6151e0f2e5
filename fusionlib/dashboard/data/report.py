"""What was read, and its quality."""

import streamlit as st

from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.quality import WRONG_ORDER, Quality, check_quality
from fusionlib.dashboard.state.results import cached
from fusionlib.dashboard.widgets.display import show_figure, show_table
from fusionlib.dashboard.widgets.text import escape
from fusionlib.figures.quality import balance_plot, carpet_plot, typicality_plot


def show_cohort(cohort: Cohort) -> None:
    quality = cached(check_quality, cohort, doing="Checking the cohort…")
    _counts(cohort)
    for note in cohort.notes:
        if note.startswith(WRONG_ORDER):
            st.warning(escape(note), icon=":material/warning:")
    notes, subjects, scan, balance = st.tabs(
        ["Notes", "Subjects", "Carpet plot" if cohort.series else "Matrices", "Group balance"]
    )
    with notes:
        _notes(cohort, quality)
    with subjects:
        _subjects(cohort, quality)
    with scan:
        _scan(cohort, quality)
    with balance:
        _balance(cohort, quality)


def _counts(cohort: Cohort) -> None:
    counts = [
        ("Subjects", str(cohort.n_subjects)),
        *((name, str(n)) for name, n in cohort.group_sizes.items()),
    ]
    counts.append(("Regions", str(cohort.n_regions)))
    for title, values in (
        ("Volumes", [len(s) for s in cohort.series or ()]),
        ("TR (s)", () if cohort.tr is None else cohort.tr),
    ):
        if len(values):
            counts.append((title, "–".join(dict.fromkeys(f"{end(values):g}" for end in (min, max)))))
    with st.container(horizontal=True, key="counts"):
        for title, value in counts:
            st.metric(escape(title), value)


def _notes(cohort: Cohort, quality: Quality) -> None:
    read, found = st.columns(2, gap="large")
    atlas = (
        ()
        if cohort.regions.coordinates is not None
        else ("With no region coordinates there are no brain pictures.",)
    )
    clean = (
        "No short scans or outliers"
        + ", and no covariate differs clearly by group" * bool(len(quality.balance))
        + ".",
    )
    for column, title, lines in (
        (read, "How it was read", cohort.notes + atlas),
        (found, "Quality", quality.findings or clean),
    ):
        column.markdown(f"**{title}**\n" + "".join(f"\n- {escape(line)}" for line in lines[:40]))
        if len(lines) > 40:
            column.dataframe({"More notes": lines[40:]}, hide_index=True, height=200)


def _subjects(cohort: Cohort, quality: Quality) -> None:
    rows = quality.subjects.sort_values("Flags", key=lambda flags: flags == "", kind="stable")
    rows = rows.drop(
        columns=[c for c in ("Volumes", "Dead regions") if not rows[c].dropna().astype(bool).any()]
    )
    formats = {
        "Subject": st.column_config.TextColumn(width=180),
        "Flags": st.column_config.TextColumn(width=170),
        "Typicality": st.column_config.NumberColumn(format="%.2f"),
    }
    caption = "Flagged subjects come first. Nobody is left out for a flag."
    show_table(rows, "subjects", caption, height=min(280, 36 * (len(rows) + 1)), column_config=formats)
    caption = "Typicality: how much each network resembles the mean of the others. Crosses are outliers."
    show_figure(typicality_plot(cohort, quality.subjects), "typicality", caption)


@st.fragment
def _scan(cohort: Cohort, quality: Quality) -> None:
    flags = quality.subjects["Flags"].tolist()
    subject = st.selectbox(
        "Subject",
        range(cohort.n_subjects),
        format_func=lambda row: (
            f"{cohort.subjects[row]} ({flags[row]})" if flags[row] else str(cohort.subjects[row])
        ),
        width=420,
    )
    caption = (
        "Each row is a region's signal. Vertical stripes suggest motion or a global signal; "
        "a pink row is constant or missing."
    )
    show_figure(carpet_plot(cohort, subject), "carpet", caption if cohort.series else "Pearson correlations.")


def _balance(cohort: Cohort, quality: Quality) -> None:
    if quality.balance.empty:
        st.info(
            "Add a participants table with site, age, sex or motion to see whether the groups differ in them."
        )
        return
    formats = {
        "Patients": st.column_config.TextColumn(cohort.positive),
        "Controls": st.column_config.TextColumn(cohort.negative),
        "p": st.column_config.NumberColumn(format="%.2g"),
    }
    caption = (
        "Numbers are mean ± SD. Where the groups differ, a classifier may learn that and not the diagnosis."
    )
    show_table(quality.balance, "balance", caption, column_config=formats)
    columns = st.columns(2)
    for place, covariate in enumerate(quality.balance["Covariate"]):
        with columns[place % 2]:
            show_figure(balance_plot(cohort, covariate), f"balance_{place}")
