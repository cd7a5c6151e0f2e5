"""What `find_biomarkers` returns, and filtering its edges."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fusionlib.biomarkers import sentences
from fusionlib.biomarkers.levels import ALPHA
from fusionlib.biomarkers.replication import Expectation
from fusionlib.errors import InputError
from fusionlib.wording import Citation, short_list

# The choices of `filter_edges(significance=...)`, with a title for a menu.
SIGNIFICANCE = {
    "uncorrected": "Uncorrected p",
    "fdr": "False discovery rate (q)",
    "fwe": "Family-wise p (max-T)",
    "component": "In a significant component (NBS)",
}
_P_COLUMNS = {"uncorrected": "p", "fdr": "q", "fwe": "p_fwe"}
_DIRECTIONS = {"higher": 1, "lower": -1, 1: 1, -1: -1}


@dataclass(frozen=True, eq=False, kw_only=True)
class Biomarkers:
    """Which edges, regions and networks differ, and how well that holds.

    In every table `direction` is +1 for higher in the patients (or rising with the score) and -1 for lower.
    The effect is `cohens_d`, or `partial_r` against a score, with the 95% limits `ci_low` and `ci_high`. It
    is of Fisher z and adjusted, like `t`; `mean_r_patients` and `mean_r_controls` (or `mean_r`) are plain
    means. What could not be tested is NaN, as is every `p_fwe` without permutations.

    Attributes
    ----------
    edges : DataFrame
        Every edge, best first: `region_a`, `region_b`, their positions `i` < `j`, `direction`, the effect,
        the means, `t`, `df`, `p`, `q` (FDR), `p_fwe` (max-T), `n` (people in whom it was measured),
        `network_a`, `network_b` and `component` (0 for none). A simulation adds `planted`.
    regions : DataFrame
        Every region, strongest first: `region`, `i`, `network`, `x`, `y`, `z`, `higher` and `lower` (its
        edges with q < 0.05), `mean_t_squared`, `p_fwe` and `full_name`.
    networks : DataFrame
        The mean of each pair of networks, strongest first: `network_a`, `network_b`, `direction`,
        the effect, the means, `t`, `df`, `p`, `q`, `n_edges` and `approximate` (as `approximate_networks`).
        Empty if the regions have none.
    approximate_networks : bool
        Whether the atlas has no networks of its own, so that each region was given the nearest Yeo network.
    lobes : DataFrame
        Like `networks`, for the lobes of such an atlas. Empty if it has none.
    components : DataFrame
        The network-based statistic, largest first: `component`, `size` (edges), `n_regions`, `direction`
        and `p_fwe`.
    overall : Series
        The mean of all edges: `direction`, the effect, the means, `t`, `df` and `p`.
    replication : DataFrame
        For each `ranking` ("fusionlib", "t-test", "classifier") and number of `top` edges: their mean
        effect in the `discovery` half, and `held_out` in the other with `ci_low` and `ci_high`. Empty until
        ranked, or with too few people.
    expectation : Expectation or None
        The figures of the lead sentence. None until ranked; the edges are then in order of p.
    classifier : str
        What "classifier" stands for in `replication`.
    left_out : DataFrame
        Each `subject` that was not analysed, and the `reason`.
    notes : tuple of str
        What to know when reading the results.
    positive, negative : str
        The names of the patient and control groups.
    group_sizes : dict of str to int
        The people analysed, by group.
    adjusted : tuple of str
        The covariates that the model holds. "ranked motion" is motion's rank-normalised twin.
    unadjusted : tuple of str
        Other nuisance variables in which the groups differ.
    inseparable : tuple of str
        Nuisance variables that cannot be told apart from the groups. With any, the sentences claim nothing.
    shuffled_within : tuple of str
        "site", "group", both or neither.
    motion_known, scans_averaged : bool
        Whether the cohort has head motion, and whether anyone had several scans.
    has_relatives, robust_errors : bool
        Whether families were shuffled as wholes, and whether they were enough to widen the standard errors.
    adjust, against, within, threshold, permutations, seed
        The options of `find_biomarkers`.
    fingerprint : str
        That of the cohort.
    """

    edges: pd.DataFrame
    regions: pd.DataFrame
    networks: pd.DataFrame
    approximate_networks: bool
    lobes: pd.DataFrame
    components: pd.DataFrame
    overall: pd.Series
    replication: pd.DataFrame
    expectation: Expectation | None = None
    classifier: str = ""
    left_out: pd.DataFrame
    notes: tuple[str, ...]
    positive: str
    negative: str
    group_sizes: dict[str, int]
    adjusted: tuple[str, ...]
    unadjusted: tuple[str, ...]
    inseparable: tuple[str, ...]
    shuffled_within: tuple[str, ...]
    motion_known: bool
    scans_averaged: bool
    has_relatives: bool
    robust_errors: bool
    adjust: tuple[str, ...] | None
    against: str | None
    within: str | None
    threshold: float
    permutations: int
    seed: int
    fingerprint: str

    def __repr__(self) -> str:
        return f"<Biomarkers: {self.lead_sentence}>"

    @property
    def effect(self) -> str:
        """The name of the effect's column: "cohens_d", or "partial_r" against a score."""
        return "cohens_d" if self.against is None else "partial_r"

    @property
    def direction_names(self) -> dict[int, str]:
        """What +1 and -1 are called, such as "higher in SCZ" and "lower in SCZ"."""
        if self.against is None:
            return sentences.direction_names(self.positive)
        return {1: f"rising with {self.against}", -1: f"falling with {self.against}"}

    @property
    def lead_sentence(self) -> str:
        """How large the top edges' effect is, and what to expect in a new sample."""
        return sentences.lead_sentence(self)

    @property
    def results_paragraph(self) -> str:
        """The findings at every level, for a paper's results section."""
        return sentences.results_paragraph(self)

    @property
    def overall_sentence(self) -> str:
        """The part of `results_paragraph` on the mean of all edges."""
        return sentences.overall_sentence(self)

    @property
    def edge_sentence(self) -> str:
        """The part of `results_paragraph` on edges."""
        return sentences.edge_sentence(self)

    @property
    def component_sentence(self) -> str:
        """The part of `results_paragraph` on components."""
        return sentences.component_sentence(self) if self.permutations else ""

    @property
    def region_sentence(self) -> str:
        """The part of `results_paragraph` on regions."""
        return sentences.region_sentence(self) if self.permutations else ""

    @property
    def network_sentence(self) -> str:
        """The part of `results_paragraph` on pairs of networks."""
        return sentences.network_sentence(self)

    @property
    def methods_paragraph(self) -> str:
        """What was done, for a paper's methods section."""
        return sentences.methods_paragraph(self)

    @property
    def citations(self) -> tuple[Citation, ...]:
        """The works that `methods_paragraph` names."""
        text = self.methods_paragraph
        return tuple(citation for citation in sentences.CITATIONS if citation.label in text)

    def network_matrix(self, column: str | None = None) -> pd.DataFrame:
        """One column of `networks` as a symmetric table.

        Parameters
        ----------
        column : str, default=the effect

        Returns
        -------
        DataFrame of shape (n_networks, n_networks)
            In the atlas's order.
        """
        names = [name for name in self.regions.sort_values("i")["network"].unique() if name]
        half = self.networks.pivot_table(column or self.effect, "network_a", "network_b")
        half = half.reindex(index=names, columns=names).rename_axis(index=None, columns=None)
        return half.fillna(half.T)


