"""Held-out scores, subject by subject."""

from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from fusionlib.array_types import Mask
from fusionlib.biomarkers.covariates import is_numeric
from fusionlib.cohort.balance import is_known
from fusionlib.cohort.cohort import Cohort
from fusionlib.figures import theme
from fusionlib.figures.groups import group_members
from fusionlib.figures.links import Trace
from fusionlib.subjects.associations import Associations
from fusionlib.subjects.scores import SubjectScores

_SCORE_AXIS = {"title": {"text": "Held-out score"}, "zerolinecolor": theme.NEUTRAL}
_QUARTERS = ("Lowest", "Second", "Third", "Highest")


def scores_by_group(scores: SubjectScores) -> Figure:
    """Every tested subject's score, in a row for each group.

    Parameters
    ----------
    scores : SubjectScores

    Returns
    -------
    plotly.graph_objects.Figure
    """
    traces = []
    for row, (members, name, colour) in enumerate(group_members(scores.cohort, (1, -1))):
        shown = members & (scores.n_tests > 0)
        box = _box(colour) | {"x": scores.scores[shown], "y0": row, "orientation": "h"}
        traces.append(box | _subjects(scores.cohort, shown, name, colour))
    groups = {"tickvals": list(range(len(traces))), "ticktext": [trace["name"] for trace in traces]}
    return theme.new_figure(
        traces,
        height=220,
        showlegend=False,
        xaxis=_SCORE_AXIS,
        yaxis=groups | {"autorange": "reversed", "showgrid": False, "zeroline": False},
    )


def score_against_column(associations: Associations, column: str) -> Figure:
    """The score against one column, by group and with no adjustment: dots for numbers, and boxes for text.

    Parameters
    ----------
    associations : Associations
    column : str
        One of its `variables`.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    cohort, scores, values = associations.cohort, associations.scores, associations.variables[column]
    known = is_known(values) & np.isfinite(scores)
    axis: dict[str, Any] = {"title": {"text": theme.shorten(column, 40)}, "zeroline": False}
    levels = np.unique(values[known])
    if not is_numeric(values):
        axis |= {"tickvals": list(range(len(levels))), "ticktext": [theme.shorten(one, 16) for one in levels]}
    traces = []
    for side, (members, name, colour) in enumerate(group_members(cohort, (1, -1))):
        if not (shown := members & known).any():
            continue
        if is_numeric(values):
            trace: Trace = {"type": "scatter", "mode": "markers", "x": values[shown]}
        else:
            trace = _box(colour) | {
                "x": np.searchsorted(levels, values[shown]) + 0.4 * side - 0.2,
                "width": 0.34,
            }
        traces.append(trace | {"y": scores[shown]} | _subjects(cohort, shown, name, colour))
    return theme.new_figure(traces, height=300, showlegend=True, xaxis=axis, yaxis=_SCORE_AXIS)


def called_by_quartile(associations: Associations, column: str) -> Figure:
    """How often each quarter of each group is called a patient.

    Parameters
    ----------
    associations : Associations
    column : str
        A numeric one of its `variables`, by which the groups are divided.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    table, cohort = associations.by_quartile(column), associations.cohort
    traces = [
        {
            "type": "bar",
            "x": rows["quartile"].to_numpy(),
            "y": 100 * rows["called_patient"].to_numpy(),
            "name": theme.shorten(group),
            "marker": {"color": theme.GROUP_COLOURS[label]},
            "customdata": rows[["n", "lowest", "highest"]].to_numpy(),
            "hovertemplate": "%{y:.0f}% of %{customdata[0]}, from %{customdata[1]:.3g} to %{customdata[2]:.3g}",
        }
        for label, group in ((1, cohort.positive), (-1, cohort.negative))
        if len(rows := table[table["group"] == group])
    ]
    title = {"text": f"Quarter of the group, by {theme.shorten(column)}"}
    return theme.new_figure(
        traces,
        height=300,
        barmode="group",
        showlegend=True,
        xaxis={"title": title, "tickvals": [1, 2, 3, 4], "ticktext": _QUARTERS, "range": (0.5, 4.5)},
        yaxis={"title": {"text": "Called patients (%)"}, "range": (0, 100)},
    )


def _box(colour: str) -> Trace:
    return {
        "type": "box",
        "boxpoints": "all",
        "jitter": 0.7,
        "pointpos": 0,
        "hoveron": "points",
        "line": {"color": colour, "width": 1.5},
        "fillcolor": "rgba(0,0,0,0)",
    }


def _subjects(cohort: Cohort, shown: Mask, name: str, colour: str) -> Trace:
    return {
        "name": name,
        "marker": {"color": colour, "size": 5, "opacity": 0.65},
        "hovertext": theme.escape_all(cohort.subjects[shown]),
        "hoverinfo": "text",
    }
