"""Subjects, coloured by group."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from plotly.graph_objects import Figure

from fusionlib.cohort.cohort import Cohort
from fusionlib.connectivity.edges import edge_features
from fusionlib.figures import theme
from fusionlib.figures.labels import region_label
from fusionlib.fusion.solver import fuse
from fusionlib.settings import Settings


def edge_by_group(cohort: Cohort, first: int, second: int) -> Figure:
    """The Pearson values of one edge. Fused values would not do: the labels are written into those."""
    values = cohort.correlations[:, first, second]
    traces = [
        {
            "type": "box", "x": values[inside], "y0": place, "orientation": "h", "name": name,
            "boxpoints": "all", "jitter": 0.7, "pointpos": 0, "boxmean": True, "hoveron": "points",
            "marker": {"color": colour, "size": 5, "opacity": 0.6}, "line": {"color": colour, "width": 1.5},
            "fillcolor": "rgba(0,0,0,0)", "text": theme.escape_all(cohort.subjects[inside]),
            "hovertemplate": "%{text}: r = %{x:.2f}<extra></extra>",
        }
        for place, (inside, name, colour) in enumerate(_groups(cohort))
    ]  # fmt: skip
    ticks = [f"{name}<br>mean {values[inside].mean():.2f}" for inside, name, _ in _groups(cohort)]
    title = " – ".join(region_label(cohort.regions.names[region], 22) for region in (first, second))
    return theme.new_figure(
        traces,
        height=280,
        showlegend=False,
        annotations=[theme.panel_title(title, 0)],
        xaxis={"title": {"text": "Pearson r"}, "zeroline": False},
        yaxis={"tickvals": list(range(len(ticks))), "ticktext": ticks, "autorange": "reversed"}
        | {"showgrid": False, "zeroline": False},
    )


def principal_plane(features: NDArray[np.floating]) -> NDArray[np.float64]:
    """Each row's (n_subjects, 2) scores on the first two principal components."""
    centred = features - features.mean(axis=0)
    variances, vectors = np.linalg.eigh((centred @ centred.T).astype(np.float64))
    scores = (vectors[:, -2:] * np.sqrt(np.maximum(variances[-2:], 0)))[:, ::-1]
    # A component's sign is arbitrary; fixing it keeps the map from flipping as a slider moves.
    return scores * np.where((scores**3).sum(axis=0) < 0, -1, 1)


def pearson_plane(cohort: Cohort) -> NDArray[np.float64]:
    return principal_plane(edge_features(cohort.correlations))


def fused_plane(cohort: Cohort, settings: Settings, use_labels: bool) -> NDArray[np.float64]:
    return principal_plane(edge_features(fuse(cohort, settings, use_labels=use_labels).networks))


def subject_maps(cohort: Cohort, planes: Mapping[str, NDArray[np.float64]]) -> Figure:
    """The subjects in each of several titled planes, side by side."""
    traces, layout = [], dict[str, Any](annotations=[])
    columns = theme.spans(len(planes), 0.025)
    for number, (title, points) in enumerate(planes.items()):
        suffix = theme.axis_suffix(number)
        traces += [
            {
                "type": "scatter", "mode": "markers", "x": points[inside, 0], "y": points[inside, 1],
                "xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "name": name, "legendgroup": colour,
                "marker": {"color": colour, "size": 7 if cohort.n_subjects < 300 else 4, "opacity": 0.75},
                "showlegend": number == 0, "text": theme.escape_all(cohort.subjects[inside]),
                "hovertemplate": "%{text}<extra></extra>",
            }
            for inside, name, colour in _groups(cohort)
        ]  # fmt: skip
        frame = theme.FRAME | {"showticklabels": False, "zeroline": False}
        layout[f"xaxis{suffix}"] = frame | {"domain": columns[number], "anchor": f"y{suffix}"}
        layout[f"yaxis{suffix}"] = frame | {"anchor": f"x{suffix}"}
        layout["annotations"].append(theme.panel_title(title, number))
    return theme.new_figure(traces, height=320, legend=theme.LEGEND_BELOW, **layout)


def _groups(cohort: Cohort) -> Iterator[tuple[NDArray[np.bool_], str, str]]:
    """The members, name and colour of each group that has members."""
    for label, colour in theme.GROUP_COLOURS.items():
        if (inside := cohort.labels == label).any():
            yield inside, theme.shorten(cohort.group_names[inside][0]), colour
