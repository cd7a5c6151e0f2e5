"""Biomarkers: which edges and regions does the classifier use, and how stable are they?"""

from functools import partial

import streamlit as st

from fusionlib.dashboard.rankings import rankings_of
from fusionlib.dashboard.shell import link_to, open_page
from fusionlib.dashboard.state.results import model_of
from fusionlib.dashboard.widgets.display import show_figure
from fusionlib.dashboard.widgets.panels import ask_for_atlas, require_groups, show_edge, show_notes
from fusionlib.dashboard.widgets.picking import Picker
from fusionlib.dashboard.widgets.rankings import show_ranking, top_slider
from fusionlib.dashboard.widgets.text import escape
from fusionlib.figures.brain import connectome_3d, glass_brain, region_brain
from fusionlib.figures.circuits import connectogram, lobe_summary
from fusionlib.figures.links import Links
from fusionlib.study.analysis import Analysis, coverage_note
from fusionlib.wording import pluralise

# Title: the figure's name, its function, and what it shows.
PICTURES = {
    "Glass brain": ("edge_brain", glass_brain, "An edge between the hemispheres shows only from the top."),
    "3-D": ("edge_brain_3d", connectome_3d, "Drag to turn the brain."),
    "Circle": ("connectogram", connectogram, "Every region lies on the circle."),
    "Lobes": ("lobe_summary", lobe_summary, "How many of the edges shown join each pair of lobes."),
}

workspace = open_page(
    "Biomarkers", "Which edges and regions does the classifier use, and how stable are they?"
)
cohort, settings = workspace.cohort, workspace.settings
evaluation, permutation = workspace.evaluation, workspace.permutation
require_groups(cohort)
picker = Picker("biomarkers", cohort, ("edge_brain", "edge_brain_3d", "connectogram", "region_brain"))

model = model_of(cohort, settings)
edges, regions = rankings_of(cohort, settings, evaluation, permutation)
show_notes(model.notes)
if not model.weights.any():
    remedy = "Raise C, or set it to Auto." if settings.C else "Lower α and β, or raise the mass."
    st.warning(f"The model selects no edge at these settings. {remedy}", icon=":material/search_off:")
    if edges.empty:
        st.stop()

anatomy = cohort.regions.coordinates is not None
offered = {"Glass brain": anatomy, "3-D": anatomy, "Circle": True, "Lobes": cohort.regions.lobes is not None}
with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    subject = st.segmented_control(
        "Rank", ["Edges", "Regions"], default="Edges", required=True, label_visibility="collapsed", key="rank"
    )
    if subject == "Edges":
        titles = [title for title in PICTURES if offered[title]]
        picture = st.segmented_control(
            "Picture", titles, default=titles[0], required=True, label_visibility="collapsed"
        )
    st.space("stretch")
    ranked, default, most = (edges, 20, 100) if subject == "Edges" else (regions, 12, 40)
    top = ranked.head(top_slider(subject.lower(), len(ranked), default, most))

noun = "edge" if subject == "Edges" else "region"
if settings.estimator.sparse:
    facts = [f"The L1-SVM selects **{pluralise((model.weights != 0).sum(), 'edge')}** at C = {model.C:.4g}."]
    if settings.C is None and 0 < (model.weights != 0).sum() < 5:
        facts.append("More edges did not score better; the list goes on as they would enter.")
    ranking = "importance"
else:
    facts = ["Ridge uses every edge."]
    ranking = "activation pattern"
facts.append(f"Shown: the top {pluralise(len(top), noun)} by **{ranking}**.")
if "planted" in top and cohort.planted_edges is not None and len(cohort.planted_edges):
    facts.append(f"Among them: **{top['planted'].sum()} of the {len(cohort.planted_edges)} planted edges**.")
warning = Analysis(workspace.study, model).warning
if permutation:
    facts.append(f"Above chance: **{pluralise(ranked['above_chance'].sum(), noun)}**.")
st.markdown(" ".join(facts))

if subject == "Edges":
    name, draw, caption = PICTURES[picture]
    links = Links.from_table(cohort, top, picker.picked)
    still = partial(glass_brain, links, warning=warning) if picture == "3-D" else None
    show_figure(draw(links, warning=warning), name, caption, still=still)
elif anatomy:
    sizes = top["importance"].to_numpy()
    show_figure(
        region_brain(cohort.regions, top["i"].to_numpy(), sizes, picker.picked, warning=warning),
        "region_brain",
        "A sphere's size shows the summed importance of the region's edges.",
    )
elif warning:
    st.warning(warning, icon=":material/warning:")
if not anatomy:
    ask_for_atlas()

show_ranking(
    top,
    f"top_{subject.lower()}_table",
    cohort,
    picker,
    "Tick a row, or click in the picture, to highlight it.",
)
if note := coverage_note(cohort, top):
    st.warning(escape(note), icon=":material/warning:")
if len(picker.picked) == 2:
    show_edge(cohort, picker.picked)
if not evaluation:
    link_to("Evaluation", "Evaluate these settings, to see whether the classifier beats chance")
elif not permutation:
    link_to("Evaluation", "Run a permutation test, to mark what is selected more often than by chance")
