"""Edges and regions on the brain. Each figure needs the regions' coordinates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from plotly.graph_objects import Figure

from fusionlib.array_types import FloatArray, Indices
from fusionlib.cohort.regions import Regions
from fusionlib.errors import InputError
from fusionlib.figures import theme
from fusionlib.figures.anatomy import VIEWS, cortex, outline, project, visible
from fusionlib.figures.labels import region_label
from fusionlib.figures.links import Links, Trace, lines_trace, link_traces, points_trace, region_traces

# Where each view's origin lies on the figure's one pair of axes, in millimetres.
_ORIGINS = {"left": (-192, -5), "top": (0, 18), "right": (192, -5)}
_NAMED_REGIONS = 6
# Around the middle of a side view; staggered, so that long names do not collide.
_LABEL_POSITIONS = ((-52, 86), (0, 99), (52, 86), (-52, -88), (0, -101), (52, -88))


def glass_brain(links: Links, *, warning: str = "", height: int = 330) -> Figure:
    """From the left, the top and the right. An edge between the hemispheres shows from the top only.

    Parameters
    ----------
    links : Links
        The edges to draw.
    warning : str, default=""
        A caveat, which stays with the figure wherever it goes.
    height : int, default=330
        In pixels.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    coordinates = _coordinates(links.regions)
    strokes = [
        (edge, _position_in(coordinates[pair], view))
        for view in VIEWS
        for edge, pair in enumerate(links.ends)
        if visible(coordinates[pair], view).all()
    ]
    shown, points = _in_every_view(coordinates, np.union1d(links.ends, links.picked).astype(np.intp))
    dots = region_traces(links.regions, shown, points, np.full(len(shown), 6.0), links.picked, by_lobe=False)
    return _glass_figure([*link_traces(links, strokes), *dots], [], warning, height)


def region_brain(
    regions: Regions,
    ranked: Indices,
    importance: FloatArray,
    picked: tuple[int, ...] = (),
    *,
    warning: str = "",
) -> Figure:
    """The `ranked` regions as spheres whose area follows their `importance`; the first few are named.

    Parameters
    ----------
    regions : Regions
        With coordinates.
    ranked : array of int
        The positions of the regions to draw, best first.
    importance : array of float
        One value, 0 or more, for each of `ranked`.
    picked : tuple of int, default=()
        Regions to ring.
    warning : str, default=""
        A caveat, which stays with the figure wherever it goes.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    coordinates = _coordinates(regions)
    diameters = np.full(len(regions), 5.0)
    diameters[ranked] = np.maximum(26 * np.sqrt(importance / (importance.max(initial=0) or 1)), 5)
    shown, points = _in_every_view(coordinates, np.union1d(ranked, picked).astype(np.intp))
    traces = region_traces(regions, shown, points, diameters[shown], picked, by_lobe=True)
    return _glass_figure(traces, _region_labels(regions, ranked[:_NAMED_REGIONS]), warning, 370)


def connectome_3d(links: Links, *, warning: str = "") -> Figure:
    """The edges inside a see-through cortex that can be turned.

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
    coordinates = _coordinates(links.regions)
    vertices, triangles = cortex()
    surface = points_trace(vertices) | dict(zip("ijk", np.ascontiguousarray(triangles.T), strict=True))
    surface |= {"type": "mesh3d", "color": theme.NEUTRAL, "opacity": 0.1, "hoverinfo": "skip"}
    shown = np.union1d(links.ends, links.picked).astype(np.intp)
    sides = np.array([[-80.0, -20, 10], [80, -20, 10]])
    traces = [
        surface,
        *link_traces(links, list(enumerate(coordinates[links.ends])), scale=2.2),
        *region_traces(
            links.regions, shown, coordinates[shown], np.full(len(shown), 9.0), links.picked, by_lobe=False
        ),
        points_trace(sides, mode="text", text=["L", "R"], textfont={"size": 16}, hoverinfo="skip"),
    ]
    hidden = {"visible": False, "showspikes": False}
    scene = {"xaxis": hidden, "yaxis": hidden, "zaxis": hidden, "aspectmode": "data"}
    return theme.new_figure(
        traces,
        height=440,
        scene=scene | {"camera": {"eye": {"x": -1.15, "y": 0.45, "z": 0.4}}},
        legend=theme.LEGEND_BELOW,
        annotations=theme.warning_notes(warning),
    )


def _coordinates(regions: Regions) -> FloatArray:
    if regions.coordinates is None:
        raise InputError(
            "A picture of the brain needs the regions' coordinates. Load the cohort with an atlas."
        )
    return regions.coordinates


def _position_in(coordinates: FloatArray, view: str) -> FloatArray:
    return project(coordinates, view) + _ORIGINS[view]


def _in_every_view(coordinates: FloatArray, regions: Indices) -> tuple[Indices, FloatArray]:
    """Each region once for every view that shows it, and its point there."""
    shown = {view: regions[visible(coordinates[regions], view)] for view in VIEWS}
    points = [_position_in(coordinates[inside], view) for view, inside in shown.items()]
    return np.concatenate(list(shown.values())), np.vstack(points)


def _region_labels(regions: Regions, named: Indices) -> list[dict[str, Any]]:
    """Names above and below the side views, each with a line to its sphere and a slot of its own."""
    coordinates = _coordinates(regions)
    slots = {
        view: [(_ORIGINS[view][0] + middle + across, up) for across, up in _LABEL_POSITIONS]
        for view, middle in (("left", 18), ("right", -18))
    }
    tags = []
    for region in named:
        view = "left" if coordinates[region, 0] < 0 else "right"
        point = _position_in(coordinates[[region]], view)[0]
        nearest = np.linalg.norm(slots[view] - point, axis=1).argmin()
        slot = slots[view].pop(nearest)
        tags.append({
            "text": region_label(regions.names[region]), "x": point[0], "y": point[1],
            "ax": slot[0], "ay": slot[1], "axref": "x", "ayref": "y", "font": {"size": 11},
            "arrowhead": 0, "arrowwidth": 1, "arrowcolor": theme.NEUTRAL,
        })  # fmt: skip
    return tags


def _glass_figure(traces: Sequence[Trace], notes: list[dict[str, Any]], warning: str, height: int) -> Figure:
    main = [outline(view)[0] + _ORIGINS[view] for view in VIEWS]
    fine = [outline(view)[1] + _ORIGINS[view] for view in VIEWS]
    glass = [lines_trace(fine, theme.FAINT, 0.8), lines_trace(main, theme.NEUTRAL, 1.1)]
    sides = (("L", -250, 62), ("L", -62, 80), ("R", 62, 80), ("R", 250, 62))
    hidden = {"visible": False, "constrain": "domain"}
    return theme.new_figure(
        [*glass, *traces],
        height=height,
        margin={"l": 0, "r": 0, "t": 24 if warning else 0, "b": 0},
        xaxis=hidden | {"range": (-278, 278)},
        yaxis=hidden | {"range": (-112, 108) if notes else (-94, 96), "scaleanchor": "x"},
        legend=theme.LEGEND_BELOW,
        annotations=[*(theme.note(*side) for side in sides), *notes, *theme.warning_notes(warning)],
    )
