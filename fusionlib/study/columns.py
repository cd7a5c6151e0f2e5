"""The columns of the ranked tables: which are shown, in what order, under what title and to how many digits."""

from typing import NamedTuple

import pandas as pd

from fusionlib.cohort.cohort import Cohort


class Column(NamedTuple):
    """`format` is as for the % operator, and "" for text or a tick."""

    title: str
    format: str = ""
    meaning: str = ""


def shown_columns(table: pd.DataFrame, cohort: Cohort) -> dict[str, Column]:
    """Those of the table's columns that people see, leaving out any that is blank."""
    pearson = "The group's mean Pearson correlation, before fusion."
    columns = {
        "region": Column("Region"),
        "lobe": Column("Lobe"),
        "region_a": Column("Region"),
        "region_b": Column("Region"),
        "direction": Column("Direction", "%+d"),
        "above_chance": Column(
            "Above chance", "", "Selected more often than the best is in 95% of shuffles."
        ),
        "importance": Column(
            "Importance",
            "%.2g",
            "For the L1-SVM, the weight times the edge's standard deviation. For ridge, the activation pattern. "
            "For a region, the sum over its edges.",
        ),
        "edges": Column("Edges", "%d"),
        "weight": Column("Weight", "%.3g", "In the classifier's score."),
        "difference": Column("G − H", "%.4f"),
        "mean_r_patients": Column(f"r {cohort.positive}", "%.2f", pearson),
        "mean_r_controls": Column(f"r {cohort.negative}", "%.2f", pearson),
        "cohens_d": Column(
            "Cohen's d", "%.2f", "Patients minus controls. Edges picked for differing overstate it."
        ),
        "planted": Column("Planted", "", "The simulation made this edge differ between the groups."),
    }
    return {name: column for name, column in columns.items() if name in table and (table[name] != "").any()}


def as_text(table: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """The shown columns under their titles, with every cell written out."""

    def written(cell: object, column: Column) -> str:
        if isinstance(cell, bool):
            return "yes" if cell else ""
        if pd.isna(cell):
            return "n/a"
        return column.format % cell if column.format else str(cell)

    columns = shown_columns(table, cohort)
    cells = {name: [written(cell, column) for cell in table[name]] for name, column in columns.items()}
    return pd.DataFrame(cells).set_axis([column.title for column in columns.values()], axis=1)
