"""Predict: what does the model say of new subjects?"""

import streamlit as st
from streamlit.column_config import CheckboxColumn, NumberColumn, ProgressColumn, TextColumn

from fusionlib.connectivity.edges import edge_ends
from fusionlib.dashboard.predicting import choose_model, choose_subjects, predictions_of
from fusionlib.dashboard.shell import open_page
from fusionlib.dashboard.widgets.display import show_figure, show_table
from fusionlib.dashboard.widgets.text import escape
from fusionlib.export.tables import NOT_A_DEVICE, model_cautions, prediction_table, strongest, training_note
from fusionlib.figures.predictions import contribution_bars
from fusionlib.wording import short_list

workspace = open_page("Predict", "What does the model say of new subjects?")
st.warning(NOT_A_DEVICE, icon=":material/science:")

model = choose_model(workspace)
if cautions := model_cautions(model):
    st.caption(" ".join(cautions))
subjects = choose_subjects(workspace, model)
predictions = predictions_of(subjects, model)

if note := training_note(predictions):
    st.warning(escape(note), icon=":material/warning:")
if predictions.unusual.any():
    unusual = escape(short_list(predictions.subjects[predictions.unusual]))
    st.warning(
        f"Unlike the training cohort, and so unreliable: {unusual}. "
        "Check the atlas, the preprocessing and head motion.",
        icon=":material/warning:",
    )
columns = {
    "subject": TextColumn("Subject"),
    "label": TextColumn("Predicted"),
    "probability": ProgressColumn(
        f"Probability of {model.positive[:16]}", format="%.2f", min_value=0, max_value=1
    ),
    "score": NumberColumn("Score", format="%.2f"),
    "unusual": CheckboxColumn("Unusual", help="Far outside the training cohort, so the score is unreliable."),
}
show_table(
    prediction_table(predictions, model.regions),
    "predictions",
    f"A score above 0 favours {escape(model.positive)}. The probability assumes that both groups were "
    "equally likely beforehand, which is rarely true in a clinic. The CSV adds the top edges.",
    column_config=columns,
    column_order=list(columns),
    row_height=28,
    height=35 + 28 * min(subjects.n_subjects, 8),
)
if subjects.notes and "data" in subjects.source:
    with st.expander("How the subjects were read"):
        st.text("\n".join(subjects.notes))

names = predictions.subjects.tolist()
with st.container(horizontal=True, vertical_alignment="center"):
    st.subheader("What drove the score of", anchor=False, width="content")
    chosen = st.selectbox("Subject", names, width=280, label_visibility="collapsed", key="predict_subject")
moves = predictions.contributions[names.index(chosen)]
if len(top := strongest(moves, 12)):
    ends = model.regions.names[edge_ends(len(model.regions))[top]]
    rest = float(moves.sum() - moves[top].sum())
    show_figure(
        contribution_bars(ends.tolist(), moves[top], model.positive, model.negative),
        "contributions",
        f"What each edge adds to the score of {escape(chosen)}, against an average subject."
        + f" The edges not shown add {rest:+.2f}." * (abs(rest) >= 0.005),
    )
else:
    st.caption("No edge moves this score.")
