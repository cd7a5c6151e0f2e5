"""A built wheel is whole, and serves away from the checkout. `.ci/installs` goes on to analyse with it."""

import subprocess
import sys
from pathlib import Path

import pytest

from devtools.browser import python_server

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Where the wheel is installed. Its dependencies are this environment's."""
    target = tmp_path_factory.mktemp("site")
    install = ["install", "-q", "--no-deps", "--no-compile", "--target", target, ROOT]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return target


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix() for path in paths}


def test_it_holds_every_file_of_the_package_and_every_page(site):
    app = {"app.py", ".streamlit/config.toml", *(f"pages/{name}" for name in files_in(ROOT / "pages"))}
    assert files_in(site / "fusionlib") == files_in(ROOT / "fusionlib") | {f"_app/{name}" for name in app}


def test_its_command_serves_the_dashboard_with_our_configuration(site, new_tab):
    code = (
        f"import sys; sys.path.insert(0, {str(site)!r}); import fusionlib\n"
        f"assert fusionlib.__file__.startswith({str(site)!r})\n"
        "from importlib.metadata import distribution\n"
        "distribution('fusionlib').entry_points['fusionlib'].load()(['--port', str(PORT)])"
    )
    with python_server(code) as server:
        tab = new_tab(server.url).open("Data")
        assert "Simulated" in tab.text() and "Local path" in tab.text()
        assert not tab.get_by_test_id("stSidebarNav").count()
