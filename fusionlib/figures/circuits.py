"""Edges without anatomy: around a circle, and counted by lobe."""

import html
from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from fusionlib.array_types import FloatArray
from fusionlib.cohort.regions import Regions
from fusionlib.figures import theme
from fusionlib.figures.anatomy import bezier
from fusionlib.figures.labels import region_label
from fusionlib.figures.links import Links, link_traces, region_traces
from fusionlib.figures.lobes import lobe_members, lobe_order, lobe_sums

# The least angle between two labels, in radians.
_LABEL_GAP = 0.065


def ring_angles(regions: Regions) -> FloatArray:
    """Each region's angle, lobe by lobe from the top, with the left hemisphere on the left if known."""
    order = lobe_order(regions)
    if regions.coordinates is not None:
        left = regions.coordinates[order, 0] < 0
        order = np.concatenate([order[~left], order[left][::-1]])
    return np.pi / 2 - 2 * np.pi * (np.argsort(order) + 0.5) / len(order)


def connectogram(links: Links, *, warning: str = "") -> Figure:
    """Every region on a circle, and the edges as chords. The ends of the first edges are named first.

    Parameters
    ----------
    links : Links
        The edges to draw.
    warning : str, default=""
        A caveat, which stays with the figure wherever it goes.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    regions = links.regions
    angles = ring_angles(regions)
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    chords = [bezier(np.array([a, (a + b) * 0.15, b]), 21) for a, b in points[links.ends]]
    sizes = np.full(len(regions), np.clip(800 / len(regions), 4, 10))
    traces = [
        *link_traces(links, list(enumerate(chords))),
        *region_traces(regions, np.arange(len(regions)), points, sizes, links.picked, by_lobe=True),
    ]
    named: list[int] = []
    for region in dict.fromkeys([*links.picked, *links.ends.ravel().tolist()]):
        if (np.linalg.norm(points[named] - points[region], axis=1) >= _LABEL_GAP).all():
            named.append(region)
    hidden = {"visible": False, "range": (-1.72, 1.72), "constrain": "domain"}
    labels = [_radial_label(regions.names[region], angles[region]) for region in named]
    return theme.new_figure(
        traces,
        height=580,
        xaxis=hidden,
        yaxis=hidden | {"scaleanchor": "x"},
        legend={"x": 1, "y": 0.5, "xanchor": "right", "tracegroupgap": 0, "itemsizing": "constant"},
        annotations=[*labels, *theme.warning_notes(warning)],
    )


def lobe_summary(links: Links, *, warning: str = "") -> Figure:
    """How many of the edges join each pair of lobes, and whom they favour.

    Parameters
    ----------
    links : Links
        The edges to draw.
    warning : str, default=""
        A caveat, which stays with the figure wherever it goes.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    lobes = list(lobe_members(links.regions))
    names = theme.escape_all(lobes)
    positive = lobe_sums(links.regions, links.ends, (links.values > 0).astype(float))
    negative = lobe_sums(links.regions, links.ends, (links.values < 0).astype(float))
    counts = lobe_sums(links.regions, links.ends, np.ones(len(links.ends)))
    trace = {
        "type": "heatmap", "x": names, "y": names, "z": counts, "zmin": 0, "colorscale": theme.SEQUENTIAL,
        "showscale": False, "xgap": 2, "ygap": 2, "customdata": np.dstack([positive, negative]).tolist(),
        "hovertemplate": f"%{{y}} – %{{x}}<br>%{{customdata[0]}} {links.sign_name(1)}"
        f"<br>%{{customdata[1]}} {links.sign_name(-1)}<extra></extra>",
    }  # fmt: skip
    tag: dict[str, Any] = {"font": {"color": "white", "size": 13}, "bgcolor": "rgba(0,0,0,0.45)"}
    axis = {"type": "category", "tickvals": names, "ticktext": [theme.shorten(lobe) for lobe in lobes]}
    axis |= theme.FRAME | {"constrain": "domain"}
    return theme.new_figure(
        [trace],
        height=420,
        xaxis=axis,
        yaxis=axis | {"autorange": "reversed", "scaleanchor": "x"},
        annotations=[
            theme.note(f"{counts[row, column]:.0f}", column, row, **tag)
            for row, column in np.argwhere(counts)
        ]
        + theme.warning_notes(warning),
    )


def _radial_label(name: str, angle: float) -> dict[str, Any]:
    # plotly turns a label about its middle, so move it outward by about half its length in pixels.
    label = region_label(name)
    offset = 10 + 2.7 * len(html.unescape(label))
    x, y = np.cos(angle), np.sin(angle)
    return theme.note(
        label,
        x,
        y,
        xshift=offset * x,
        yshift=offset * y,
        xanchor="center",
        yanchor="middle",
        textangle=(90 - np.degrees(angle)) % 180 - 90,
        font={"size": 11},
    )
