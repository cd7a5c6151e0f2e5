"""The controls that say what is tested, and which of the edges are shown."""

from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from fusionlib.atlases.naming import network_title
from fusionlib.biomarkers.covariates import DEFAULT_COVARIATES, offered_variables
from fusionlib.biomarkers.results import SIGNIFICANCE, Biomarkers, filter_edges
from fusionlib.dashboard.state.workspace import Workspace
from fusionlib.dashboard.widgets.inputs import mirror, remembered
from fusionlib.dashboard.widgets.text import escape
from fusionlib.wording import short_list

_GROUPS, _BOTH, _ANY = "The two groups", "Both groups", "any"
_FILTERS = ("significance", "direction", "networks", "regions")


def test_options(workspace: Workspace, found: Biomarkers | None) -> None:
    cohort, options = workspace.cohort, workspace.biomarker_options

    def change(**changes: Any) -> None:
        workspace.biomarker_options = replace(workspace.biomarker_options, **changes)

    def choose_target(name: str) -> None:
        against = None if name == _GROUPS else name
        adjust = workspace.biomarker_options.adjust
        adjust = adjust and tuple(other for other in adjust if other != against)
        change(against=against, within=options.within if against else None, adjust=adjust)

    variables, numeric = offered_variables(cohort)
    default = [name for name in DEFAULT_COVARIATES if name in cohort.covariates and name != options.against]
    if found:
        default = [name for name in found.adjusted if name in variables]
    adjust = list(default if options.adjust is None else options.adjust)
    title = f"Adjusted for {short_list(adjust, 5)}" if adjust else "Unadjusted"
    with st.popover(escape(title), icon=":material/tune:", key="test_options"), st.container(width=380):
        if not variables:
            st.caption(
                "Load the cohort with its participants table to adjust for, or test against, its columns."
            )
        else:
            offered = [name for name in dict.fromkeys([*variables, *adjust]) if name != options.against]
            mirror(
                st.multiselect,
                "Adjust for",
                "adjust",
                adjust,
                lambda names: change(adjust=names),
                options=offered,
            )
            targets = list(dict.fromkeys([_GROUPS, *numeric, options.against or _GROUPS]))
            mirror(
                st.selectbox, "Test", "against", options.against or _GROUPS, choose_target, options=targets
            )
        if options.against:
            mirror(
                st.selectbox,
                "In",
                "within",
                options.within or _BOTH,
                lambda group: change(within=None if group == _BOTH else group),
                options=list(dict.fromkeys([_BOTH, *cohort.group_sizes, options.within or _BOTH])),
            )
        mirror(
            st.number_input,
            "Component threshold, |t|",
            "threshold",
            float(options.threshold),
            lambda threshold: change(threshold=round(threshold, 6)),
            min_value=min(1.0, options.threshold),
            step=0.1,
            help="Edges beyond it form the components of the network-based statistic. Fix it before you look.",
        )


def filtered_edges(found: Biomarkers) -> pd.DataFrame:
    """Draw the filters, and return the edges that pass them."""
    regions = found.regions.sort_values("i")
    kinds = [kind for kind in SIGNIFICANCE if found.permutations or kind in ("uncorrected", "fdr")]
    # Filters belong to the cohort that they were set on.
    own = found.fingerprint[:12]
    choices = st.session_state["workspace"].choices
    n_set = sum(choices.get(f"filter_{name}_{own}") not in (None, _ANY, 0, []) for name in _FILTERS)
    title = f"Filters: {n_set} on" if n_set else "Filter"
    with st.popover(title, icon=":material/filter_alt:", key="edge_filter"), st.container(width=380):
        significance = remembered(
            st.selectbox,
            "Significant at 0.05 by",
            f"filter_significance_{own}",
            _ANY,
            options=[_ANY, *kinds],
            format_func=lambda kind: SIGNIFICANCE.get(kind, "Any edge"),
        )
        direction = remembered(
            st.selectbox,
            "Direction",
            f"filter_direction_{own}",
            0,
            options=[0, 1, -1],
            format_func=lambda sign: found.direction_names.get(sign, "Either"),
        )
        networks = []
        if names := [name for name in regions["network"].unique() if name]:
            networks = remembered(
                st.multiselect,
                "With an end in",
                f"filter_networks_{own}",
                [],
                options=names,
                format_func=lambda name: network_title(name, found.approximate_networks),
            )
        ends = remembered(
            st.multiselect, "Of the regions", f"filter_regions_{own}", [], options=list(regions["region"])
        )
    return filter_edges(
        found,
        significance=None if significance == _ANY else significance,
        direction=direction or None,
        networks=networks,
        regions=ends,
    )
