"""A built wheel works away from the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fusionlib as fl
from devtools.browser import Tab, python_server
from fusionlib.dashboard.shell import PAGES

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def use_wheel(tmp_path_factory):
    """Code that puts the installed wheel before the checkout. Its dependencies are this environment's."""
    target = tmp_path_factory.mktemp("site")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", target, ROOT], check=True
    )
    return (
        f"import sys; sys.path.insert(0, {str(target)!r}); import fusionlib\n"
        f"assert fusionlib.__file__.startswith({str(target)!r})\n"
        "from importlib.metadata import distribution\n"
        "main = distribution('fusionlib').entry_points['fusionlib'].load()\n"
    )


def test_it_serves_every_page(use_wheel, browser):
    with python_server(f"{use_wheel}main(['--port', str(PORT)])") as server:
        tab = Tab(browser, server.url).open()
        for page in PAGES:
            assert "Simulated" in tab.visit(page).text()
            assert not tab.get_by_test_id("stAlertContentError").count()
        tab.context.close()


def test_it_analyses_a_cohort(use_wheel, tmp_path):
    cohort = fl.simulate_cohort(n_patients=15, n_controls=15, effect=5)
    for name, group, matrix in zip(cohort.subjects, cohort.group_names, cohort.correlations, strict=True):
        (tmp_path / "data" / group).mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "data" / group / f"{name}.npy", matrix)
    words = ["analyse", "data", "--positive=Patients", "--atlas=aal90", "--repeats=1"]
    code = f"{use_wheel}sys.exit(main({[*words, '--out=results', '--json']!r}))"
    printed = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, check=True, stdout=subprocess.PIPE
    ).stdout
    assert json.loads(printed)["methods"]["l1svm"]["auc"] > 0.8
    assert json.loads(printed)["edges"][0]["region_a"] in (tmp_path / "results/report.html").read_text(
        encoding="utf-8"
    )
