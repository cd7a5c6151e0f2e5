"""Ranked edges and regions in the brain, for the findings and for the classifier alike."""

from functools import partial

import pandas as pd
import streamlit as st

from fusionlib.cohort.cohort import Cohort
from fusionlib.dashboard.widgets.display import show_figure
from fusionlib.dashboard.widgets.inputs import remembered
from fusionlib.dashboard.widgets.panels import ask_for_atlas
from fusionlib.dashboard.widgets.text import escape
from fusionlib.figures.brain import connectome_3d, glass_brain, region_brain
from fusionlib.figures.circuits import connectogram, lobe_summary
from fusionlib.figures.links import Links

CLICKABLE = ("edge_brain", "edge_brain_3d", "connectogram", "region_brain")
# Title: the figure's name, its function, and what it shows.
_PICTURES = {
    "Glass brain": ("edge_brain", glass_brain, "An edge between the hemispheres shows only from the top."),
    "3-D": ("edge_brain_3d", connectome_3d, "Drag to turn the brain."),
    "Circle": ("connectogram", connectogram, "Every region lies on the circle."),
    "Lobes": ("lobe_summary", lobe_summary, "How many of the edges shown join each pair of lobes."),
}


def pick_picture(cohort: Cohort) -> str:
    titles = ["Circle"] if cohort.regions.coordinates is None else ["Glass brain", "3-D", "Circle"]
    if cohort.regions.lobes is not None:
        titles.append("Lobes")
    return remembered(
        st.segmented_control,
        "Picture",
        "picture",
        titles[0],
        options=titles,
        required=True,
        label_visibility="collapsed",
    )


def show_edges(links: Links, picture: str, warning: str, ranking: str) -> None:
    name, draw, caption = _PICTURES[picture]
    still = partial(glass_brain, links, warning=warning) if picture == "3-D" else None
    show_figure(draw(links, warning=warning), name, f"{escape(ranking)} {caption}", still=still)
    if links.regions.coordinates is None:
        ask_for_atlas()


def show_regions(
    cohort: Cohort, top: pd.DataFrame, column: str, picked: tuple[int, ...], warning: str, caption: str
) -> None:
    if cohort.regions.coordinates is None:
        if warning:
            st.warning(escape(warning), icon=":material/warning:")
        ask_for_atlas()
        return
    sizes = top[column].fillna(0).to_numpy()
    show_figure(
        region_brain(cohort.regions, top["i"].to_numpy(), sizes, picked, warning=warning),
        "region_brain",
        caption,
    )
