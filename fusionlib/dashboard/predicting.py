"""The Predict page's choice of a model and of subjects. Both are held in the workspace, past a refresh."""

from dataclasses import replace
from functools import partial

import numpy as np
import streamlit as st

from fusionlib.cohort.cohort import Cohort
from fusionlib.dashboard.data.loader import cohort_loader
from fusionlib.dashboard.data.sources import current_draft
from fusionlib.dashboard.shell import link_to
from fusionlib.dashboard.state.policy import policy
from fusionlib.dashboard.state.results import cached, model_of
from fusionlib.dashboard.state.workspace import Workspace
from fusionlib.dashboard.widgets.downloads import download
from fusionlib.dashboard.widgets.inputs import remembered
from fusionlib.dashboard.widgets.panels import require_groups
from fusionlib.dashboard.widgets.text import escape
from fusionlib.datasets.simulation import simulate_cohort
from fusionlib.diagnosis.model import Model
from fusionlib.diagnosis.predictions import Predictions
from fusionlib.errors import InputError
from fusionlib.export.bundle import as_bytes
from fusionlib.export.saving import load_model, save_model
from fusionlib.study.analysis import Analysis

CURRENT, SAVED = "Trained on this cohort", "From a file"
UNLABELLED, SIMULATED, NEW = "Unlabelled in this cohort", "Simulated newcomers", "New files"
_NEWCOMERS = 6


def choose_model(workspace: Workspace) -> Model:
    """Ends the page until there is one."""
    if _choice("Model", [CURRENT, SAVED] if policy().uploads else [CURRENT]) == CURRENT:
        return _current_model(workspace)

    def uploaded() -> None:
        file = st.session_state["model_file"]
        try:
            workspace.held["model"] = file and load_model(file)
        except InputError as error:
            workspace.held["model"] = str(error)

    st.file_uploader(
        "A model.npz, saved here or by `fusionlib analyse`", key="model_file", on_change=uploaded
    )
    model = workspace.held.get("model")
    if isinstance(model, str):
        st.error(escape(model), icon=":material/error:")
    if not isinstance(model, Model):
        st.stop()
    st.markdown(f"{_describe(model)} The sidebar's settings do not apply to it.")
    return model


def choose_subjects(workspace: Workspace, model: Model) -> Cohort:
    """Ends the page until there are some."""
    cohort = workspace.cohort
    offered = {
        UNLABELLED: (cohort.labels == 0).any(),
        SIMULATED: model.simulated and cohort.simulated and cohort.source,
        NEW: True,
    }
    source = _choice("Subjects", [name for name, possible in offered.items() if possible])
    if source == UNLABELLED:
        return cached(_unlabelled, cohort, doing="Finding the unlabelled subjects…")
    if source == SIMULATED:
        return cached(_newcomers, cohort, doing="Simulating new subjects…")
    loaded = cohort_loader("predict", labelled=False, like=model.regions)
    if loaded or current_draft("predict") or st.session_state.get("predict_loaded"):
        workspace.held["subjects"], st.session_state["predict_loaded"] = loaded, True
    if (subjects := workspace.held.get("subjects")) is None:
        st.caption(
            "Give scans that were preprocessed like the training cohort's, and that were not part of it."
        )
        st.stop()
    if model.uses_bands and subjects.series is not None and subjects.tr is None:
        st.info(
            "This model needs the scans' TR. Enter it above, under **Filters, TR and other options**.",
            icon=":material/timer:",
        )
        st.stop()
    return subjects


def predictions_of(subjects: Cohort, model: Model) -> Predictions:
    return cached(_predict, subjects, model, doing="Fusing and scoring each subject…")


def _predict(subjects: Cohort, model: Model) -> Predictions:
    return model.predict(subjects)


def _choice(label: str, options: list[str]) -> str:
    if len(options) == 1:
        return options[0]
    return remembered(
        st.segmented_control, label, f"predict_{label}", options[0], options=options, required=True
    )


def _current_model(workspace: Workspace) -> Model:
    require_groups(workspace.cohort)
    model = model_of(workspace.cohort, workspace.settings)
    run = Analysis(workspace.study, model).run
    with st.container(horizontal=True, vertical_alignment="center"):
        accuracy = f" Cross-validated AUC {run.evaluation.estimate(run.method):.2f}." if run else ""
        st.markdown(_describe(model) + accuracy, width="stretch")
        with st.popover("Save the model", icon=":material/download:"):
            st.caption(model.contents, width=360)
            download("model.npz", "model.npz", partial(as_bytes, save_model, model))
    if not run:
        link_to("Evaluation", "How often it is right is unknown until you evaluate these settings")
    elif not run.beats_chance:
        st.warning(
            "These settings did not beat chance here, so the predictions may be noise.",
            icon=":material/warning:",
        )
    return model


def _describe(model: Model) -> str:
    return (
        f"**{escape(model.positive)}** against **{escape(model.negative)}**, from "
        f"{model.reference.n_subjects} subjects and {len(model.regions)} regions, with {escape(model.settings)}."
    )


def _unlabelled(cohort: Cohort) -> Cohort:
    return cohort.take(cohort.labels == 0)


def _newcomers(cohort: Cohort) -> Cohort:
    """Subjects of the same simulation that the model has not seen, named for their true groups."""
    recipe = dict(cohort.source)
    recipe.update(n_patients=_NEWCOMERS, n_controls=_NEWCOMERS, seed=recipe["seed"] + 1)
    new = simulate_cohort(**recipe)
    names = [f"New {number} (truly {group})" for number, group in enumerate(new.group_names, 1)]
    return replace(new, subjects=np.array(names))
