"""What the whole pipeline finds when the labels are shuffled."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionlib.array_types import FloatArray, Labels
from fusionlib.cohort.cohort import Cohort
from fusionlib.connectivity.edges import as_matrix, edge_features
from fusionlib.diagnosis.folds import person_strata
from fusionlib.diagnosis.tuning import auc
from fusionlib.errors import InputError
from fusionlib.evaluation.effects import group_effects
from fusionlib.evaluation.experiments import Progress
from fusionlib.evaluation.runner import FoldRunner, run_folds
from fusionlib.evaluation.splits import TEST, TRAIN, Design, make_splits, site_names
from fusionlib.settings import PRESETS, Settings

ERROR_RATE = 0.05
# Small enough that an effect size never outweighs one fold.
_TIE_BREAK = 1e-9


@dataclass(frozen=True, eq=False, kw_only=True)
class PermutationTest:
    """One round of nested cross-validation with the true labels, against the same with shuffled ones.

    Attributes
    ----------
    auc, null_aucs : with the true labels, and with each shuffle.
    edge_p, region_p : how often a shuffle's *most* selected edge or region was selected at least as often as
        each one here. That corrects for their number.
    within_sites : whether labels were shuffled within each site.
    """

    settings: Settings
    fingerprint: str
    folds: int
    seed: int
    auc: float
    null_aucs: FloatArray
    edge_p: FloatArray
    region_p: FloatArray
    within_sites: bool

    @property
    def p_value(self) -> float:
        return float(_p_values(np.array(self.auc), self.null_aucs))

    @property
    def edge_marks(self) -> NDArray[np.bool_]:
        """Without any effect, at most 1 cohort in 20 has an edge marked."""
        return self.edge_p <= ERROR_RATE

    @property
    def region_marks(self) -> NDArray[np.bool_]:
        return self.region_p <= ERROR_RATE

    @property
    def summary(self) -> str:
        return (
            f"AUC {self.auc:.2f} in one round of {self.folds} folds, against {self.null_aucs.mean():.2f} on average "
            f"in {len(self.null_aucs)} shuffles{' within sites' * self.within_sites}: p = {self.p_value:.2g}. "
            f"Selected more often than chance: {self.edge_marks.sum()} of the edges and "
            f"{self.region_marks.sum()} of the regions."
        )


def permutation_test(
    cohort: Cohort,
    settings: Settings = PRESETS["paper"],
    *,
    permutations: int = 99,
    folds: int = 10,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> PermutationTest:
    """Test the AUC and the selection frequencies of these settings. The options are those of `evaluate`."""
    check_permutations(permutations)
    design = Design(repeats=1, folds=folds, seed=seed)
    rng = np.random.default_rng([seed, 1])
    labellings = [cohort.labels] + [shuffle_labels(cohort, rng) for _ in range(permutations)]
    splits = [make_splits(cohort, labels, design) for labels in labellings]
    runner = FoldRunner.prepare(cohort, settings, [settings.preset], personalized=False)
    pearson = edge_features(cohort.correlations)

    def tasks() -> Iterator[tuple[Any, ...]]:
        for labels, round_splits in zip(labellings, splits, strict=True):
            for number, roles in enumerate(round_splits):
                yield settings.preset, roles, labels[roles == TRAIN], (seed, number)

    aucs: list[float] = []
    observed: list[FloatArray] = []
    maxima = []
    with run_folds(runner, tasks(), workers, scheduler) as results:
        for labels, round_splits in zip(labellings, splits, strict=True):
            fold_aucs, selections = [], []
            for roles, result in zip(round_splits, islice(results, len(round_splits)), strict=True):
                fold_aucs.append(auc(result.scores, labels[roles == TEST]))
                selections.append(result.selection != 0)
                if progress:
                    progress(
                        len(aucs) * len(round_splits) + len(fold_aucs), sum(map(len, splits)), list(aucs)
                    )
            aucs.append(float(np.mean(fold_aucs)))
            statistics = _frequencies(np.array(selections), group_effects(pearson, labels)[2])
            observed = observed or statistics
            maxima.append([values.max() for values in statistics])
    edge_null, region_null = np.transpose(maxima[1:])
    return PermutationTest(
        settings=settings,
        fingerprint=cohort.fingerprint,
        folds=len(splits[0]),
        seed=seed,
        auc=aucs[0],
        null_aucs=np.array(aucs[1:]),
        edge_p=_p_values(observed[0], edge_null),
        region_p=_p_values(observed[1], region_null),
        within_sites=len(set(site_names(cohort))) > 1,
    )


def check_permutations(count: int) -> None:
    if not 19 <= count <= 10_000:
        raise InputError(f"A test at the 5% level takes 19 to 10,000 permutations; got {count}.")


def shuffle_labels(cohort: Cohort, rng: np.random.Generator) -> Labels:
    """Exchange labels between the people of a site. A person in both groups exchanges among their own scans."""
    members = np.flatnonzero(cohort.labels)
    labels = cohort.labels[members]
    owners, strata = person_strata(labels, cohort.persons[members])
    homes = site_names(cohort)[members][np.unique(owners, return_index=True)[1]]
    for site in np.unique(homes):
        people = (homes == site) & (strata != 0)
        strata[people] = rng.permutation(strata[people])
    shuffled = np.zeros_like(cohort.labels)
    shuffled[members] = strata[owners]
    for person in np.flatnonzero(strata == 0):
        shuffled[members[owners == person]] = rng.permutation(labels[owners == person])
    return shuffled


def _frequencies(selected: NDArray[np.bool_], effects: FloatArray) -> list[FloatArray]:
    """How often each edge and each region was selected.

    Most shuffles have some edge that every fold selects, and nothing can be selected more often than that.
    So equal frequencies are ranked by effect size, in the same way for true and shuffled labels.
    """
    edges = selected.mean(axis=0)
    strengths = edges * np.abs(effects).clip(max=10)
    regions = as_matrix(selected).any(axis=2).mean(axis=0)
    strongest = as_matrix(strengths).max(axis=1)
    return [edges + _TIE_BREAK * strengths, regions + _TIE_BREAK * strongest]


def _p_values(observed: FloatArray, null: FloatArray) -> FloatArray:
    return (1 + len(null) - np.searchsorted(np.sort(null), observed - 1e-14)) / (1 + len(null))
