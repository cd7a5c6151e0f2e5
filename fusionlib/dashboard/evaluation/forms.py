"""The controls that start an evaluation or a permutation test."""

from functools import partial

import streamlit as st

from fusionlib.dashboard.state.jobs import Job
from fusionlib.dashboard.state.workspace import Workspace
from fusionlib.dashboard.widgets.inputs import remembered
from fusionlib.dashboard.widgets.text import duration, plain_errors
from fusionlib.evaluation.experiments import Experiment, plan_experiment
from fusionlib.evaluation.methods import METHODS
from fusionlib.evaluation.permutation import permutation_test
from fusionlib.evaluation.splits import Design, site_names
from fusionlib.settings import EXPERIMENT_TITLES

_PURPOSES = {
    "supervised": "Each method is trained and tuned on most subjects and tested on the rest, on the same folds.",
    "personalized": "Only 20, 40, 60 or 80% of the subjects are labelled. Fusion and SGC also see the others.",
    "fusion": "The same two classifiers, on the full networks and on the fused ones.",
    "search": "α, β and C are chosen from the paper's grid, inside each fold's training subjects.",
    "sites": "Each site is tested by a model that has never seen it.",
}


def evaluation_form(workspace: Workspace) -> None:
    cohort, settings = workspace.cohort, workspace.settings
    several_sites = len(set(site_names(cohort)) - {""}) > 1
    name = remembered(
        st.segmented_control,
        "Experiment",
        "experiment",
        "supervised",
        options=[name for name in EXPERIMENT_TITLES if name != "sites" or several_sites],
        required=True,
        format_func=EXPERIMENT_TITLES.__getitem__,
        label_visibility="collapsed",
    )
    st.caption(_PURPOSES[name])
    start, options, forecast = _row()
    usual = plan_experiment(name, cohort, settings, Design()).methods
    only_if_usual = ("custom", "search", *["covariates"] * (not cohort.covariates))
    offered = dict.fromkeys([*usual, *(method for method in METHODS if method not in only_if_usual)])
    with options.popover("Methods and folds", icon=":material/tune:"):
        methods = remembered(
            st.pills,
            "Methods",
            f"methods_{'_'.join(usual)}",
            list(usual),
            options=list(offered),
            selection_mode="multi",
            format_func=lambda method: METHODS[method].title,
        )
        with st.container(horizontal=True):
            design = Design(
                # The search costs 49 fusions where the others cost one.
                repeats=_number("Repeats", 1, 100, 1 if name == "search" else 10, name, name == "sites"),
                folds=_number("Folds", 2, 20, 10, name, name in ("sites", "personalized")),
                seed=_number("Seed", 0, 999_999, 0, "all"),
            )
    if not methods:
        forecast.markdown(":gray[Tick at least one method.]")
        return
    with plain_errors(stop=False):
        experiment = plan_experiment(
            name, cohort, settings, design, [one for one in offered if one in methods]
        )
        counts = f"Methods: {len(methods)} · splits: {sum(experiment.n_splits(cohort))}"
        forecast.markdown(f":gray[{counts} · about {duration(experiment.expected_seconds(cohort))}]")
        if start.button(
            "Run", type="primary", icon=":material/play_arrow:", disabled=_busy(workspace.evaluation_job)
        ):
            workspace.start_evaluation(EXPERIMENT_TITLES[name], partial(experiment.run, cohort, settings))
            st.rerun()


def permutation_form(workspace: Workspace) -> None:
    cohort, settings = workspace.cohort, workspace.settings
    start, options, forecast = _row()
    with options:
        count = remembered(
            st.segmented_control,
            "Shuffles",
            "shuffles",
            99,
            options=(19, 99, 999),
            required=True,
            format_func="{} shuffles".format,
            label_visibility="collapsed",
        )
    with plain_errors(stop=False):
        one_round = Experiment((settings.preset,), (Design(repeats=1),)).expected_seconds(cohort)
        forecast.markdown(f":gray[About {duration((count + 1) * one_round)}]")
        if start.button(
            "Shuffle and test", icon=":material/shuffle:", disabled=_busy(workspace.permutation_job)
        ):
            workspace.start_permutation(
                "Permutation test",
                lambda report: permutation_test(cohort, settings, permutations=count, progress=report),
            )
            st.rerun()


def _row() -> list[st.delta_generator.DeltaGenerator]:
    row = st.container(horizontal=True, vertical_alignment="center")
    return [row.container(width="content") for _ in range(3)]


def _number(label: str, lowest: int, highest: int, value: int, scope: str, unused: bool = False) -> int:
    return remembered(
        st.number_input,
        label,
        f"{label}_{scope}",
        value,
        min_value=lowest,
        max_value=highest,
        disabled=unused,
    )


def _busy(job: Job | None) -> bool:
    return job is not None and job.active
