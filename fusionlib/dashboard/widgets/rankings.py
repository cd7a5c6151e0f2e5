"""The ranked tables of edges and regions, in the user's own words."""

from typing import Any

import pandas as pd
import streamlit as st
from streamlit.column_config import CheckboxColumn, NumberColumn, ProgressColumn, TextColumn

from fusionlib.biomarkers.sentences import direction_names
from fusionlib.cohort.cohort import Cohort
from fusionlib.dashboard.widgets.display import show_table
from fusionlib.dashboard.widgets.inputs import remembered
from fusionlib.dashboard.widgets.picking import Picker

_ROW_PIXELS, _MOST_ROWS = 28, 10


def show_ranking(table: pd.DataFrame, name: str, cohort: Cohort, picker: Picker, caption: str) -> None:
    """An edge, region or template table whose rows can be picked."""
    columns = _columns(cohort, table)
    if "direction" in table:
        table = table.assign(direction=table["direction"].map(direction_names(cohort.positive)).fillna(""))
    show_table(
        table,
        name,
        caption,
        column_config=columns,
        column_order=[column for column in columns if column in table and (table[column] != "").any()],
        row_height=_ROW_PIXELS,
        height=35 + _ROW_PIXELS * min(len(table), _MOST_ROWS),
        **picker.table_options(table),
    )


def top_slider(noun: str, available: int, default: int, most: int) -> int:
    """How many of the best `noun` to show. The choice outlives settings under which there are fewer."""
    chosen = remembered(
        st.slider, f"Top {noun}", f"top_{noun}", default, min_value=1, max_value=most, width=240
    )
    return min(chosen, available)


def _columns(cohort: Cohort, table: pd.DataFrame) -> dict[str, Any]:
    most_important = float(table["importance"].max()) if "importance" in table else 0
    pearson = "The group's mean Pearson correlation, before fusion."
    return {
        "region": TextColumn("Region"),
        "lobe": TextColumn("Lobe"),
        "region_a": TextColumn("Region"),
        "region_b": TextColumn("Region"),
        "direction": TextColumn("Pearson r is", help="Which group has the higher mean correlation."),
        "in_model": CheckboxColumn(
            "In the model", help="The others would enter, in this order, at a larger C."
        ),
        "above_chance": CheckboxColumn(
            "Above chance", help="Selected more often than the best one is in 95% of the label shuffles."
        ),
        "importance": ProgressColumn(
            "Importance",
            format="%.2g",
            min_value=0,
            max_value=most_important or 1,
            width=105,
            help="For the L1-SVM, the weight times the edge's standard deviation. For ridge, the activation "
            "pattern. For a region, the sum over its edges.",
        ),
        "edges": NumberColumn("Edges"),
        "higher": NumberColumn("Higher", help="Its edges whose Pearson r is higher in the patients."),
        "lower": NumberColumn("Lower", help="Its edges whose Pearson r is lower in the patients."),
        "weight": NumberColumn("Weight", format="%.3g", help="In the classifier's score."),
        "difference": NumberColumn("G − H", format="%.4f"),
        "mean_r_patients": NumberColumn(f"r {cohort.positive[:16]}", format="%.2f", help=pearson),
        "mean_r_controls": NumberColumn(f"r {cohort.negative[:16]}", format="%.2f", help=pearson),
        "cohens_d": NumberColumn(
            "Cohen's d",
            format="%.2f",
            help="Of the Pearson values, patients minus controls. Edges picked for differing overstate it.",
        ),
        "planted": CheckboxColumn("Planted", help="The simulation made this edge differ between the groups."),
    }
