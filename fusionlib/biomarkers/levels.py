"""The table for each level of inference: edges, components, regions, and pairs of networks."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from fusionlib.array_types import FloatArray, Indices, Names
from fusionlib.atlases.naming import describe_regions, region_networks
from fusionlib.biomarkers.linear_model import Fit, false_discovery_rate, fit_model
from fusionlib.biomarkers.sample import Sample, measured_mean
from fusionlib.biomarkers.shuffles import NullDistribution, family_wise_p
from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.regions import Regions
from fusionlib.connectivity.edges import as_matrix, edge_ends

ALPHA = 0.05


def common_t(fit: Fit, df: int) -> FloatArray:
    """The t that has each edge's p on `df` degrees of freedom, so that edges with fewer people compare."""
    t = fit.plain_t.copy()
    fewer = np.isfinite(t) & (fit.plain_df != df)
    tails = special.stdtr(fit.plain_df[fewer], -np.abs(t[fewer]))
    t[fewer] = -np.sign(t[fewer]) * special.stdtrit(df, tails.clip(1e-100))
    return t


def partial_correlation(t: Any, df: int) -> Any:
    return t / np.sqrt(t**2 + df)


def mean_correlations(sample: Sample) -> dict[str, FloatArray]:
    """Each edge's plain mean r: in either group, or in everyone when testing against a score."""
    if sample.against is not None:
        return {"mean_r": measured_mean(np.tanh(sample.z))}
    return {
        "mean_r_patients": measured_mean(np.tanh(sample.z[sample.labels > 0])),
        "mean_r_controls": measured_mean(np.tanh(sample.z[sample.labels < 0])),
    }


def edge_names(cohort: Cohort, edges: Indices) -> pd.DataFrame:
    """The columns that say which edges these are. For a simulation they include `planted`."""
    i, j = edge_ends(cohort.n_regions)[edges].T
    names = cohort.regions.names
    table = pd.DataFrame({"region_a": names[i], "region_b": names[j], "i": i, "j": j})
    if cohort.planted_edges is not None:
        table["planted"] = np.isin(i * cohort.n_regions + j, cohort.planted_edges @ [cohort.n_regions, 1])
    return table


def edge_results(
    cohort: Cohort,
    sample: Sample,
    fit: Fit,
    means: dict[str, FloatArray],
    correlations: FloatArray,
    null: NullDistribution | None,
) -> pd.DataFrame:
    """A row for each edge, in the order of `edge_ends`."""
    table = edge_names(cohort, np.arange(len(fit.t))).assign(**_statistics(fit, means))
    table["p_fwe"] = np.nan if null is None else family_wise_p(correlations**2, null.edge_maxima)
    table["n"] = np.isfinite(sample.z).sum(axis=0)
    networks = region_networks(cohort.regions).names
    return table.assign(network_a=networks[table["i"]], network_b=networks[table["j"]])


def component_results(
    regions: Regions, t: FloatArray, threshold: float, null: NullDistribution | None
) -> tuple[pd.DataFrame, Indices]:
    """A row for each component, largest first, and each edge's component (from 1; 0 for none)."""
    ends, n_regions = edge_ends(len(regions)), len(regions)
    beyond = np.flatnonzero(np.abs(t) > threshold)
    # Negative edges join a second copy of the regions, so that a component has one direction.
    a, b = (ends[beyond] + n_regions * (t[beyond, None] < 0)).T
    graph = sparse.coo_array((np.ones(len(a)), (a, b)), shape=(2 * n_regions, 2 * n_regions))
    owners = connected_components(graph, directed=False)[1][a]
    members = sorted((beyond[owners == owner] for owner in np.unique(owners)), key=len, reverse=True)
    numbers = np.zeros(len(t), dtype=np.intp)
    for number, edges in enumerate(members, 1):
        numbers[edges] = number
    sizes = np.array([len(edges) for edges in members], dtype=int)
    table = pd.DataFrame({
        "component": np.arange(1, len(members) + 1),
        "size": sizes,
        "n_regions": np.array([len(np.unique(ends[edges])) for edges in members], dtype=int),
        "direction": np.array([np.sign(t[edges[0]]) for edges in members], dtype=int),
        "p_fwe": np.nan if null is None else family_wise_p(sizes.astype(float), null.component_sizes),
    })  # fmt: skip
    return table, numbers


