"""Widgets whose value lives in the workspace, so that it outlasts a page change and a refresh."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import streamlit as st


def mirror(
    widget: Callable[..., Any],
    label: str,
    name: str,
    value: Any,
    changed: Callable[..., None],
    **options: Any,
) -> None:
    """Draw a widget that shows `value` and passes the user's choice to `changed`."""
    # Told a new value, a widget can miss it when the run is interrupted, and then sends its old one back
    # as the user's choice. A widget that is out of date is therefore replaced, under a new key.
    editions = st.session_state.setdefault("editions", Counter())
    if st.session_state.get(f"{name}__{editions[name]}", value) != value:
        editions[name] += 1
    key = f"{name}__{editions[name]}"
    if widget == st.selectbox:
        options["index"] = options["options"].index(value)
    else:
        options["default" if widget in (st.segmented_control, st.pills) else "value"] = value
    widget(label, key=key, on_change=lambda: changed(st.session_state[key]), **options)


def remembered(widget: Callable[..., Any], label: str, name: str, default: Any, **options: Any) -> Any:
    """Draw a widget, and return the user's last choice under this `name`, if it is still on offer."""
    choices = st.session_state["workspace"].choices
    value = choices.get(name, default)
    if "options" in options and not set(value if isinstance(value, list) else [value]) <= {
        *options["options"]
    }:
        value = default
    mirror(widget, label, name, value, lambda chosen: choices.update({name: chosen}), **options)
    return value
