"""The Export page's main figure, with the choices about how it looks."""

from functools import partial

import streamlit as st

from fusionlib.cohort.cohort import Cohort
from fusionlib.dashboard.state.results import cached
from fusionlib.dashboard.widgets.downloads import download, format_buttons
from fusionlib.dashboard.widgets.inputs import remembered
from fusionlib.dashboard.widgets.text import escape
from fusionlib.export.composed import MAIN_FIGURE, compose
from fusionlib.figures.anatomy import VIEWS
from fusionlib.figures.options import COLOUR_MAPS, LABELS, MOST_EDGES, NARROWEST_MM, WIDEST_MM, FigureOptions
from fusionlib.study.findings import Findings
from fusionlib.study.overview import cohort_sentence

_PIXELS_PER_MM = 4


def figure_options(cohort: Cohort) -> FigureOptions:
    """Draw the controls, and return the user's choices."""
    default, no_brain = FigureOptions(), cohort.regions.coordinates is None
    views = remembered(
        st.multiselect,
        "Views",
        "figure_views",
        list(default.views),
        options=VIEWS,
        placeholder=", ".join(default.views),
        disabled=no_brain,
    )
    labels = remembered(
        st.selectbox, "Labels", "figure_labels", default.labels, options=list(LABELS), format_func=LABELS.get
    )
    width = remembered(
        st.number_input,
        "Width in mm",
        "figure_width",
        default.width_mm,
        min_value=NARROWEST_MM,
        max_value=WIDEST_MM,
        step=5,
        help="A journal's column is about 85 mm, and its page 180 mm.",
    )
    n_edges = remembered(
        st.number_input, "Top edges", "figure_edges", default.n_edges, min_value=1, max_value=MOST_EDGES
    )
    colour_map = remembered(
        st.selectbox,
        "Region colours",
        "figure_map",
        default.colour_map,
        options=COLOUR_MAPS,
        disabled=no_brain,
    )
    with st.container(horizontal=True):
        higher = remembered(st.color_picker, "Higher", "figure_higher", default.higher)
        lower = remembered(st.color_picker, "Lower", "figure_lower", default.lower)
    return FigureOptions(
        views=views or default.views,
        labels=labels,
        higher=higher,
        lower=lower,
        colour_map=colour_map,
        width_mm=width,
        n_edges=n_edges,
    )


def show_main_figure(findings: Findings, options: FigureOptions) -> None:
    if findings.found is None:
        st.info(escape(findings.lead), icon=":material/info:")
        return
    figure = compose(findings, options)
    caption = f"{figure.caption} {cohort_sentence(findings.cohort)}"
    with st.container(horizontal=True, vertical_alignment="center"):
        wants_preview = remembered(
            st.toggle, "Preview", "figure_preview", False, help="It takes a few seconds to draw."
        )
        format_buttons(MAIN_FIGURE, figure.render)
        download("Caption", f"{MAIN_FIGURE}_caption.txt", partial("{}\n".format, caption), type="tertiary")
    if wants_preview:
        preview = cached(_preview, findings.cohort, findings, options, doing="Drawing the figure…")
        st.image(preview, width=int(_PIXELS_PER_MM * options.width_mm), output_format="PNG")
    st.caption(escape(caption))


def _preview(_cohort: Cohort, findings: Findings, options: FigureOptions) -> bytes:
    return compose(findings, options).render("png")
