"""A few edges to draw, and the traces that every picture of them shares.

A point that can be clicked carries its regions as `customdata`: two for an edge, one for a region.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fusionlib.array_types import FloatArray, Indices, Mask
from fusionlib.biomarkers.sentences import direction_names
from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.regions import Regions
from fusionlib.figures import theme
from fusionlib.figures.lobes import lobe_colours, lobe_members

if TYPE_CHECKING:
    import pandas as pd

Trace = dict[str, Any]
# The position of an edge among the links, and the points of a line that draws it.
Stroke = tuple[int, FloatArray]

_WIDTHS = (1.2, 2.0, 3.0, 4.2)


@dataclass(frozen=True, eq=False)
class Links:
    """A few edges to draw.

    Parameters
    ----------
    regions : Regions
        All the cohort's regions.
    ends : array of shape (n_edges, 2)
        The positions of each edge's regions.
    values : array of shape (n_edges,)
        A value's size is the line's width. Above 0 the edge is higher in the patients, and below 0 lower.
    positive, negative : str
        The names of the patients' group and the controls'.
    picked : tuple of int, default=()
        What to highlight: an edge's two regions, or one region with all its edges.
    marked : tuple of int, default=()
        The positions of the edges that were selected more often than by chance.
    names : dict of int to str, default=None
        What the signs +1 and -1 mean otherwise, such as `Biomarkers.direction_names`.
    """

    regions: Regions
    ends: Indices
    values: NDArray[np.floating]
    positive: str
    negative: str
    picked: tuple[int, ...] = ()
    marked: tuple[int, ...] = ()
    names: Mapping[int, str] | None = None

    @classmethod
    def from_table(
        cls,
        cohort: Cohort,
        table: "pd.DataFrame",
        picked: tuple[int, ...] = (),
        names: Mapping[int, str] | None = None,
    ) -> "Links":
        """Rows of `Biomarkers.edges`, an `edge_table` or a `template_table`, as wide as their effect.

        Parameters
        ----------
        cohort : Cohort
        table : DataFrame
        picked : tuple of int, default=()
        names : dict of int to str, default=None

        Returns
        -------
        Links
        """
        values = table["cohens_d" if "cohens_d" in table else "partial_r"].fillna(0).to_numpy()
        marked = tuple(np.flatnonzero(table.get("above_chance", ())).tolist())
        ends = table[["i", "j"]].to_numpy()
        return cls(cohort.regions, ends, values, cohort.positive, cohort.negative, picked, marked, names)

    def sign_name(self, sign: int) -> str:
        """What a value of this sign means, such as "lower in SCZ".

        Parameters
        ----------
        sign : int

        Returns
        -------
        str
        """
        if self.names is not None and sign:
            return theme.escape(self.names[sign])
        return direction_names(theme.shorten(self.positive)).get(sign, "no difference")

    @property
    def highlighted(self) -> Mask:
        """Which edges touch every picked region."""
        if not self.picked:
            return np.zeros(len(self.ends), dtype=bool)
        return np.isin(self.ends, self.picked).sum(axis=1) == len(self.picked)


def points_trace(points: NDArray[np.floating], **style: Any) -> Trace:
    """A scatter trace in two dimensions or three."""
    axes = dict(zip("xyz", np.ascontiguousarray(points.T, dtype=np.float32), strict=False))
    return {"type": "scatter3d" if "z" in axes else "scatter", "showlegend": False, **axes, **style}


def lines_trace(lines: Sequence[FloatArray], colour: str, width: float, **style: Any) -> Trace:
    gap = np.full((1, lines[0].shape[1]), np.nan)
    points = np.vstack([part for line in lines for part in (line, gap)])
    return points_trace(
        points, mode="lines", hoverinfo="skip", line={"color": colour, "width": width}, **style
    )


def link_traces(links: Links, strokes: Sequence[Stroke], scale: float = 1.0) -> list[Trace]:
    """The strokes in their direction's colour, with a legend, a halo if picked, and a point to click at each middle."""
    if not strokes:
        return []
    sizes = np.abs(links.values)
    widths = np.minimum(sizes / (sizes.max() or 1) * len(_WIDTHS), len(_WIDTHS) - 1).astype(int)
    highlighted = links.highlighted
    traces = []
    if halo := [line for edge, line in strokes if highlighted[edge]]:
        traces.append(lines_trace(halo, theme.HIGHLIGHT, 10 * scale, opacity=0.6, name="picked"))
    for sign in (1, -1, 0):
        colour, in_legend = theme.DIRECTION_COLOURS[sign], False
        signed = np.sign(links.values) == sign
        for level, width in reversed(list(enumerate(_WIDTHS))):
            if lines := [line for edge, line in strokes if signed[edge] and widths[edge] == level]:
                legend = {"name": links.sign_name(sign), "legendgroup": colour}
                traces.append(
                    lines_trace(
                        lines, colour, width * scale, opacity=0.85, showlegend=not in_legend, **legend
                    )
                )
                in_legend = True
    ends = links.ends[[edge for edge, _ in strokes]]
    middles = np.array([(line[(len(line) - 1) // 2] + line[len(line) // 2]) / 2 for _, line in strokes])
    click_targets = points_trace(
        middles,
        mode="markers",
        marker={"size": 9, "opacity": 0.01, "color": theme.NEUTRAL},
        customdata=ends.tolist(),
        hovertext=[" – ".join(theme.escape_all(pair)) for pair in links.regions.names[ends]],
        hoverinfo="text",
    )
    if (marked := np.isin([edge for edge, _ in strokes], links.marked)).any():
        diamond = {"symbol": "diamond", "size": 8, "color": "white", "line": {"color": "black", "width": 1.2}}
        diamonds = {"name": "above chance", "showlegend": True, "hoverinfo": "skip"}
        traces.append(points_trace(middles[marked], mode="markers", marker=diamond, **diamonds))
    return [*traces, click_targets]


def region_traces(
    regions: Regions,
    shown: Indices,
    points: FloatArray,
    sizes: NDArray[np.floating],
    picked: tuple[int, ...],
    *,
    by_lobe: bool,
) -> list[Trace]:
    """A dot at each point, for the region `shown` there: grey, or in its lobe's colour with a legend."""
    groups = lobe_members(regions) if by_lobe else {"": np.arange(len(regions))}
    colours = lobe_colours(regions) if by_lobe else {"": theme.NEUTRAL}
    traces = [
        points_trace(
            points[members],
            mode="markers",
            name=theme.shorten(lobe),
            showlegend=bool(lobe),
            marker={"size": sizes[members], "color": colours[lobe], "opacity": 0.9, "line": {"width": 0}},
            customdata=shown[members, None].tolist(),
            hovertext=theme.escape_all(regions.names[shown[members]]),
            hoverinfo="text",
        )
        for lobe, inside in groups.items()
        if (members := np.isin(shown, inside)).any()
    ]
    if (members := np.isin(shown, picked)).any():
        ring = {
            "size": sizes[members] + 8,
            "symbol": "circle-open",
            "color": theme.HIGHLIGHT,
            "line": {"width": 3},
        }
        traces.append(
            points_trace(points[members], mode="markers", marker=ring, hoverinfo="skip", name="picked")
        )
    return traces
