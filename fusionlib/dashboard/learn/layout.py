"""What the steps share: a slider that lives in the address, and the arrangement of a slide."""

from collections.abc import Sequence
from typing import TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

Number = TypeVar("Number", int, float)

ALPHAS = (0, 0.3, 1, 3, 10, 30)
EFFECTS = (0, 0.5, 1, 1.5, 2)
EFFECT_LABEL = "Effect · how much the groups truly differ"


def slider(label: str, key: str, stops: Sequence[Number], default: Number) -> Number:
    """An address that names no stop gets the default, so the stops also bound the server's work."""
    return st.select_slider(label, stops, default, key=key, bind="query-params")


def explain(words: str, equation: str) -> DeltaGenerator:
    """Write the sentences with the equation beside them, and return the place for the control."""
    left, right = st.columns((11, 9), gap="medium")
    with left, st.container(key="words"):
        st.markdown(words)
    panel = right.container(border=True, gap="xsmall", key="control")
    panel.latex(equation)
    return panel


def takeaway(words: str) -> None:
    """What the figure shows now, in one line."""
    with st.container(key="takeaway"):
        st.markdown(words)
