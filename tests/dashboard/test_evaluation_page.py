import fusionlib as fl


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
    tab.get_by_role("button", name="Run", exact=True).click()


def test_a_run_survives_a_refresh_and_shows_the_librarys_numbers(tab):
    choose(tab.open("Evaluation"), "Compare methods", repeats=2, folds=5, without=["SCP", "Tangent space"])
    assert "splits: 10 · about" in tab.text()
    run(tab)
    tab.get_by_role("button", name="Cancel").wait_for()
    tab.reload()
    tab.get_by_text("Paper preset: better than chance").wait_for()
    expected = fl.evaluate(fl.demo_cohort(), methods=["paper"], repeats=2, folds=5).estimate("paper")
    auc = tab.settle().get_by_test_id("stMetric").first.inner_text()
    assert "Methods: 7 · splits: 10 ·" in tab.text()
    assert f"{expected.value:.2f}" in auc and f"{expected.low:.2f} to {expected.high:.2f}" in auc

    tab.get_by_role("radio", name="Extended").click()
    assert "Extended preset: better than chance" in tab.settle().text()
    tab.get_by_role("radio", name="Paper").click()

    run(tab.settle().nudge("setting_alpha"))
    tab.get_by_role("button", name="Cancel").click()
    tab.get_by_text("was cancelled").wait_for()
    assert "not of the sidebar's settings" in tab.settle().text()
    assert tab.get_by_test_id("stMetric").first.inner_text() == auc


def test_a_cell_of_the_search_is_adopted_but_its_score_is_not_the_result(tab):
    choose(tab.open("Evaluation"), "Search α and β", repeats=1, folds=2)
    run(tab)
    tab.get_by_text("for choosing, not for reporting").wait_for()
    cell = tab.settle().locator(".st-key-figure_search_grid .textpoint").nth(7 * 2 + 1)
    cell.scroll_into_view_if_needed()
    box = cell.bounding_box()
    tab.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=100)
    tab.get_by_role("button", name="Adopt α = 0.1, β = 0.01").click()
    choose(tab.settle(), "Does fusion help?", repeats=1, folds=2)
    run(tab)
    tab.get_by_text("is not a cross-validated result").wait_for()
    assert "L1-SVM on fused networks" in tab.settle().text()


def test_fewer_labels_and_the_permutation_test(tab):
    slow = ["SCP", "Tangent space", "HOFC", "Fusion, Extended preset"]
    choose(tab.open("Evaluation"), "Fewer labels", repeats=2, without=slow)
    run(tab)
    tab.get_by_text("Pick a share under Result").wait_for()
    assert '"x":[20,40,60,80]' in tab.settle().figure("label_shares")

    tab.get_by_role("radio", name="19 shuffles").click()
    tab.settle().get_by_role("button", name="Shuffle and test").click()
    tab.get_by_text("in 19 shuffles: p = 0.05").wait_for(timeout=600_000)  # 200 nested folds
    assert "may be noise" not in tab.settle().visit("Biomarkers").text()
