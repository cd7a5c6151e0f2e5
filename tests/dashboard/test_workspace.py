import gc
import socket
import threading
from dataclasses import replace

import pytest

import fusionlib as fl
from fusionlib.dashboard.data.draft import Draft
from fusionlib.dashboard.launch import serve
from fusionlib.dashboard.state.recent import Recent
from fusionlib.dashboard.state.workspace import EVALUATION, Workspace, recall, remember


def finish(workspace, result):
    assert workspace.start_job(EVALUATION, "Evaluation", lambda report: result).wait(60)


def test_a_result_lands_with_the_cohort_that_produced_it_and_in_copies():
    workspace, go = Workspace(), threading.Event()
    first = workspace.cohort
    job = workspace.start_job(EVALUATION, "Evaluation", lambda report: go.wait(60) and "of FTD")
    with pytest.raises(fl.InputError, match="still running"):
        workspace.start_job(EVALUATION, "Evaluation", lambda report: None)
    refreshed = Workspace(workspace)
    workspace.set_cohort(fl.demo_cohort("null"))
    go.set()
    assert job.wait(60)
    assert workspace.evaluations == []
    workspace.set_cohort(replace(first))
    assert workspace.evaluations == refreshed.evaluations == ["of FTD"]


def test_a_copy_shares_nothing_that_comes_later():
    original = Workspace()
    finish(original, "early")
    copy = Workspace(original)
    finish(copy, "late")
    copy.set_settings(fl.PRESETS["extended"])
    assert (original.evaluations, copy.evaluations) == (["early"], ["early", "late"])
    assert original.settings.preset == "paper" and original.token != copy.token


def test_a_failure_keeps_earlier_results():
    workspace = Workspace()
    finish(workspace, "kept")
    assert workspace.start_job(EVALUATION, "Evaluation", lambda report: 1 / 0).wait(60)
    assert workspace.evaluations == ["kept"] and workspace.job(EVALUATION).state == "failed"


def test_results_do_not_carry_over_to_the_same_matrices_with_other_details():
    workspace = Workspace()
    cohort = workspace.cohort
    finish(workspace, "result")
    for change in ({"tr": cohort.tr * 2}, {"persons": cohort.persons[::-1]}, {"covariates": {}}):
        workspace.set_cohort(replace(cohort, **change))
        assert workspace.evaluations == []


def test_opening_a_study_twice_neither_drops_nor_doubles_results():
    workspace = Workspace()
    finish(workspace, "run here")
    for _ in range(2):
        workspace.replace(workspace.cohort, fl.Settings(alpha=2), ["saved"], ["shuffled"])
    assert (workspace.evaluations, workspace.permutations) == (["run here", "saved"], ["shuffled"])
    assert workspace.settings.alpha == 2


def test_the_store_drops_old_closed_tabs_but_never_an_open_one():
    still_open, closed = Workspace(), Workspace()
    token = closed.token
    remember(still_open)
    remember(closed)
    del closed
    assert recall(token) is not None
    for _ in range(300):
        remember(Workspace())
    gc.collect()
    assert recall(token) is None and recall(still_open.token) is still_open


def test_recent_is_bounded_by_count_and_by_weight():
    store = Recent(max_items=3, max_bytes=10, weigh=sum)
    for key in "abc":
        store.put(key, 1)
    store.get("a")
    store.put("d", 1)
    assert [store.get(key) for key in "abcd"] == [1, None, 1, 1]
    store.put("e", 99)
    assert [store.get(key) for key in "acde"] == [None, None, None, 99]


def test_a_port_in_use_is_a_plain_error():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(fl.InputError, match="another --port"),
    ):
        serve(taken.getsockname()[1])


def test_group_names_last_until_the_groups_are_swapped():
    draft = Draft("study.zip", positive_name="Autism")
    draft.answer("positive", "1")
    assert draft.options.positive_name == "Autism"
    draft.answer("positive", "2")
    assert draft.options.positive_name is None
