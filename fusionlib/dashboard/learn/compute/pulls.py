"""What α and β do to people, on a flat map of their networks."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fusionlib.cohort.cohort import Cohort
from fusionlib.dashboard.learn.compute.cohorts import PERSON, SETTINGS
from fusionlib.fusion.solver import Fusion, fuse


@dataclass(frozen=True, eq=False)
class Pull:
    """A fusion, with (n, 2) places on the map: everyone's without the pull and with it, and H's and G's."""

    fusion: Fusion
    labels: NDArray[np.int64]
    before: NDArray[np.float64]
    after: NDArray[np.float64]
    templates: NDArray[np.float64]

    @property
    def template_distance(self) -> float:
        """The mean distance of a person from their group's template, in full and not on the map."""
        fusion = self.fusion
        own = np.where(self.labels[:, None, None] > 0, fusion.positive_template, fusion.negative_template)
        return float(np.linalg.norm(fusion.networks - own, axis=(1, 2)).mean())


def pull(cohort: Cohort, *, alpha: float = 0, beta: float = 0, hide_label: bool = False) -> Pull:
    """The map's first axis runs from H to G before any pull; the second is the widest spread left over."""
    free = fuse(cohort, replace(SETTINGS, alpha=0, beta=0))
    points = free.networks.reshape(cohort.n_subjects, -1).astype(float)
    centre = points.mean(axis=0)
    across = (free.positive_template - free.negative_template).ravel()
    across /= np.linalg.norm(across)
    rest = points - centre - np.outer((points - centre) @ across, across)
    up = np.linalg.svd(rest, full_matrices=False).Vh[0]
    axes = np.column_stack([across, up * np.sign(up[np.abs(up).argmax()])])

    def places(networks: NDArray[np.float32]) -> NDArray[np.float64]:
        return (networks.reshape(len(networks), -1) - centre) @ axes

    if hide_label:
        cohort = replace(cohort, labels=cohort.labels * (np.arange(cohort.n_subjects) != PERSON))
    fusion = fuse(cohort, replace(SETTINGS, alpha=alpha, beta=beta))
    templates = np.array([fusion.negative_template, fusion.positive_template])
    return Pull(fusion, cohort.labels, places(free.networks), places(fusion.networks), places(templates))