def region_results(
    regions: Regions, edges: pd.DataFrame, correlations: FloatArray, null: NullDistribution | None
) -> pd.DataFrame:
    """A row for each region, strongest first. `edges` is in the order of `edge_ends`."""
    significant = as_matrix(np.where(edges["q"] < ALPHA, edges["direction"], 0))
    sums = as_matrix(np.nan_to_num(correlations) ** 2).sum(axis=1)
    sums[~as_matrix(np.isfinite(correlations)).any(axis=1)] = np.nan
    strength, p_fwe = sums, np.full(len(regions), np.nan)
    if null is not None:
        # Regions whose edges move together have wider null distributions, and would hide the others.
        together = np.vstack([sums, null.region_sums])
        together = (together - together.mean(axis=0)) / together.std(axis=0).clip(1e-6)
        strength = together[0]
        p_fwe = family_wise_p(strength, np.nanmax(together[1:], axis=1))
    x, y, z = np.full((3, len(regions)), np.nan) if regions.coordinates is None else regions.coordinates.T
    table = pd.DataFrame({
        "region": regions.names,
        "i": np.arange(len(regions)),
        "network": region_networks(regions).names,
        "x": x,
        "y": y,
        "z": z,
        "higher": (significant > 0).sum(axis=1),
        "lower": (significant < 0).sum(axis=1),
        "mean_t_squared": measured_mean(as_matrix(edges["t"].to_numpy() ** 2) + np.diag(np.full(len(x), np.nan))),
        "p_fwe": p_fwe,
        "full_name": describe_regions(regions)["full_name"],
    })  # fmt: skip
    return table.iloc[np.argsort(-strength, kind="stable")].reset_index(drop=True)


def network_results(networks: Names, sample: Sample, means: dict[str, FloatArray]) -> pd.DataFrame:
    """A row for each pair of networks, strongest first. `networks` has each region's, or "" for none."""
    codes, names = pd.factorize(networks)
    a, b = np.sort(codes[edge_ends(len(networks))], axis=1).T
    named = (names[a] != "") & (names[b] != "")
    pairs = np.unique((a * len(names) + b)[named])
    members = [np.flatnonzero(a * len(names) + b == pair) for pair in pairs]
    table = pd.DataFrame({"network_a": names[pairs // len(names)], "network_b": names[pairs % len(names)]})
    table = table.assign(**_test_means(sample, members, means))
    return table.sort_values("p", kind="stable", ignore_index=True)


def overall_result(sample: Sample, means: dict[str, FloatArray]) -> pd.Series:
    """The test of the mean of all edges."""
    table = pd.DataFrame(_test_means(sample, [np.arange(sample.z.shape[1])], means))
    return table.drop(columns="q").astype(object).iloc[0].rename("overall")


def _test_means(
    sample: Sample, members: list[Indices], means: dict[str, FloatArray]
) -> dict[str, NDArray[Any]]:
    # Residuals are averaged, since a mean of z would shift with which edges a person lacks.
    measures = np.empty((len(sample.z), len(members)))
    for column, edges in enumerate(members):
        measures[:, column] = measured_mean(sample.residuals.take(edges, axis=1).T)
    averages = {name: np.array([measured_mean(r[edges]) for edges in members]) for name, r in means.items()}
    columns = _statistics(fit_model(measures, sample.design), averages)
    return columns | {"n_edges": np.array([len(edges) for edges in members], dtype=int)}


def _statistics(fit: Fit, means: dict[str, FloatArray]) -> dict[str, NDArray[Any]]:
    low, high = fit.interval()
    p = fit.p
    return {
        "direction": np.sign(np.nan_to_num(fit.t)).astype(int),
        "cohens_d" if fit.two_groups else "partial_r": fit.effect,
        "ci_low": low,
        "ci_high": high,
        **means,
        "t": fit.t,
        "df": fit.df,
        "p": p,
        "q": false_discovery_rate(p),
    }
