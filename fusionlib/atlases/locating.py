"""Approximate anatomy for a point in MNI space: its AAL structure and its Yeo network."""

import numpy as np

from fusionlib.array_types import FloatArray, Indices, Names
from fusionlib.atlases.bundled import bundled_regions, bundled_table
from fusionlib.atlases.shapes import AAL_IMAGE, box_around, read_image, usual_spacing

# Schaefer's abbreviations, and the networks' names in Yeo et al. 2011.
YEO_NETWORKS = {
    "Vis": "Visual",
    "SomMot": "Somatomotor",
    "DorsAttn": "Dorsal attention",
    "SalVentAttn": "Ventral attention",
    "Limbic": "Limbic",
    "Cont": "Frontoparietal",
    "Default": "Default",
}
# Yeo's networks cover the cortex only.
OUTSIDE_CORTEX = ("Subcortical", "Cerebellum")
FARTHEST_MM = 8.0
VOTE_WIDTH_MM = 3.0
NETWORK_WIDTH_MM = 6.0


def nearest_aal(points: FloatArray) -> Indices:
    """For each point, the row of the AAL region that most surrounds it, or -1 if none is within 8 mm."""
    image = read_image(AAL_IMAGE)
    rows = np.full(len(points), -1)
    for number, point in enumerate(points):
        box, distances = box_around(image, point, FARTHEST_MM)
        labels = image.labels[box]
        near = (labels > 0) & (distances <= FARTHEST_MM)
        if near.any():
            votes = np.bincount(labels[near], np.exp(-0.5 * (distances[near] / VOTE_WIDTH_MM) ** 2))
            rows[number] = votes.argmax() - 1
    return rows


def approximate_networks(points: FloatArray, aal_rows: Indices) -> Names:
    """The Yeo network of each point, "Subcortical" or "Cerebellum"; or "" where AAL has nothing near."""
    of_aal = bundled_table("aal116")["network"].to_numpy(str)[aal_rows]
    # Centres that lie far apart stand for large regions, so parcels from further away get a vote.
    width = float(np.clip(0.6 * usual_spacing(points), NETWORK_WIDTH_MM, 2 * NETWORK_WIDTH_MM))
    networks = np.where(np.isin(of_aal, OUTSIDE_CORTEX), of_aal, cortical_networks(points, width))
    return np.where(aal_rows < 0, "", networks)


def cortical_networks(points: FloatArray, width: float = NETWORK_WIDTH_MM) -> Names:
    """The Yeo network that the nearby centres of Schaefer's 100, 200 and 400 parcels vote for."""
    atlases = [bundled_regions(f"schaefer{size}-7") for size in (100, 200, 400)]
    centres = np.vstack([np.asarray(atlas.coordinates) for atlas in atlases])
    networks = np.concatenate([np.asarray(atlas.lobes) for atlas in atlases])
    squares = (points**2).sum(axis=1)[:, None] - 2 * points @ centres.T + (centres**2).sum(axis=1)
    weights = np.exp(-0.5 * squares / width**2)
    votes = weights @ (networks[:, None] == list(YEO_NETWORKS))
    return np.array(list(YEO_NETWORKS.values()))[votes.argmax(axis=1)]
