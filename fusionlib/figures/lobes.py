"""Regions grouped by lobe or network."""

import numpy as np
from numpy.typing import NDArray

from fusionlib.array_types import FloatArray, Indices
from fusionlib.atlases.locating import YEO_NETWORKS
from fusionlib.atlases.naming import region_networks
from fusionlib.cohort.regions import Regions
from fusionlib.figures.theme import NEUTRAL, PALETTE


def lobe_members(regions: Regions) -> dict[str, Indices]:
    """The regions of each lobe, in the atlas's order. Without lobes, all of them under the name ""."""
    if regions.lobes is None:
        return {"": np.arange(len(regions))}
    return {lobe: np.flatnonzero(regions.lobes == lobe) for lobe in dict.fromkeys(regions.lobes.tolist())}


def lobe_order(regions: Regions) -> Indices:
    return np.concatenate(list(lobe_members(regions).values()))


def lobe_colours(regions: Regions) -> dict[str, str]:
    return {lobe: PALETTE[number % len(PALETTE)] for number, lobe in enumerate(lobe_members(regions))}


def network_members(regions: Regions) -> dict[str, Indices]:
    """The regions of each network that `find_biomarkers` tests. Those with none are under the name ""."""
    networks = region_networks(regions).names
    return {network: np.flatnonzero(networks == network) for network in dict.fromkeys(networks.tolist())}


def network_colours(regions: Regions) -> dict[str, str]:
    """Yeo's seven networks have the same colours in every atlas."""
    titles = {network: YEO_NETWORKS.get(network, network) for network in network_members(regions)}
    is_yeo = set(YEO_NETWORKS.values()) <= set(titles.values())
    order = list(dict.fromkeys([*(YEO_NETWORKS.values() if is_yeo else ()), *titles.values()]))
    return {
        network: PALETTE[order.index(title) % len(PALETTE)] if network else NEUTRAL
        for network, title in titles.items()
    }


def lobe_sums(regions: Regions, ends: Indices, values: NDArray[np.floating]) -> FloatArray:
    """The edges' values summed for each pair of `lobe_members`: symmetric, each edge once on the diagonal."""
    members = lobe_members(regions)
    lobe_of = np.empty(len(regions), dtype=np.intp)
    for number, indices in enumerate(members.values()):
        lobe_of[indices] = number
    sums = np.zeros((len(members), len(members)))
    np.add.at(sums, tuple(lobe_of[ends].T), values)
    return sums + sums.T - np.diag(sums.diagonal())
