"""The edge or region that the user has picked, in a figure or in a table."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import streamlit as st

from fusionlib.cohort.cohort import Cohort
from fusionlib.figures.lobes import lobe_order

if TYPE_CHECKING:
    import pandas as pd

_listener = st.components.v2.component("clicks", js=Path(__file__).with_name("clicks.js").read_text("utf-8"))


class Picker:
    """One page's pick, which follows clicks on the named `figures` and on rows of `table_options`' tables."""

    def __init__(self, page: str, cohort: Cohort, figures: tuple[str, ...]) -> None:
        self._cohort = cohort
        self._key = f"picked_{page}_{cohort.fingerprint}"
        self._clicks = f"clicks_{page}"
        with st.container(key="listener"):
            _listener(data=list(figures), key=self._clicks, on_click_change=self._clicked)

    @property
    def picked(self) -> tuple[int, ...]:
        """An edge's two regions, one region, or none."""
        return st.session_state.get(self._key, ())

    def pick(self, regions: tuple[int, ...], page: str | None = None) -> None:
        """Pick from elsewhere than a figure or a table: on this page, or for another `page`."""
        st.session_state[f"picked_{page}_{self._cohort.fingerprint}" if page else self._key] = regions
        st.session_state["n_clicks"] = st.session_state.get("n_clicks", 0) + 1

    def table_options(self, table: "pd.DataFrame") -> dict[str, Any]:
        """What makes `show_table` pick from a table with the columns `i` and, for edges, `j`."""
        rows = [tuple(row) for row in table.filter(["i", "j"]).to_numpy().tolist()]
        ticked = [rows.index(self.picked)] if self.picked in rows else []
        # A tick belongs to a row number, so start afresh when the rows change or a figure is clicked.
        key = f"rows_{hash(tuple(rows))}_{st.session_state.get('n_clicks', 0)}_{self._key}"

        def chosen() -> None:
            selected = st.session_state[key].selection.rows
            st.session_state[self._key] = rows[selected[0]] if selected else ()

        default = {"selection": {"rows": ticked}}
        return {"key": key, "on_select": chosen, "selection_mode": "single-row", "selection_default": default}

    def _clicked(self) -> None:
        if not (click := st.session_state[self._clicks].get("click")):
            return
        regions = lobe_order(self._cohort.regions)[click["cell"]] if "cell" in click else click["regions"]
        picked = tuple(sorted(map(int, regions)))
        if len(set(picked)) == len(picked):  # the diagonal is no edge
            st.session_state[self._key] = picked
            st.session_state["n_clicks"] = st.session_state.get("n_clicks", 0) + 1
