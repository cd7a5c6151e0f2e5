import re

import pytest

import fusionlib as fl
from devtools.browser import python_server

COHORT = {"small": True, "n_patients": 12, "n_controls": 12}
# An evaluation waits for as long as the server's folder holds a file called "hold", so that no test races with one.
PREPARED_SERVER = f"""
import time
from pathlib import Path
import fusionlib as fl
from fusionlib.dashboard.launch import serve
from fusionlib.dashboard.state.workspace import Workspace, remember

def start_after_hold(workspace, title, work, start=Workspace.start_evaluation):
    def held(report):
        while Path("hold").exists():
            report(0, 1)
            time.sleep(0.05)
        return work(report)
    return start(workspace, title, held)

Workspace.start_evaluation = start_after_hold
for seed, effect in enumerate((2, 2, 4)):
    workspace = Workspace()
    workspace.token = f"seed{{seed}}"
    workspace.set_cohort(fl.simulate_cohort(seed=seed, effect=effect, **{COHORT}))
    remember(workspace)
serve(PORT)
"""


@pytest.fixture(scope="module")
def prepared():
    with python_server(PREPARED_SERVER) as server:
        yield server


@pytest.fixture
def hold(prepared):
    (path := prepared.folder / "hold").touch()
    yield path
    path.unlink(missing_ok=True)


def choose(tab, experiment, repeats, folds=None, without=()):
    tab.get_by_role("radio", name=experiment).click()
    tab.settle().get_by_role("button", name="Methods and folds").click()
    for label, value in {"Repeats": repeats, "Folds": folds}.items():
        if value:
            tab.get_by_label(label, exact=True).fill(str(value))
            tab.keyboard.press("Enter")
            tab.settle()
    for method in without:
        tab.get_by_role("button", name=method, exact=True).click()
        tab.settle()
    tab.keyboard.press("Escape")


def run(tab):
    tab.settle().get_by_role("button", name="Run", exact=True).click()


def test_a_run_survives_a_refresh_and_shows_the_librarys_numbers(new_tab, prepared, hold):
    tab = new_tab(prepared.url).open("Evaluation?workspace=seed0")
    choose(tab, "Compare methods", repeats=2, folds=5, without=["SCP", "Tangent space"])
    assert "splits: 10 · about" in tab.text()
    run(tab)
    tab.get_by_role("button", name="Cancel").wait_for()
    tab.reload()
    tab.get_by_role("button", name="Cancel").wait_for()
    hold.unlink()
    tab.get_by_text("Paper preset: better than chance").wait_for()
    expected = fl.evaluate(
        fl.simulate_cohort(effect=2, **COHORT), methods=["paper"], repeats=2, folds=5
    ).estimate("paper")
    auc = tab.settle().get_by_test_id("stMetric").first.inner_text()
    assert "Methods: 7 · splits: 10 ·" in tab.text()
    assert f"{expected.value:.2f}" in auc and f"{expected.low:.2f} to {expected.high:.2f}" in auc

    tab.get_by_role("radio", name="Extended").click()
    assert "Extended preset: better than chance" in tab.settle().text()
    tab.get_by_role("radio", name="Paper").click()

    hold.touch()
    run(tab.settle().nudge("setting_alpha"))
    tab.settle().get_by_role("button", name="Cancel").click()
    tab.get_by_text("was cancelled").wait_for()
    assert "not of the sidebar's settings" in tab.settle().text()
    assert tab.get_by_test_id("stMetric").first.inner_text() == auc


def test_a_cell_of_the_search_is_adopted_but_its_score_is_not_the_result(new_tab, prepared):
    tab = new_tab(prepared.url).open("Evaluation?workspace=seed1")
    choose(tab, "Search α and β", repeats=1, folds=2)
    run(tab)
    tab.get_by_text("for choosing, not for reporting").wait_for()
    cell = tab.settle().locator(".st-key-figure_search_grid .textpoint").nth(7 * 2 + 1)
    cell.scroll_into_view_if_needed()
    box = cell.bounding_box()
    tab.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=100)
    tab.get_by_role("button", name="Adopt α = 0.1, β = 0.01").click()
    choose(tab.settle(), "Does fusion help?", repeats=1, folds=2)
    run(tab)
    tab.get_by_text("is not a cross-validated result").filter(has_text="after a search").wait_for()
    assert "L1-SVM on fused networks" in tab.settle().text()
    assert re.search("chosen after a search|with the search for α and β", tab.visit("Predict").text())

    tab.visit("Evaluation").get_by_role("button", name="Reset", exact=True).click()
    run(tab.settle().nudge("setting_mass"))  # settings that owe nothing to the search
    tab.get_by_text("not of the sidebar's settings").wait_for(state="detached")
    assert "after a search" not in tab.text()


def test_fewer_labels_and_the_permutation_test(new_tab, prepared):
    tab = new_tab(prepared.url).open("Biomarkers?workspace=seed2")
    tab.get_by_test_id("stMain").get_by_role("radio", name="Classifier").click()
    assert "may be noise" in tab.text()
    slow = ["SCP", "Tangent space", "HOFC", "Fusion, Extended preset"]
    choose(tab.visit("Evaluation"), "Fewer labels", repeats=2, without=slow)
    run(tab)
    tab.get_by_text("Pick a share under Result").wait_for()
    lines = tab.from_plot("label_shares", "plot._fullData.map(line => [[...line.x], line.error_y.visible])")
    real_shares = [100 * labelled / 12 for labelled in (2, 5, 7, 10)]  # whole people
    positions, have_bars = zip(*lines, strict=True)
    assert all(have_bars) and len({x[0] for x in positions}) == len(lines) > 1  # side by side
    assert [sum(x) / len(x) for x in zip(*positions, strict=True)] == pytest.approx(real_shares, abs=1)

    tab.get_by_role("radio", name="19 shuffles").click()
    tab.settle().get_by_role("button", name="Shuffle and test").click()
    tab.get_by_text("in 19 shuffles: p = 0.05").wait_for()
    assert "may be noise" not in tab.settle().visit("Biomarkers").text()
