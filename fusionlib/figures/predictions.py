"""Why a model scored one subject as it did."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from plotly.graph_objects import Figure

from fusionlib.figures import theme
from fusionlib.figures.labels import region_label


def contribution_bars(
    edges: Sequence[Sequence[str]], values: NDArray[np.floating], positive: str, negative: str
) -> Figure:
    """What each edge, a pair of region names, adds to the score. The first is at the top."""
    places = np.arange(len(values))
    traces = [
        {
            "type": "bar", "orientation": "h", "x": values[side], "y": places[side], "showlegend": True,
            "name": f"toward {theme.shorten(group)}", "marker": {"color": theme.GROUP_COLOURS[sign]},
            "hovertemplate": "%{x:+.3g}<extra></extra>",
            "width": 0.8,  # or each side's bars fill the gaps between them
        }
        for sign, group in ((1, positive), (-1, negative))
        if (side := np.sign(values) == sign).any()
    ]  # fmt: skip
    names = [" – ".join(region_label(region) for region in pair) for pair in edges]
    return theme.new_figure(
        traces,
        height=110 + 22 * len(values),
        barmode="overlay",
        xaxis={"title": {"text": "Added to the score"}, "nticks": 4},
        yaxis={"tickvals": places, "ticktext": names, "autorange": "reversed", "showgrid": False},
    )