def filter_edges(
    found: Biomarkers,
    *,
    significance: str | None = None,
    alpha: float = ALPHA,
    direction: str | int | None = None,
    networks: str | Iterable[str] = (),
    regions: str | Iterable[str] = (),
) -> pd.DataFrame:
    """The edges that meet every condition, best first.

    Parameters
    ----------
    found : Biomarkers
    significance : {"uncorrected", "fdr", "fwe", "component"} or None, default=None
        Keep edges whose p, q or family-wise p is below `alpha`, or that are in such a component.
    alpha : float, default=0.05
    direction : {"higher", "lower", 1, -1} or None, default=None
        In the patients, or as the score rises.
    networks, regions : str or list of str, default=()
        Keep edges with at least one end in one of these.

    Returns
    -------
    DataFrame
        Rows of `found.edges`. The index is still each edge's rank, from 0.

    Examples
    --------
    >>> import fusionlib as fl
    >>> found = fl.edge_statistics(fl.demo_cohort("ftd"), permutations=500)
    >>> fl.filter_edges(found, significance="fwe", direction="lower", regions="Rectus_L")["region_b"].tolist()
    ['Temporal_Pole_Mid_L']
    """
    edges = found.edges
    keep = np.ones(len(edges), dtype=bool)
    if significance is not None:
        if significance not in SIGNIFICANCE:
            raise InputError(f"significance must be one of {', '.join(SIGNIFICANCE)}; got {significance!r}.")
        if significance in ("fwe", "component") and not found.permutations:
            raise InputError("Family-wise p-values need permutations, and none were run.")
        if significance == "component":
            keep &= edges["component"].isin(found.components.query("p_fwe < @alpha")["component"]).to_numpy()
        else:
            keep &= edges[_P_COLUMNS[significance]].to_numpy() < alpha
    if direction is not None:
        if direction not in _DIRECTIONS:
            raise InputError(f"direction must be 'higher', 'lower', 1 or -1; got {direction!r}.")
        keep &= edges["direction"].to_numpy() == _DIRECTIONS[direction]
    for kind, wanted in (("network", networks), ("region", regions)):
        names = [wanted] if isinstance(wanted, str) else list(wanted)
        known = [name for name in found.regions.sort_values("i")[kind].unique() if name]
        if unknown := [name for name in names if name not in known]:
            choices = f"Choose from {short_list(known, 12)}." if known else "These regions have none."
            raise InputError(f"There is no {kind} {unknown[0]!r}. {choices}")
        if names:
            keep &= edges[[f"{kind}_a", f"{kind}_b"]].isin(names).any(axis=1).to_numpy()
    return edges[keep]
