"""Every figure and table reaches the page through here."""

from typing import TYPE_CHECKING, Any

import streamlit as st

if TYPE_CHECKING:
    import pandas as pd
    from plotly.graph_objects import Figure

# Nothing in the toolbar may lead to another site.
_TOOLBAR = {"displaylogo": False, "modeBarButtons": [["zoom2d", "pan2d", "resetViews", "toImage"]]}


def show_figure(figure: "Figure", name: str, caption: str = "", **options: Any) -> Any:
    """Draw a figure, and return what `st.plotly_chart` does with these `options`.

    `name` is unique on the page and fit for a file name. `caption` is Markdown.
    """
    config = _TOOLBAR | {"toImageButtonOptions": {"filename": name, "scale": 3}}
    with st.container(gap="xsmall", key=f"figure_{name}"):
        event = st.plotly_chart(figure, key=name, config=config, **options)
        if caption:
            st.caption(caption)
    return event


def show_table(table: "pd.DataFrame", name: str, caption: str = "", **options: Any) -> Any:
    """Draw a table, and return what `st.dataframe` does with these `options`. See `show_figure`."""
    with st.container(gap="xsmall", key=f"table_{name}"):
        event = st.dataframe(table, **{"key": name, "hide_index": True, **options})
        if caption:
            st.caption(caption)
    return event
