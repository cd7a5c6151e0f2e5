"""The edges that the L1-SVM selects as C grows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fusionlib.classifiers.svm import l1_svm_path
from fusionlib.cohort.cohort import Cohort
from fusionlib.connectivity.edges import edge_ends, edge_features
from fusionlib.dashboard.learn.compute.cohorts import SETTINGS
from fusionlib.fusion.solver import fuse

CS = (0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 30, 100)


@dataclass(frozen=True, eq=False)
class EdgePath:
    """The (len(CS), n_edges) weights, each edge's two regions, and whether the simulation altered it."""

    weights: NDArray[np.float64]
    ends: NDArray[np.intp]
    planted: NDArray[np.bool_]

    def selected(self, C: float) -> NDArray[np.bool_]:
        return self.weights[CS.index(C)] != 0

    def tally(self, C: float) -> tuple[int, int]:
        """How many of the selected edges were planted, and how many were not."""
        selected = self.selected(C)
        return int((selected & self.planted).sum()), int((selected & ~self.planted).sum())


def edge_path(cohort: Cohort) -> EdgePath:
    weights, _ = l1_svm_path(edge_features(fuse(cohort, SETTINGS).networks), cohort.labels, CS)
    ends = edge_ends(cohort.n_regions)
    return EdgePath(weights, ends, (ends[:, None] == cohort.planted_edges).all(axis=2).any(axis=1))
