import pytest
from streamlit.testing.v1 import AppTest


def form(kind, options):
    import streamlit as st

    from fusionlib.dashboard.widgets.inputs import mirror

    store = st.session_state["store"]
    mirror(getattr(st, kind), "Label", "name", store["value"], lambda new: store.update(value=new), **options)


@pytest.mark.parametrize(
    ("kind", "options", "first", "chosen"),
    [
        ("selectbox", {"options": ["a", "b"]}, None, "b"),
        ("selectbox", {"options": ["a", "b"], "clearable": True}, "b", None),
        ("number_input", {"step": 0.1, "clearable": True}, 2.0, None),
        ("multiselect", {"options": ["a", "b"]}, ["a", "b"], ["b"]),
        ("text_input", {}, "", "typed"),
        ("checkbox", {}, True, False),
    ],
)
def test_a_mirror_passes_a_choice_on_and_follows_a_change_made_elsewhere(kind, options, first, chosen):
    app = AppTest.from_function(form, args=(kind, options), default_timeout=60)
    app.session_state["store"] = store = {"value": first}
    assert app.run().get(kind)[0].value == first
    app.get(kind)[0].set_value(chosen).run()
    assert store["value"] == chosen
    store["value"] = first
    assert app.run().get(kind)[0].value == first and not app.exception


def test_a_choice_that_was_not_offered_is_not_passed_on():
    app = AppTest.from_function(form, args=("selectbox", {"options": ["a", "b"]}), default_timeout=60)
    app.session_state["store"] = store = {"value": "a"}
    states = app.run().selectbox[0].set_value("b").root.get_widget_states()
    states.widgets[0].string_value = "regions.csv"
    assert not app._run(states).exception and store["value"] == "a"
