"""Evaluations and permutation tests on the page."""

from dataclasses import replace

import numpy as np
import streamlit as st

from fusionlib.dashboard.state.workspace import Workspace
from fusionlib.dashboard.widgets.display import show_figure, show_table
from fusionlib.dashboard.widgets.text import escape
from fusionlib.evaluation.methods import METHODS
from fusionlib.evaluation.metrics import METRIC_TITLES
from fusionlib.evaluation.permutation import PermutationTest
from fusionlib.evaluation.results import Evaluation
from fusionlib.evaluation.summaries import difference_table, matched_table, score_table
from fusionlib.evaluation.verdict import beats_chance, selection_note, verdict
from fusionlib.figures import evaluation as figures
from fusionlib.settings import PRESETS, WEIGHT_GRID

_MEANINGS = {
    "auc": "The chance that a random patient scores above a random control. 0.5 is guessing.",
    "balanced_accuracy": "The mean of sensitivity and specificity. 0.5 is guessing.",
    "accuracy": "The share of subjects that are labelled correctly. It flatters when one group is larger.",
    "sensitivity": "The share of patients that are called patients.",
    "specificity": "The share of controls that are called controls.",
}


def pick_evaluation(workspace: Workspace) -> Evaluation:
    """The latest, unless the user asks for an earlier one."""
    evaluations = workspace.evaluations
    if len(evaluations) == 1:
        return evaluations[0]
    titles = [
        f"{number}. {METHODS[one.methods[0]].title}: {one.description}"
        for number, one in enumerate(evaluations, 1)
    ]
    choice = st.selectbox("Result", titles[::-1], key=f"result_of_{len(titles)}")
    return evaluations[titles.index(choice)]


def show_evaluation(workspace: Workspace, evaluation: Evaluation) -> None:
    cohort, method, settings = workspace.cohort, evaluation.methods[0], evaluation.settings
    # Both presets are usually run, so the one in the sidebar leads.
    if method in PRESETS and evaluation.covers(workspace.settings):
        method, settings = workspace.settings.preset, workspace.settings
    run_with = f"run with {escape(evaluation.settings)}"
    if settings != workspace.settings:
        st.warning(
            f"This result is not of the sidebar's settings. It was {run_with}.", icon=":material/history:"
        )
    tests = [test for test in workspace.permutations if test.settings == settings]
    test = tests[-1] if tests else None
    announce = st.success if beats_chance(evaluation, method, test) else st.info
    announce(verdict(evaluation, test, method), icon=":material/gavel:")
    if note := selection_note(evaluation, workspace.evaluations):
        st.warning(note, icon=":material/warning:")
    for column, (metric, title) in zip(
        st.columns(len(METRIC_TITLES), gap="xsmall"), METRIC_TITLES.items(), strict=True
    ):
        estimate = evaluation.estimate(method, metric)
        value = "n/a" if np.isnan(estimate.value) else f"{estimate.value:.2f}"
        interval = None if np.isnan(estimate.low) else f"{estimate.low:.2f} to {estimate.high:.2f}"
        column.metric(
            title, value, interval, delta_color="off", delta_arrow="off", border=True, help=_MEANINGS[metric]
        )
    design = f"{evaluation.description.capitalize()}, {run_with}. Ranges are 95% intervals."
    st.caption(" ".join([design, *evaluation.notes]))

    if "search" in evaluation.methods:
        _search(workspace, evaluation)
    if evaluation.design.labelled is not None:
        _label_shares(workspace, evaluation)
    names = ["Methods", "Differences", "ROC curves", "Errors"] + ["Confounds"] * bool(evaluation.strata)
    methods, differences, curves, errors, *confounds = st.tabs(names)
    with methods:
        show_figure(
            figures.method_intervals(evaluation), "method_aucs", "A line that crosses 0.5 may be guessing."
        )
        show_table(score_table(evaluation), "scores", height="content")
    with differences:
        _differences(evaluation, method)
    with curves:
        show_figure(
            figures.roc_curves(evaluation),
            "roc_curves",
            "The mean of the test folds' curves. The diagonal is guessing.",
            width=680,
        )
    with errors:
        chosen = _pick_method("Method", evaluation, method)
        show_figure(
            figures.confusion_matrix(evaluation, chosen, cohort.positive, cohort.negative),
            "confusion_matrix",
            "Subjects, averaged over the times that each was tested.",
            width=520,
        )
    for tab in confounds:
        with tab:
            show_table(
                matched_table(evaluation),
                "matched_aucs",
                "The AUC over patient-control pairs from the same site, sex, or fifth of age or motion. "
                "If it falls to 0.5, that covariate explains the result. Nothing is regressed out.",
                height="content",
            )


def show_partial(evaluations: list[Evaluation]) -> None:
    if evaluations:
        st.caption(f"So far, after split {len(evaluations[-1].roles)}:")
        st.table(score_table(evaluations[-1]), hide_index=True)


def show_partial_permutation(aucs: list[float]) -> None:
    if len(aucs) > 1:
        reached = int((np.array(aucs[1:]) >= aucs[0]).sum())
        st.caption(
            f"So far, {reached} of {len(aucs) - 1} shuffles have reached the true labels' AUC of {aucs[0]:.2f}."
        )


def show_permutation(test: PermutationTest) -> None:
    st.markdown(test.summary)
    show_figure(
        figures.null_distribution(test),
        "permutation_null",
        "The Biomarkers page marks those edges and regions.",
    )


def _pick_method(label: str, evaluation: Evaluation, default: str) -> str:
    return st.selectbox(
        label,
        evaluation.methods,
        evaluation.methods.index(default),
        format_func=lambda method: METHODS[method].title,
        width=320,
    )


def _differences(evaluation: Evaluation, method: str) -> None:
    if len(evaluation.methods) == 1:
        st.info("Run two or more methods to compare them.", icon=":material/info:")
        return
    show_table(
        difference_table(evaluation, _pick_method("Lead of", evaluation, method)),
        "differences",
        "Paired by fold. Where a range includes 0, this cohort cannot tell the two methods apart.",
        height="content",
    )


def _label_shares(workspace: Workspace, evaluation: Evaluation) -> None:
    def family(one: Evaluation) -> tuple[object, ...]:
        return one.settings, one.methods, one.design.labelled is None, replace(one.design, labelled=None)

    by_share = {
        one.design.labelled: one for one in workspace.evaluations if family(one) == family(evaluation)
    }
    show_figure(
        figures.label_shares([by_share[share] for share in sorted(filter(None, by_share))]),
        "label_shares",
        "Pick a share under Result for its intervals.",
    )


def _search(workspace: Workspace, evaluation: Evaluation) -> None:
    event = show_figure(
        figures.search_heatmap(evaluation),
        "search_grid",
        "Click a cell to choose it. The best cell flatters itself: the honest score of searching is the one above.",
        on_select="rerun",
        selection_mode="points",
    )
    points = event.selection.points
    best = divmod(int(evaluation.search_grid().argmax()), len(WEIGHT_GRID))
    alpha, beta = (WEIGHT_GRID[int(stop)] for stop in ((points[0]["y"], points[0]["x"]) if points else best))
    if st.button(f"Adopt α = {alpha:g}, β = {beta:g}", icon=":material/check:"):
        workspace.set_settings(replace(evaluation.settings, alpha=alpha, beta=beta, C=None))
        st.rerun()
