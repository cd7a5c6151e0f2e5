"""An evaluation's out-of-fold scores, and everything that is read from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fusionlib.array_types import FloatArray, Labels
from fusionlib.evaluation.metrics import (
    Estimate,
    chance_variance,
    corrected_estimate,
    fold_metrics,
    matched_auc,
    roc_curve,
)
from fusionlib.evaluation.splits import TEST, TRAIN, Design
from fusionlib.settings import WEIGHT_GRID, Settings
from fusionlib.wording import pluralise


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """Nested cross-validation of some methods on the same splits.

    Attributes
    ----------
    settings, fingerprint : the settings in force, and the cohort's fingerprint.
    subjects, labels : (n_subjects,).
    strata : each covariate's category or quintile, (n_subjects,).
    roles : (n_splits, n_subjects) of `TRAIN` and `TEST`.
    scores : by method, (n_splits, n_subjects); above 0 favours the patients, and NaN was not tested.
    selections : by fusion method, (n_splits, n_edges) signs of the selected edges, and 0 for the others.
    inner_aucs : by method, (n_variants, n_Cs) means over the inner folds. They guide tuning and are no result.
    notes : views that were left out, and whether folds were grouped by person.
    """

    settings: Settings
    design: Design
    fingerprint: str
    subjects: NDArray[np.str_]
    labels: Labels
    strata: Mapping[str, NDArray[np.intp]]
    roles: NDArray[np.int8]
    scores: Mapping[str, FloatArray]
    selections: Mapping[str, NDArray[np.int8]]
    inner_aucs: Mapping[str, FloatArray]
    notes: tuple[str, ...] = ()

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(self.scores)

    @property
    def description(self) -> str:
        """The design in words, with the number of folds that the groups allowed."""
        design = self.design
        if design.by_site:
            splits = f"leave one site out, {len(self.roles)} sites"
        elif design.labelled is not None:
            share = (self.roles == TRAIN).sum() / (self.roles > 0).sum()
            splits = f"{share:.0%} labelled, {pluralise(design.repeats, 'random split')}"
        else:
            splits = f"{design.repeats} x {max(len(self.roles) // design.repeats, 1)}-fold"
        return f"{splits}, {'personalized' if design.personalized else 'supervised'}, seed {design.seed}"

    def covers(self, settings: Settings) -> bool:
        """Whether exactly these settings were cross-validated, with all the labels."""
        same = settings.preset != "custom" or settings == self.settings
        return same and settings.preset in self.scores and self.design.labelled is None

    def estimate(self, method: str, metric: str = "auc") -> Estimate:
        """`metric` is one of `METRIC_TITLES`, or "auc_same_site" and the like for each covariate."""
        return corrected_estimate(
            self._fold_values(method, metric), self._test_to_train, self._n_trials(metric)
        )

    def difference(self, method: str, other: str, metric: str = "auc") -> Estimate:
        """How much `method` is above `other`, paired by fold."""
        gaps = self._fold_values(method, metric) - self._fold_values(other, metric)
        return corrected_estimate(gaps, self._test_to_train, self._n_trials(metric), paired=True)

    def summary(self) -> pd.DataFrame:
        """The mean of every metric, with a row for each method."""
        return self.fold_table.drop(columns="split").groupby("method", sort=False).mean()

    @cached_property
    def fold_table(self) -> pd.DataFrame:
        """Every metric, with a row for each method and split."""
        rows = [
            {"method": method, "split": split + 1, **fold_metrics(scores, self.labels[test])}
            | {
                f"auc_same_{name}": matched_auc(scores, self.labels[test], strata[test])
                for name, strata in self.strata.items()
            }
            for method in self.scores
            for split, (scores, test) in enumerate(self._tests(method))
        ]
        return pd.DataFrame(rows)

    def prediction_table(self, positive: str, negative: str) -> pd.DataFrame:
        """Every out-of-fold prediction, with a row for each method, split and test subject."""
        splits, subjects = np.nonzero(self.roles == TEST)
        tables = [
            pd.DataFrame({
                "method": method,
                "split": splits + 1,
                "subject": self.subjects[subjects],
                "group": np.where(self.labels[subjects] > 0, positive, negative),
                "predicted": np.where(scores[splits, subjects] > 0, positive, negative),
                "score": scores[splits, subjects],
            })
            for method, scores in self.scores.items()
        ]  # fmt: skip
        return pd.concat(tables, ignore_index=True)

    def roc(self, method: str) -> tuple[FloatArray, FloatArray]:
        """False positive rates and sensitivities: the mean of the folds' curves, so its area is the mean AUC."""
        rates = np.linspace(0, 1, 201)
        tests = [(scores, self.labels[test]) for scores, test in self._tests(method)]
        curves = [roc_curve(scores, labels, rates) for scores, labels in tests if labels.min() < labels.max()]
        return np.append(0, rates), np.append(0, np.mean(curves, axis=0) if curves else rates * np.nan)

    def confusion(self, method: str) -> FloatArray:
        """Subjects by true group (rows) and prediction (columns), patients first, each averaged over its tests."""
        tested = self.roles == TEST
        shares = tested / np.maximum(tested.sum(axis=0), 1)
        said_patient = self.scores[method] > 0
        return np.array([
            [(shares * said)[:, self.labels == group].sum() for said in (said_patient, ~said_patient)]
            for group in (1, -1)
        ])  # fmt: skip

    def search_grid(self) -> FloatArray:
        """The search's inner AUC at the best C, for each α (rows) and β (columns) of `WEIGHT_GRID`."""
        return self.inner_aucs["search"].max(axis=1).reshape(len(WEIGHT_GRID), -1)

    def _tests(self, method: str) -> Iterator[tuple[FloatArray, NDArray[np.bool_]]]:
        return (
            (scores[test], test) for scores, test in zip(self.scores[method], self.roles == TEST, strict=True)
        )

    def _fold_values(self, method: str, metric: str) -> FloatArray:
        return self.fold_table[metric].to_numpy().reshape(len(self.scores), -1)[self.methods.index(method)]

    def _n_trials(self, metric: str) -> float:
        """How many coin tosses vary as much as this metric does by chance, when everyone is tested once."""
        tested = self.roles == TEST
        variances = chance_variance(
            metric, *(tested @ (self.labels == group).astype(float) for group in (1, -1))
        )
        known = np.isfinite(variances)
        if not known.any():
            return np.nan
        folds_in_a_round = tested[known].any(axis=0).sum() / tested[known].sum(axis=1).mean()
        return float(0.25 * folds_in_a_round / variances[known].mean())

    @property
    def _test_to_train(self) -> float:
        return (self.roles == TEST).sum() / (self.roles == TRAIN).sum()
