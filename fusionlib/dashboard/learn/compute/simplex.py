"""The simplex projection, seen as a water level."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fusionlib.cohort.cohort import Cohort
from fusionlib.dashboard.learn.compute.cohorts import PERSON, SETTINGS
from fusionlib.fusion.prepared import MeanViews, by_region, by_subject, prepare
from fusionlib.fusion.solver import fuse_members
from fusionlib.settings import Settings

FIXED_K = 3


@dataclass(frozen=True, eq=False)
class Flood:
    """One person's mean view, what is left of it above the water, each row's level, and the fixed-k graph."""

    mean_view: NDArray[np.float32]
    network: NDArray[np.float32]
    levels: NDArray[np.float32]
    fixed_k: NDArray[np.float32]

    @property
    def connections(self) -> NDArray[np.intp]:
        return np.count_nonzero(self.network, axis=1)


def mean_views(cohort: Cohort) -> NDArray[np.float32]:
    return by_subject(prepare(cohort, SETTINGS.views).rows)


def project(matrices: NDArray[np.float32], mass: float = 1.0) -> NDArray[np.float32]:
    """Each row on the simplex, by the solver: with α = β = 0, fusing one view only projects it."""
    count = len(matrices)
    views = MeanViews(("given",), (), by_region(matrices), np.zeros(count))
    settings = Settings(alpha=0, beta=0, mass=mass, max_iter=1)
    return fuse_members(views, np.arange(count), np.zeros(count, dtype=np.int64), settings).networks


def flood(cohort: Cohort, mass: float) -> Flood:
    view = mean_views(cohort)[PERSON]
    (network,) = project(view[None], mass)
    # A row's tallest bar always stands above the water, and has lost exactly the level.
    rows, tallest = np.arange(len(view)), network.argmax(axis=1)
    ranks = np.where(np.eye(len(view)), np.inf, -view).argsort(axis=1).argsort(axis=1)
    return Flood(view, network, (view - network)[rows, tallest], view * (ranks < FIXED_K))
