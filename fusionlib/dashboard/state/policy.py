"""What this server lets its visitors do."""

import os
from dataclasses import dataclass

CLASSROOM_VARIABLE = "FUSIONLIB_CLASSROOM"
UPLOADS_VARIABLE = "FUSIONLIB_UPLOADS"


@dataclass(frozen=True)
class Policy:
    """`classroom`: other people can reach the server, so they may not read its disk and jobs are capped."""

    classroom: bool
    uploads: bool

    @property
    def local_paths(self) -> bool:
        return not self.classroom


def policy() -> Policy:
    import streamlit as st

    # The address counts too, for a server opened to the network by `streamlit run` itself.
    exposed = st.get_option("server.address") not in ("127.0.0.1", "localhost", "::1")
    classroom = exposed or os.environ.get(CLASSROOM_VARIABLE) == "1"
    return Policy(classroom, uploads=not classroom or os.environ.get(UPLOADS_VARIABLE) == "1")
