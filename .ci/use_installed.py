"""Use an installed fusionlib as a researcher would: analyse, save, open, predict, and see every page."""

import json
import logging
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from distributed import LocalCluster
from scipy.io import savemat
from streamlit.testing.v1 import AppTest

import fusionlib as fl
from fusionlib.dashboard.launch import app_folder
from fusionlib.dashboard.shell import PAGES
from fusionlib.dashboard.state.workspace import Workspace
from fusionlib.export.drawings import PrintFigure

SAMPLES = Path(__file__).resolve().parents[1] / "tests/export/samples"


def command(words: str) -> Any:
    program = Path(sys.executable).with_name("fusionlib")
    return json.loads(subprocess.check_output([program, *words.split(), "--json"]))


def write_cohort() -> None:
    """MATLAB files with a spreadsheet to analyse, and two new subjects as text."""
    cohort = fl.simulate_cohort(n_patients=15, n_controls=15, effect=6)
    assert cohort.series is not None
    Path("data").mkdir()
    Path("new").mkdir()
    rows = []
    for number, (scan, label) in enumerate(zip(cohort.series, cohort.labels, strict=True)):
        subject, group = f"sub-{number:02}", "SCZ" if label == 1 else "NC"
        if number in (0, cohort.n_subjects - 1):
            np.savetxt(f"new/{subject}.csv", scan, delimiter=",")
        else:
            savemat(f"data/{subject}.mat", {"series": scan})
            rows.append({"participant_id": subject, "group": group, "age": 20 + number % 7})
    pd.DataFrame(rows).to_excel("data/participants.xlsx", index=False)


def analyse_and_predict() -> fl.Study:
    printed = command("analyse data --positive SCZ --atlas aal90 --tr 2 --repeats 1 --folds 3 --out results")
    assert all(Path(file).stat().st_size for file in printed["files"])
    study, model = fl.load_study("results/analysis.study"), fl.load_model("results/model.npz")
    assert study.evaluation
    assert study.evaluation.summary()["auc"].iloc[0] > 0.7
    scores = [row["score"] for row in command("predict results/model.npz new --tr 2")["predictions"]]
    series = [np.loadtxt(file, delimiter=",") for file in sorted(Path("new").iterdir())]
    expected = model.predict(fl.Cohort.from_series(series, [0, 0], tr=2.0)).scores
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    return study


def open_version_1() -> None:
    expected = json.loads((SAMPLES / "version1.json").read_bytes())
    study, model = fl.load_study(SAMPLES / "version1.study"), fl.load_model(SAMPLES / "version1.npz")
    np.testing.assert_allclose(model.predict(study.cohort).scores, expected["scores"], atol=1e-4)
    assert study.permutations[0].p_value == expected["p_value"]


def evaluate_on_a_cluster(study: fl.Study) -> None:
    options: dict[str, Any] = {"methods": ["l1svm", "tangent"], "repeats": 1, "folds": 2}
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with LocalCluster(n_workers=1, **local) as cluster:
        there = fl.evaluate(study.cohort, scheduler=cluster.scheduler_address, **options)
    pd.testing.assert_frame_equal(there.summary(), fl.evaluate(study.cohort, **options).summary())


def draw_pages(study: fl.Study) -> None:
    """Every page, and each figure on it as its Save menu would print it."""
    figures = {}

    def collect(draw: Callable[[], Any], name: str, *_others: Any) -> None:
        figures[name] = draw()

    with patch("fusionlib.dashboard.widgets.display.figure_downloads", collect):
        for title, (script, _icon) in PAGES.items():
            app = AppTest.from_file(str(app_folder() / "app.py"), default_timeout=300)
            app.session_state["workspace"] = workspace = Workspace()
            workspace.open_study(study)
            app.switch_page(script).run()
            assert not app.exception and not app.error, (title, app.exception, app.error)
    assert len(figures) > 10
    for name, figure in figures.items():
        assert PrintFigure(name, figure, "", study.cohort.simulated).render("svg")


if __name__ == "__main__":
    assert "site-packages" in fl.__file__
    # AppTest warns each time that its session is set up outside a script.
    logging.getLogger("streamlit.runtime.scriptrunner_utils.script_run_context").disabled = True
    packages = ("numpy", "numba", "pandas", "matplotlib", "plotly")
    print(f"Python {sys.version.split()[0]}:", ", ".join(f"{name} {version(name)}" for name in packages))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_cohort()
        study = analyse_and_predict()
        open_version_1()
        evaluate_on_a_cluster(study)
        draw_pages(study)
    print("Analysed, saved, opened, predicted and drew every page.")
