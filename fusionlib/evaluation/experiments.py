"""Nested cross-validation of any methods, and the paper's experiments."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionlib.cohort.cohort import Cohort
from fusionlib.errors import InputError
from fusionlib.evaluation.methods import METHODS
from fusionlib.evaluation.metrics import covariate_strata
from fusionlib.evaluation.results import Evaluation
from fusionlib.evaluation.runner import FoldResult, FoldRunner, run_folds
from fusionlib.evaluation.splits import TEST, TRAIN, Design, make_splits
from fusionlib.parallel import N_CORES
from fusionlib.settings import PRESETS, Settings

# Called with (done, total, the result so far or None). An exception from it stops the run.
Progress = Callable[[int, int, Any], None]

RIVALS = ("l1svm", "hofc", "scp", "sgc", "tangent")
LABELLED_SHARES = (0.2, 0.4, 0.6, 0.8)


def default_methods(cohort: Cohort, settings: Settings) -> tuple[str, ...]:
    """These settings first, then both presets, the ablation, the rivals, and the covariates if there are any."""
    baseline = ["covariates"] if cohort.covariates else []
    return tuple(dict.fromkeys([settings.preset, *PRESETS, "no_groups", *RIVALS, *baseline]))


def evaluate(
    cohort: Cohort,
    settings: Settings = PRESETS["paper"],
    *,
    methods: Sequence[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    **design: Any,
) -> Evaluation:
    """Cross-validate methods on the same splits, each tuned within its training subjects.

    Parameters
    ----------
    methods : names from `METHODS`. "paper" and "extended" are always the presets; "custom" is `settings`.
    workers, scheduler : the number of folds to run at once, and a Dask scheduler's address to run them on.
    design : `repeats`, `folds`, `seed`, `by_site`, `labelled` and `personalized`, as in `Design`.
    """
    plan = Design(**design)
    names = default_methods(cohort, settings) if methods is None else _checked(methods)
    splits = make_splits(cohort, cohort.labels, plan)
    runner = FoldRunner.prepare(cohort, settings, names, plan.personalized)
    folds = (
        (name, roles, cohort.labels[roles == TRAIN], (plan.seed, number))
        for number, roles in enumerate(splits)
        for name in names
    )
    finished: list[FoldResult] = []
    evaluation = None
    with run_folds(runner, folds, workers, scheduler) as results:
        for result in results:
            finished.append(result)
            n_splits, unpaired = divmod(len(finished), len(names))
            if not unpaired and (progress or n_splits == len(splits)):
                by_method = {name: finished[start :: len(names)] for start, name in enumerate(names)}
                evaluation = _assemble(cohort, settings, plan, splits[:n_splits], by_method)
                evaluation = replace(evaluation, notes=runner.notes)
            if progress:
                progress(len(finished), len(splits) * len(names), evaluation)
    assert evaluation is not None
    return evaluation


def _assemble(
    cohort: Cohort,
    settings: Settings,
    design: Design,
    roles: NDArray[np.int8],
    results: dict[str, list[FoldResult]],
) -> Evaluation:
    scores = {name: np.full(roles.shape, np.nan) for name in results}
    for name, folds in results.items():
        scores[name][roles == TEST] = np.concatenate([fold.scores for fold in folds])
    return Evaluation(
        settings=settings,
        design=design,
        fingerprint=cohort.fingerprint,
        subjects=cohort.subjects,
        labels=cohort.labels,
        strata={name: covariate_strata(values) for name, values in cohort.covariates.items()},
        roles=roles,
        scores=scores,
        selections={
            name: np.array([fold.selection for fold in folds])
            for name, folds in results.items()
            if METHODS[name].has_edges
        },
        inner_aucs={
            name: np.mean([fold.inner_aucs for fold in folds], axis=0) for name, folds in results.items()
        },
    )


@dataclass(frozen=True)
class Experiment:
    """One or more evaluations of the same methods."""

    methods: tuple[str, ...]
    designs: tuple[Design, ...]

    def n_splits(self, cohort: Cohort) -> list[int]:
        return [len(make_splits(cohort, cohort.labels, design)) for design in self.designs]

    def expected_seconds(self, cohort: Cohort) -> float:
        """A rough forecast, from the methods' measured growth with subjects and regions."""
        costs = [METHODS[name].cost for name in self.methods]
        n_subjects = np.count_nonzero(cohort.labels)
        fold = sum(base * (n_subjects / 150) ** a * (cohort.n_regions / 100) ** b for base, a, b in costs)
        return fold * sum(self.n_splits(cohort)) / N_CORES

    def run(
        self, cohort: Cohort, settings: Settings, progress: Progress | None = None, **options: Any
    ) -> list[Evaluation]:
        """`options` are `evaluate`'s workers and scheduler. Partial results are lists too."""
        totals = [count * len(self.methods) for count in self.n_splits(cohort)]
        finished: list[Evaluation] = []

        def report(done: int, _total: int, partial: Evaluation | None) -> None:
            if progress:
                progress(
                    sum(totals[: len(finished)]) + done, sum(totals), finished + [partial] * bool(partial)
                )

        for design in self.designs:
            finished.append(
                evaluate(cohort, settings, methods=self.methods, progress=report, **asdict(design), **options)
            )
        return finished


def plan_experiment(
    name: str, cohort: Cohort, settings: Settings, design: Design, methods: Sequence[str] | None = None
) -> Experiment:
    """The experiment of this name in `settings.EXPERIMENT_TITLES`, with its usual methods unless others are given."""
    usual = default_methods(cohort, settings)
    personalized = tuple(replace(design, labelled=share, personalized=True) for share in LABELLED_SHARES)
    usual, designs = {
        "supervised": (usual, (design,)),
        "personalized": (usual, personalized),
        "fusion": (("fused_l1svm", "l1svm", "fused_sgc", "sgc"), (design,)),
        "search": (("search", settings.preset, "l1svm"), (design,)),
        "sites": (usual, (replace(design, by_site=True),)),
    }[name]
    return Experiment(usual if methods is None else _checked(methods), designs)


def _checked(methods: Sequence[str]) -> tuple[str, ...]:
    if not methods or set(methods) - set(METHODS):
        raise InputError(f"The methods are {', '.join(METHODS)}; got {', '.join(methods) or 'none'}.")
    return tuple(dict.fromkeys(methods))
