import os
import secrets
from pathlib import Path

import pytest

import fusionlib as fl

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True)
def data_folder(tmp_path_factory, monkeypatch):
    """Where the dashboard keeps finished runs, in place of the user's own folder. It does not exist yet."""
    folder = tmp_path_factory.getbasetemp() / f"data-{secrets.token_hex(4)}"
    monkeypatch.setenv("FUSIONLIB_DATA_DIR", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared():
    """The folder of real cohorts and format samples, which may not be redistributed."""
    if not SHARED.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("The real cohorts are not in ../shared.")
    return SHARED


@pytest.fixture(scope="session")
def cobre(shared):
    return fl.load_cohort(shared / "cohorts/cobre_aal.zip", positive="SCZ", atlas="aal116", tr=2.0)


@pytest.fixture(scope="session", params=["simulated", "cobre"])
def each_cohort(request):
    """A simulation with as many subjects as COBRE, and then COBRE itself where it is at hand."""
    if request.param == "cobre":
        return request.getfixturevalue("cobre")
    return fl.simulate_cohort(n_patients=71, n_controls=74)
