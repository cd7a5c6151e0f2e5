"""What every interface says of the biomarkers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import pandas as pd

from fusionlib.atlases.naming import name_in_prose, network_title
from fusionlib.biomarkers.levels import ALPHA
from fusionlib.biomarkers.replication import N_HALVINGS
from fusionlib.wording import Citation, full_list, group_title, pluralise

if TYPE_CHECKING:
    from fusionlib.biomarkers.results import Biomarkers

CITATIONS = (
    Citation(
        "Benjamini and Hochberg 1995",
        "Controlling the false discovery rate: a practical and powerful approach to multiple testing. "
        "Journal of the Royal Statistical Society B 57:289-300.",
    ),
    Citation(
        "Winkler et al. 2014", "Permutation inference for the general linear model. NeuroImage 92:381-397."
    ),
    Citation(
        "Zalesky et al. 2010",
        "Network-based statistic: identifying differences in brain networks. NeuroImage 53:1197-1207.",
    ),
    Citation(
        "Yeo et al. 2011",
        "The organization of the human cerebral cortex estimated by intrinsic functional connectivity. "
        "Journal of Neurophysiology 106:1125-1165.",
    ),
    Citation(
        "Haufe et al. 2014",
        "On the interpretation of weight vectors of linear models in multivariate neuroimaging. "
        "NeuroImage 87:96-110.",
    ),
    Citation(
        "Gan et al. 2020",
        "Multi-graph fusion for functional neuroimaging biomarker detection. IJCAI 2020, pages 580-586.",
    ),
)

# An edge this far beyond the family-wise level stands alone, whatever the top edges do as a set.
_STANDS_ALONE = 0.005


def direction_names(patients: str) -> dict[int, str]:
    return {1: f"higher in {group_title(patients)}", -1: f"lower in {group_title(patients)}"}


def lead_sentence(found: Biomarkers) -> str:
    if found.inseparable:
        return (
            "No edge can be claimed, because the groups cannot be told apart from their difference in "
            f"{full_list(found.inseparable)}."
        )
    if (outlook := found.expectation) is None:
        return edge_sentence(found)
    digits = 1 if found.against is None else 2
    edges = "The one edge" if outlook.top == 1 else f"The top {outlook.top} edges"
    ending = "s" if outlook.top == 1 else ""
    if found.against is None:
        here = f"{edges} differ{ending} by d = {outlook.here:.1f} here"
    else:
        here = f"{edges} correlate{ending} with {found.against} at r = {outlook.here:.2f} here"
    if math.isnan(outlook.held_out):
        return f"{here}; there are too few people to tell how much of that would hold in a new sample."
    if outlook.replicates:
        digits = 2 if outlook.expected < 0.2 else digits
        # Rounded down, so as never to promise more than was estimated.
        expected = math.floor(outlook.expected * 10**digits) / 10**digits
        return f"{here}; expect about {expected:.{digits}f} in a new sample."
    if strong := int((found.edges["p"] * found.edges["p"].count() < _STANDS_ALONE).sum()):
        return (
            f"{here}; as a set they are not expected to replicate, though {pluralise(strong, 'edge')} "
            f"{'is' if strong == 1 else 'are'} far beyond chance."
        )
    return f"{here}, but nothing is expected to replicate in a new sample."


def unadjusted_sentence(found: Biomarkers) -> str:
    if not found.unadjusted or found.inseparable:
        return ""
    return f"The groups also differ in {full_list(found.unadjusted)}, which the tests of edges did not adjust for."


def results_paragraph(found: Biomarkers) -> str:
    if found.inseparable:
        return f"{_who(found)} {lead_sentence(found)}"
    parts = [_who(found), overall_sentence(found), edge_sentence(found), _strongest_edge(found)]
    if found.permutations:
        parts += [component_sentence(found), region_sentence(found)]
    parts += [network_sentence(found), _replication(found), unadjusted_sentence(found)]
    return " ".join(part for part in parts if part)


def methods_paragraph(found: Biomarkers) -> str:
    tested = "group" if found.against is None else found.against
    covariates = (
        f", with {full_list(found.adjusted)} as covariates" if found.adjusted else ", with no covariate"
    )
    if len(found.adjusted) == 1:
        covariates = f", with {found.adjusted[0]} as a covariate"
    effect = (
        "Cohen's d (the model's group difference over its residual standard deviation)"
        if found.against is None
        else "the partial correlation"
    )
    parts = [
        f"Pearson correlations between {len(found.regions):,} regions were Fisher z-transformed, and the "
        f"effect of {tested} on each edge was tested (two-sided) in a linear model{covariates}.",
        f"The effect size is {effect}.",
    ]
    if found.scans_averaged:
        parts.append("Repeated scans of a person were averaged.")
    if found.edges["n"].min() < sum(found.group_sizes.values()):
        parts.append("An edge was treated as missing in people in whom one of its regions had no signal.")
    if found.robust_errors:
        parts.append("Standard errors were the larger of the ordinary and the family-clustered estimate.")
    means = "all edges, and of each pair of networks," if len(found.networks) else "all edges"
    pairs = " and, separately, over pairs of networks" if len(found.networks) else ""
    parts += [
        f"The mean z of {means} was tested in the same model.",
        f"The false discovery rate was controlled over edges{pairs} (Benjamini and Hochberg 1995).",
    ]
    if found.approximate_networks:
        parts.append(
            "The atlas has no networks of its own, so each cortical region was approximately assigned to one "
            "of seven (Yeo et al. 2011), by the nearby centres of Schaefer's parcels."
        )
    if found.permutations:
        within = f" within {full_list(found.shuffled_within)}" if found.shuffled_within else ""
        families = ", with related scans moved together" if found.has_relatives else ""
        parts.append(
            f"Family-wise p-values came from {found.permutations:,} Freedman-Lane permutations{within}"
            f"{families} (Winkler et al. 2014): for edges by the maximum |t|; for regions by the maximum "
            "of the standardised sum of their edges' squared partial correlations; and for components by "
            "the network-based statistic (Zalesky et al. 2010), as the most connected edges of either one "
            f"sign beyond |t| = {found.threshold:g}."
        )
    if found.expectation is not None:
        parts.append(
            f"Edges were ranked by their covariance with {tested} and with leave-one-out ridge scores (after "
            "Haufe et al. 2014), smoothed over the mean fused network (Gan et al. 2020), except where an edge "
            "stood out from its neighbours. The ranking entered no p-value."
        )
    if len(found.replication):
        parts.append(
            f"To estimate replication, the sample was halved at random {N_HALVINGS} times; the adjustment and "
            "the ranking were redone in each half, and its top edges were measured in the other."
        )
    return " ".join(parts)


def _who(found: Biomarkers) -> str:
    people = full_list(f"{group_title(group)} (n = {size:,})" for group, size in found.group_sizes.items())
    adjusted = f"adjusting for {full_list(found.adjusted)}" if found.adjusted else "without covariates"
    action = "compared between" if found.against is None else f"tested against {found.against} in"
    sentence = f"Connectivity was {action} {people}, {adjusted}."
    if len(found.left_out):
        counts = found.left_out["reason"].value_counts()
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in counts.items())
        verb = "was" if len(found.left_out) == 1 else "were"
        sentence += f" {pluralise(len(found.left_out), 'scan')} {verb} left out ({reasons})."
    if not found.motion_known and not found.adjust:
        sentence += " Head motion was not available as a covariate."
    return sentence


def overall_sentence(found: Biomarkers) -> str:
    overall = found.overall
    if math.isnan(overall["p"]):
        return ""
    figures = f"{_effect(found, overall)}, t({overall['df']:.0f}) = {overall['t']:.2f}, {_p(overall['p'])}"
    if found.against is not None:
        trend = "rose" if overall["direction"] > 0 else "fell"
        finding = trend if overall["p"] < ALPHA else "did not vary significantly"
        return f"Mean connectivity {finding} with {found.against} ({figures})."
    finding = "did not differ significantly"
    if overall["p"] < ALPHA:
        finding = f"was {found.direction_names[overall['direction']]}"
    return (
        f"Mean connectivity {finding} (unadjusted mean r = {overall['mean_r_patients']:.2f} in "
        f"{group_title(found.positive)} and {overall['mean_r_controls']:.2f} in "
        f"{group_title(found.negative)}; {figures})."
    )


def edge_sentence(found: Biomarkers) -> str:
    edges = found.edges
    significant = edges[edges["q"] < ALPHA]
    sentence = (
        f"Of {pluralise(edges['p'].count(), 'edge')}, {_count(len(significant))} survived FDR correction"
    )
    sentence += f" (q < {ALPHA:g}{_by_direction(found, significant)})"
    if found.permutations:
        count = int((edges["p_fwe"] < ALPHA).sum())
        sentence += f" and {_count(count)} survived family-wise correction (max-T, p < {ALPHA:g})"
    return f"{sentence}."


def _strongest_edge(found: Biomarkers) -> str:
    edge = found.edges.loc[found.edges["p"].idxmin()]
    if not edge["q"] < ALPHA:
        return ""
    corrected = f"family-wise {_p(edge['p_fwe'])}" if found.permutations else _p(edge["q"], "q")
    ends = found.regions.set_index("i").loc[[edge["i"], edge["j"]]]
    return (
        f"The strongest joined {_named(ends)}, and was {found.direction_names[edge['direction']]} "
        f"({_effect(found, edge)}, not corrected for selection; {corrected})."
    )


def component_sentence(found: Biomarkers) -> str:
    significant = found.components[found.components["p_fwe"] < ALPHA]
    start = f"The network-based statistic (|t| > {found.threshold:g}) found"
    if significant.empty:
        return f"{start} no significant component."
    described = [
        f"{pluralise(row['size'], 'edge')} among {row['n_regions']} regions, "
        f"{found.direction_names[row['direction']]} ({_p(row['p_fwe'])})"
        for row in significant.head(3).to_dict("records")
    ]
    largest = ", the largest being" if len(significant) > len(described) else ":"
    return f"{start} {pluralise(len(significant), 'component')}{largest} {'; '.join(described)}."


def region_sentence(found: Biomarkers) -> str:
    significant = found.regions[found.regions["p_fwe"] < ALPHA]
    if significant.empty:
        return "No region survived family-wise correction."
    leading = ", led by" if len(significant) > 3 else ":"
    count = pluralise(len(significant), "region")
    return f"{count} survived family-wise correction{leading} {_named(significant.head(3))}."


def _named(regions: pd.DataFrame) -> str:
    return full_list(map(name_in_prose, regions["region"], regions["full_name"]))


def network_sentence(found: Biomarkers) -> str:
    if not (n_pairs := found.networks["p"].count()):
        return ""
    significant = found.networks[found.networks["q"] < ALPHA]
    kind = "approximate Yeo networks" if found.approximate_networks else "networks"
    sentence = (
        f"Of {pluralise(n_pairs, 'pair')} of {kind}, {_count(len(significant))} survived FDR correction "
        f"(q < {ALPHA:g}{_by_direction(found, significant)})"
    )
    if len(significant):
        pair = significant.iloc[0]
        a, b = (network_title(pair[end], approximate=False) for end in ("network_a", "network_b"))
        where = f"within {a}" if a == b else f"between {a} and {b}"
        sentence += f", most clearly {where} ({_effect(found, pair)})"
    return f"{sentence}."


def _replication(found: Biomarkers) -> str:
    if (outlook := found.expectation) is None:
        return ""
    if math.isnan(outlook.held_out):
        return "The sample was too small to estimate replication."
    row = found.replication.set_index(["ranking", "top"]).loc[("fusionlib", outlook.top)]
    chance = "" if outlook.replicates else ", which is within chance"
    return (
        f"In split halves, the top {pluralise(outlook.top, 'edge')} had a mean {_symbol(found)} of "
        f"{row['discovery']:.2f} where they were found and {row['held_out']:.2f} in held-out participants "
        f"(approximate 95% CI {row['ci_low']:.2f} to {row['ci_high']:.2f}){chance}."
    )


def _by_direction(found: Biomarkers, rows: pd.DataFrame) -> str:
    counts = rows["direction"].value_counts()
    if len(counts) == 0:
        return ""
    return "; " + full_list(f"{count:,} {found.direction_names[sign]}" for sign, count in counts.items())


def _symbol(found: Biomarkers) -> str:
    return "d" if found.against is None else "partial r"


def _effect(found: Biomarkers, row: pd.Series) -> str:
    return f"{_symbol(found)} = {row[found.effect]:.2f}, 95% CI {row['ci_low']:.2f} to {row['ci_high']:.2f}"


def _count(count: int) -> str:
    return f"{count:,}" if count else "none"


def _p(value: float, name: str = "p") -> str:
    return f"{name} < 0.001" if value < 0.001 else f"{name} = {value:.3f}"
