"""Who is visiting, and what this server lets them do.

Every account on a computer can reach its loopback ports. The owner is whoever can show the secret that
the server printed in its own terminal.
"""

import os
import secrets
import threading
from dataclasses import dataclass

import streamlit as st
from streamlit import config

from fusionlib.commands.terminal import show

CLASSROOM_VARIABLE = "FUSIONLIB_CLASSROOM"
UPLOADS_VARIABLE = "FUSIONLIB_UPLOADS"
SECRET_PARAMETER = "secret"

# New at each start, and never put in the environment or in a process's arguments, where others could read it.
_secret = secrets.token_urlsafe(24)
_link_printed = threading.Event()


@dataclass(frozen=True)
class Policy:
    """What one visitor may do.

    Attributes
    ----------
    classroom : other computers can reach the server, so it has no owner and its jobs are capped.
    uploads : the visitor may upload files.
    owner : the visitor started the server, and may use its disk, the owner's workspaces and the kept runs.
    """

    classroom: bool
    uploads: bool
    owner: bool

    @property
    def local_paths(self) -> bool:
        return self.owner


def policy() -> Policy:
    """The policy for this session's visitor."""
    # The address counts too, for a server opened to the network by `streamlit run` itself.
    exposed = st.get_option("server.address") not in ("127.0.0.1", "localhost", "::1")
    if exposed or os.environ.get(CLASSROOM_VARIABLE) == "1":
        return Policy(classroom=True, uploads=os.environ.get(UPLOADS_VARIABLE) == "1", owner=False)
    owner = st.session_state.get("signed_in", False) or under_app_test()
    return Policy(classroom=False, uploads=True, owner=owner)


def under_app_test() -> bool:
    """Under Streamlit's AppTest there is no server: the only visitor is the program that runs the pages."""
    # AppTest patches this function, which `st.get_option` does not go through.
    return config.get_option("global.appTest")


def sign_in(secret: object) -> None:
    """Make this session the owner's, if the secret is right."""
    if isinstance(secret, str) and secret.isascii() and secrets.compare_digest(secret, _secret):
        st.session_state["signed_in"] = True


def owners_secret() -> str | None:
    """The secret, for the owner's session alone."""
    return _secret if policy().owner else None


def owners_link(address: str, port: int) -> str:
    host = f"[{address}]" if ":" in address else address
    return f"http://{host}:{port}/?{SECRET_PARAMETER}={_secret}"


def print_owners_link(address: str, port: int) -> None:
    """Print the link, unless that has been done."""
    if not _link_printed.is_set():
        _link_printed.set()
        show(f"fusionlib is at {owners_link(address, port)} (Ctrl-C stops it)")
        show("Keep this link to yourself: it opens your files.")
