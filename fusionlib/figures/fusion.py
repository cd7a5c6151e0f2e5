"""What fusion did to one subject, and how the solver got there."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from plotly.graph_objects import Figure

from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.regions import Regions
from fusionlib.connectivity.edges import edge_ends
from fusionlib.connectivity.views import VIEWS, compute_view
from fusionlib.figures import theme
from fusionlib.figures.heatmaps import Panel, colour_limit, network_heatmaps
from fusionlib.figures.lobes import lobe_colours, lobe_members, lobe_order

Matrix = NDArray[np.floating]

_HISTORY_TITLES = {
    "step": "Step size",
    "objective": "Objective J",
    "fit": "Fit to the views",
    "templates": "Template term (α)",
    "neighbours": "Neighbour term (β)",
}


def subject_views(cohort: Cohort, subject: int, names: Sequence[str]) -> dict[str, Matrix]:
    return {name: compute_view(cohort, name, slice(subject, subject + 1))[0] for name in names}


def strongest_edge(correlations: Matrix) -> tuple[int, int]:
    ends = edge_ends(len(correlations))
    first, second = ends[correlations[tuple(ends.T)].argmax()]
    return first, second


def subject_heatmaps(
    views: Mapping[str, Matrix], fused: Matrix, regions: Regions, *, side: int = 0
) -> Figure:
    """One subject's views, by name, beside the fused network."""
    panels = [
        Panel(VIEWS[name].title, graph, VIEWS[name].unit, True, VIEWS[name].limit)
        for name, graph in views.items()
    ]
    return network_heatmaps([*panels, Panel("Fused network", fused, "weight", False)], regions, side=side)


def template_heatmaps(H: Matrix, G: Matrix, regions: Regions, positive: str, negative: str) -> Figure:
    limit = colour_limit(H, G)
    panels = [
        Panel(f"H · {negative}", H, "weight", False, limit),
        Panel(f"G · {positive}", G, "weight", False, limit),
        Panel("G − H", G - H, "difference", True, float(f"{np.abs(G - H).max() * 0.7:.2g}") or 1.0),
    ]
    return network_heatmaps(panels, regions)


def connection_counts(network: Matrix, regions: Regions) -> Figure:
    """How many connections each region's row of a fused network keeps."""
    counts = np.count_nonzero(network, axis=1)
    places = np.argsort(lobe_order(regions))
    members, colours = lobe_members(regions), lobe_colours(regions)
    traces = [
        {
            "type": "bar", "name": theme.shorten(lobe), "x": places[inside], "y": counts[inside],
            "marker": {"color": colours[lobe], "line": {"width": 0}},
            "hovertext": theme.escape_all(regions.names[inside]),
            "hovertemplate": "%{hovertext}: %{y} connections<extra></extra>",
        }
        for lobe, inside in members.items()
    ]  # fmt: skip
    return theme.new_figure(
        traces,
        height=280,
        barmode="overlay",
        bargap=0.15 if len(regions) <= 150 else 0,
        showlegend=False,
        xaxis={
            "tickvals": [places[inside].mean() for inside in members.values()],
            "ticktext": [theme.shorten(lobe, 16) or "Regions" for lobe in members],
            "tickfont": {"size": 11},
        },
        yaxis={"title": {"text": "Connections kept"}},
    )


def convergence(history: np.recarray, tol: float) -> Figure:
    """The step size on a log axis, then J and each of its terms on an axis of its own."""
    iterations = np.arange(1, len(history) + 1)
    traces, layout = list[dict[str, Any]](), dict[str, Any](annotations=[])
    columns = theme.spans(len(_HISTORY_TITLES), 0.06)
    for number, (field, title) in enumerate(_HISTORY_TITLES.items()):
        suffix = theme.axis_suffix(number)
        traces.append({
            "type": "scatter", "x": iterations, "y": np.array(history[field]),
            "xaxis": f"x{suffix}", "yaxis": f"y{suffix}",
            "mode": "lines+markers" if len(history) < 30 else "lines",
            "line": {"color": theme.NEUTRAL if number else theme.ACCENT}, "marker": {"size": 5},
            "hovertemplate": "Iteration %{x}: %{y:.5g}<extra></extra>",
        })  # fmt: skip
        last = max(len(history), 5)
        layout[f"xaxis{suffix}"] = {
            "domain": columns[number], "anchor": f"y{suffix}", "range": (1 - last / 25, last * 1.04),
            "tickvals": (1, (last + 1) // 2, last), "fixedrange": True,
            "title": {"text": "Iteration", "standoff": 2, "font": {"size": 12}},
        }  # fmt: skip
        layout[f"yaxis{suffix}"] = {
            "anchor": f"x{suffix}",
            "nticks": 4,
            "fixedrange": True,
            "zeroline": False,
        }
        layout["annotations"].append(theme.panel_title(title, number))
    layout["yaxis"] |= {"type": "log", "dtick": 1, "exponentformat": "power"}
    if tol:
        traces.append({
            "type": "scatter", "x": (0, 2 * last), "y": (tol, tol), "mode": "lines", "hoverinfo": "skip",
            "line": {"color": theme.NEUTRAL, "dash": "dot", "width": 1.5},
        })  # fmt: skip
    return theme.new_figure(
        traces, height=170, margin=theme.fixed_margin(44, 8, 24, 42), showlegend=False, **layout
    )
