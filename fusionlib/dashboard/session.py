"""A browser tab's session: whether it is the owner's, and which workspace it continues.

The address holds the workspace's token, except on Learn, whose address is for sharing. The browser keeps that
token too, and the owner's secret, which never stays in the address.
"""

import secrets
from pathlib import Path

import streamlit as st

from fusionlib.dashboard.state.kept_runs import KeptRuns
from fusionlib.dashboard.state.policy import (
    SECRET_PARAMETER,
    owners_secret,
    policy,
    print_owners_link,
    sign_in,
    under_app_test,
)
from fusionlib.dashboard.state.workspace import Workspace, recall, remember

TOKEN_PARAMETER = "workspace"

_storage = st.components.v2.component(
    "browser_storage", js=Path(__file__).with_name("browser_storage.js").read_text(encoding="utf-8")
)


def open_session(page_paths: list[str], *, token_in_url: bool) -> Workspace:
    """This tab's workspace. A new session's first run ends here, to ask the browser what it has kept."""
    if not policy().classroom and not under_app_test():
        # The launcher has done so already, but `streamlit run app.py` runs none of our code before this.
        print_owners_link(st.get_option("server.address"), st.get_option("server.port"))
    sign_in(st.query_params.pop(SECRET_PARAMETER, None))
    if "workspace" not in st.session_state:
        stored = _ask_browser()
        sign_in(stored.get("secret"))
        token = st.query_params.get(TOKEN_PARAMETER) or stored.get("workspace")
        st.session_state["workspace"] = _continue_from(str(token or ""))
    workspace = current_workspace()
    remember(workspace)
    if _is_browser():
        with st.container(key="listener_storage"):
            kept = {"secret": owners_secret(), "workspace": workspace.token, "pages": page_paths}
            _storage(data=kept, key="store")
    if not token_in_url:
        st.query_params.pop(TOKEN_PARAMETER, None)
    elif st.query_params.get(TOKEN_PARAMETER) != workspace.token:
        st.query_params[TOKEN_PARAMETER] = workspace.token
    return workspace


def current_workspace() -> Workspace:
    return st.session_state["workspace"]


def _is_browser() -> bool:
    """Only a browser reports a time zone. Other clients, such as AppTest, have no storage to ask."""
    return st.context.timezone_offset is not None


def _ask_browser() -> dict[str, object]:
    if not _is_browser():
        return {}
    # The question is new in each session, so that a tab which reconnects after a restart answers again.
    question = st.session_state.setdefault("storage_question", secrets.token_hex(4))
    if found := st.session_state.get(f"ask_{question}", {}).get("found"):
        return found
    with st.container(key="asking_browser"):
        _storage(data={"question": question}, key=f"ask_{question}", on_found_change=lambda: None)
    st.stop()


def _continue_from(token: str) -> Workspace:
    """A copy of the token's workspace, so that two tabs never share one."""
    owner = policy().owner
    origin = recall(token)
    if origin and origin.private and not owner:
        origin = None
        message = "This analysis is private. If it is yours, open the link in the server's terminal first."
        st.toast(message, duration="long")
    elif origin is None and TOKEN_PARAMETER in st.query_params:
        st.toast("The server no longer holds this link's analysis, so the demo is open.", duration="long")
    return Workspace(origin, KeptRuns() if owner else None)
