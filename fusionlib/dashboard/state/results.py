"""Fusions and models for the pages, computed once and kept in a bounded cache."""

import threading
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import streamlit as st

from fusionlib.cohort.cohort import Cohort
from fusionlib.dashboard.state.compiling import spinner
from fusionlib.dashboard.state.policy import policy
from fusionlib.dashboard.state.recent import Recent, array_bytes
from fusionlib.dashboard.widgets.text import plain_errors
from fusionlib.diagnosis.model import Model, train
from fusionlib.fusion.solver import Fusion, fuse
from fusionlib.settings import Settings
from fusionlib.study.overview import Overview, overview

Result = TypeVar("Result")


_cache: Recent[Any] = Recent(max_items=12, max_bytes=1e9, weigh=array_bytes)
# A class takes turns, so that those who ask for the same result wait for one computation.
_class_turn = threading.RLock()


def cached(compute: Callable[..., Result], cohort: Cohort, *arguments: Any, doing: str) -> Result:
    """`compute(cohort, *arguments)`, under a spinner that says what it is `doing`.

    An InputError is shown as a message, and ends the page.
    """
    key = (compute, weakref.ref(cohort), arguments)
    if (result := _cache.get(key)) is not None:
        return result
    # A tab computes one thing at a time. Dragging a slider starts many runs of the page, which wait here.
    lock = _class_turn if policy().classroom else st.session_state.setdefault("busy", threading.RLock())
    with plain_errors(), spinner(doing), lock:
        # Streamlit stops a run that a newer one has replaced as soon as it touches the session state.
        st.session_state.get("busy")
        if (result := _cache.get(key)) is None:
            result = compute(cohort, *arguments)
            _cache.put(key, result)
    return result


def fusion_of(cohort: Cohort, settings: Settings) -> Fusion:
    return cached(fuse, cohort, without_classifier(settings), doing="Fusing the networks…")


def model_of(cohort: Cohort, settings: Settings) -> Model:
    return cached(train, cohort, settings, doing="Training the classifier…")


def without_classifier(settings: Settings) -> Settings:
    """Equal for all settings that fuse alike."""
    return replace(settings, C=None, classifier="l1")


def overview_of(cohort: Cohort) -> Overview:
    return cached(overview, cohort, doing="Checking the cohort…")
