"""Results in plain words."""

from collections.abc import Sequence

import numpy as np

from fusionlib.evaluation.methods import METHODS
from fusionlib.evaluation.permutation import ERROR_RATE, PermutationTest
from fusionlib.evaluation.results import Evaluation
from fusionlib.settings import Settings

_YARDSTICKS = {
    "l1svm": "the plain L1-SVM",
    "tangent": "nilearn's tangent pipeline",
    "covariates": "the covariates alone",
}


def beats_chance(evaluation: Evaluation, method: str, permutation: PermutationTest | None = None) -> bool:
    """By the permutation test if there is one of this method, or else by the AUC's interval."""
    if permutation and _tests(permutation, evaluation, method):
        return permutation.p_value <= ERROR_RATE
    return evaluation.estimate(method).low > 0.5


def verdict(
    evaluation: Evaluation, permutation: PermutationTest | None = None, method: str | None = None
) -> str:
    """How a method (the first, by default) compares with chance and with the usual alternatives, by AUC."""
    method = method or evaluation.methods[0]
    title, estimate = METHODS[method].title, evaluation.estimate(method)
    if np.isnan(estimate.low):
        return f"{title}: a verdict needs two or more test sets that hold both groups."
    works = beats_chance(evaluation, method, permutation)
    clauses = ["better than chance" if works else "not shown to beat chance"]
    if permutation and _tests(permutation, evaluation, method):
        clauses[0] += f" (permutation p = {permutation.p_value:.2g})"
    for other, name in _YARDSTICKS.items():
        if other in evaluation.scores and other != method:
            gap = evaluation.difference(method, other)
            if gap.low > 0 and not works:
                continue  # leading a method that fell below chance is no merit
            relation = (
                "better than" if gap.low > 0 else "worse than" if gap.high < 0 else "not distinguishable from"
            )
            clauses.append(f"{relation} {name}")
    sentence = f"{title}: {'; '.join(clauses)}."
    if (
        method != "covariates"
        and "covariates" in evaluation.scores
        and beats_chance(evaluation, "covariates")
    ):
        sentence += " The covariates alone tell the groups apart, so check the AUC over matched pairs."
    return sentence


def trust_note(
    settings: Settings, evaluation: Evaluation | None = None, permutation: PermutationTest | None = None
) -> str:
    """The warning that belongs beside these settings' edges, or "" if none is due."""
    if permutation and permutation.settings == settings:
        trusted = permutation.p_value <= ERROR_RATE
    elif evaluation and evaluation.covers(settings):
        trusted = beats_chance(evaluation, settings.preset)
    else:
        return "These edges may be noise: these settings have not been evaluated on this cohort."
    if not trusted:
        return "These edges may be noise: these settings did not beat chance on this cohort."
    if permutation and permutation.settings == settings and not permutation.edge_marks.any():
        return "The classifier beats chance, but no single edge is selected more often than by chance."
    return ""


def selection_note(evaluation: Evaluation, history: Sequence[Evaluation]) -> str:
    """The warning that an evaluation's settings were picked after earlier ones on this cohort, or ""."""
    earlier = history[: history.index(evaluation)]
    if evaluation.settings.preset != "custom":
        return ""
    if any("search" in one.methods for one in earlier):
        return (
            "These settings were chosen after a search on the same subjects, so this score is optimistic and "
            "is not a cross-validated result. Report the search's own score."
        )
    tried = len({one.settings for one in earlier} | {evaluation.settings})
    return (
        f"{tried} settings have been tried on this cohort. The best of several is optimistic: report all."
        * (tried > 1)
    )


def _tests(permutation: PermutationTest, evaluation: Evaluation, method: str) -> bool:
    same = permutation.fingerprint == evaluation.fingerprint and evaluation.covers(permutation.settings)
    plain_folds = not (evaluation.design.by_site or evaluation.design.personalized)
    return same and plain_folds and method == permutation.settings.preset
