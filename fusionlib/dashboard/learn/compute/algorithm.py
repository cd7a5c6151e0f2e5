"""Algorithm 1, with what lies between two of the solver's iterates written out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fusionlib.cohort.cohort import Cohort
from fusionlib.dashboard.learn.compute.cohorts import PERSON, SETTINGS
from fusionlib.dashboard.learn.compute.simplex import mean_views, project
from fusionlib.fusion.neighbours import squared_distances
from fusionlib.fusion.prepared import by_region
from fusionlib.fusion.solver import fuse_steps


@dataclass(frozen=True, eq=False)
class Iteration:
    """Everyone's λ, the templates H and G, one person's network at three stages, and the step taken."""

    ratios: NDArray[np.float64]
    templates: NDArray[np.float32]
    before: NDArray[np.float32]
    blend: NDArray[np.float64]
    after: NDArray[np.float32]
    step: float


def iterations(cohort: Cohort) -> list[Iteration]:
    """The solver does an iteration in one pass, and keeps neither its inputs nor the blend."""
    alpha, beta, k, n_views = SETTINGS.alpha, SETTINGS.beta, SETTINGS.neighbours, len(SETTINGS.views)
    networks = start = mean_views(cohort)
    done = []
    for fusion in fuse_steps(cohort, SETTINGS):
        distances = squared_distances(by_region(networks), by_region(networks))
        near, far = (np.take_along_axis(distances, sets, 1).sum(axis=1) for sets in (fusion.near, fusion.far))
        ratios = near / far
        templates = project(np.array([networks[cohort.labels == group].mean(axis=0) for group in (-1, 1)]))
        ratio, template = ratios[PERSON], templates[int(cohort.labels[PERSON] > 0)]
        others = networks[fusion.near[PERSON]].sum(axis=0) - ratio * networks[fusion.far[PERSON]].sum(axis=0)
        blend = n_views * start[PERSON] + alpha * template + beta * others
        blend /= n_views + alpha + beta * k * (1 - ratio)
        step = float(fusion.history.step[-1])
        done.append(Iteration(ratios, templates, networks[PERSON], blend, fusion.networks[PERSON], step))
        networks = fusion.networks
    return done
