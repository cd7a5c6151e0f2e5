"""Widgets whose value is kept elsewhere, so that it outlasts a page change and a refresh."""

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
    *,
    clearable: bool = False,
    **options: Any,
) -> None:
    """Draw a widget that shows `value` and passes the user's choice to `changed`.

    The widget's key starts with `name`. A `clearable` select box or number input can be emptied, to None.
    """
    # Told a new value, a widget can miss it when the run is interrupted, and then sends its old one back
    # as the user's choice. A widget that is out of date is therefore replaced, under a new key.
    versions = st.session_state.setdefault("widget_versions", Counter())
    if st.session_state.get(f"{name}__{versions[name]}", value) != value:
        versions[name] += 1
    key = f"{name}__{versions[name]}"

    default = value
    if clearable:
        # Streamlit lets a widget be emptied only if its default is None.
        default = None
        st.session_state[key] = value
    if widget == st.selectbox:
        options["index"] = None if default is None else list(options["options"]).index(default)
    elif widget in (st.segmented_control, st.pills, st.multiselect):
        options["default"] = default
    else:
        options["value"] = default

    def pass_on() -> None:
        # Streamlit calls back before it checks a choice. Text that was never offered could be taken for a path.
        choice = st.session_state[key]
        if choice is None or _is_offered(choice, options):
            changed(choice)

    widget(label, key=key, on_change=pass_on, **options)


def remembered(widget: Callable[..., Any], label: str, name: str, default: Any, **options: Any) -> Any:
    """Draw a widget, and return the user's last choice under this `name`, if it is still on offer."""
    choices = st.session_state["workspace"].choices
    value = choices.get(name, default)
    if not _is_offered(value, options):
        value = default
    mirror(widget, label, name, value, lambda choice: choices.update({name: choice}), **options)
    return value


def _is_offered(value: Any, options: dict[str, Any]) -> bool:
    if "options" not in options or options.get("accept_new_options"):
        return True
    chosen = value if isinstance(value, list) else [value]
    return all(choice in options["options"] for choice in chosen)
