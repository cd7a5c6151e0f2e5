"""Ranked tables of edges and regions."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fusionlib.array_types import FloatArray, Indices
from fusionlib.classifiers.classifier import balanced_weights
from fusionlib.cohort.cohort import Cohort
from fusionlib.connectivity.edges import as_matrix, edge_ends, edge_features
from fusionlib.diagnosis.model import Model
from fusionlib.errors import InputError
from fusionlib.evaluation.effects import group_effects
from fusionlib.evaluation.permutation import PermutationTest
from fusionlib.evaluation.results import Evaluation
from fusionlib.evaluation.runner import selected_signs
from fusionlib.fusion.prepared import prepare
from fusionlib.fusion.solver import Fusion, fuse_members

# The values of C along the path, as multiples of that at which the first edge enters.
_PATH_STEPS = np.geomspace(1.01, 1000, 160)


def edge_table(
    cohort: Cohort,
    model: Model,
    evaluation: Evaluation | None = None,
    permutation: PermutationTest | None = None,
) -> pd.DataFrame:
    """The model's edges, most important first. With an evaluation, also the folds' edges, most frequent first.

    Columns: `region_a`, `region_b` and their positions `i`, `j` (from 0); `favours`, the group that a larger
    fused weight speaks for; `weight`; `importance`; Pearson statistics `mean_r_patients`, `mean_r_controls` and
    `cohens_d`. An evaluation adds `frequency`, the share of folds that selected the edge, and `sign`, from -1
    (always for controls) to +1. A permutation test adds `above_chance`, and a simulation `planted`.
    """
    selections = _selections(cohort, model, evaluation, permutation)
    columns = {"weight": model.weights, "importance": np.abs(model.importance)}
    direction, frequency = model.importance, np.zeros(len(model.weights))
    if selections is not None:
        counts, votes = np.count_nonzero(selections, axis=0), selections.sum(axis=0)
        frequency, direction = counts / len(selections), np.where(votes != 0, votes, direction)
        columns |= {"frequency": frequency, "sign": votes / np.maximum(counts, 1)}
    if permutation is not None:
        columns["above_chance"] = permutation.edge_marks
    order = np.lexsort((-columns["importance"], -frequency))
    return _describe(cohort, order[((model.importance != 0) | (frequency > 0))[order]], direction, columns)


def region_table(
    cohort: Cohort,
    model: Model,
    evaluation: Evaluation | None = None,
    permutation: PermutationTest | None = None,
) -> pd.DataFrame:
    """The regions that the selected edges join, ranked in the same manner.

    Columns: `region`, its position `i` and `lobe`; `edges`, how many the model selects, and their summed
    `importance`; `favours`, that of its leading edge, since a region's weights have a fixed sum and so their
    signs cancel. An evaluation adds `frequency`, the share of folds that selected any of its edges, and a
    permutation test `above_chance`.
    """
    selections = _selections(cohort, model, evaluation, permutation)
    regions = cohort.regions
    selected = selected_signs(model.importance, sparse=model.settings.estimator.sparse) != 0
    signed = as_matrix(model.importance * selected)
    table = pd.DataFrame({
        "region": regions.names,
        "i": np.arange(len(regions)),
        "lobe": "" if regions.lobes is None else regions.lobes,
        "importance": np.abs(signed).sum(axis=1),
        "edges": np.count_nonzero(signed, axis=1),
    })  # fmt: skip
    ranking = ["importance"]
    if selections is not None:
        table["frequency"] = as_matrix(selections != 0).any(axis=2).mean(axis=0)
        ranking = ["frequency", "importance"]
        # The folds' votes decide, and the model settles a tie.
        signed = as_matrix(selections.sum(axis=0)) + signed / (2 * np.abs(signed).max() or 1)
    table["favours"] = _favoured(cohort, signed[table["i"], np.abs(signed).argmax(axis=1)])
    if permutation is not None:
        table["above_chance"] = permutation.region_marks
    table = table[table[ranking].any(axis=1)]
    return table.sort_values(ranking, ascending=False, kind="stable").reset_index(drop=True)


def template_table(cohort: Cohort, fusion: Fusion, top: int = 200) -> pd.DataFrame:
    """The edges whose `difference`, G - H, is largest, with the Pearson statistics of `edge_table`. Descriptive."""
    (difference,) = edge_features((fusion.positive_template - fusion.negative_template)[None])
    order = np.argsort(-np.abs(difference), kind="stable")[:top]
    return _describe(cohort, order[difference[order] != 0], difference, {"difference": difference})


def edge_order(cohort: Cohort, model: Model) -> Indices:
    """The model's edges by importance. For a sparse model, then the others as they enter its path."""
    order = np.argsort(-np.abs(model.importance), kind="stable")[: np.count_nonzero(model.importance)]
    if not model.settings.estimator.sparse:
        return order
    entering = _entry_order(cohort, model)
    return np.concatenate([order, entering[~np.isin(entering, order)]])


def _entry_order(cohort: Cohort, model: Model) -> Indices:
    """The edges that the L1-SVM takes up as C grows, in that order."""
    members = np.flatnonzero(cohort.labels)
    labels = cohort.labels[members]
    views = prepare(cohort, model.settings.views)
    features = edge_features(fuse_members(views, members, labels, model.settings).networks)
    # With no edge in the model, this is the loss's steepest slope, and so gives the C at which one enters.
    steepest = 2 * np.abs((balanced_weights(labels) * labels) @ features).max()
    if steepest < 1e-9:
        return np.empty(0, dtype=np.intp)
    weights, _ = model.settings.estimator.fit(features, labels, (_PATH_STEPS / steepest).tolist())
    edges = np.flatnonzero(weights.any(axis=0))
    steps = (weights[:, edges] != 0).argmax(axis=0)
    return edges[np.lexsort((-np.abs(weights[steps, edges]), steps))]


def _selections(
    cohort: Cohort, model: Model, evaluation: Evaluation | None, permutation: PermutationTest | None
) -> NDArray[np.int8] | None:
    if any(result and result.fingerprint != cohort.fingerprint for result in (evaluation, permutation)):
        raise InputError("The evaluation or permutation test is of another cohort.")
    if (evaluation and not evaluation.covers(model.settings)) or (
        permutation and permutation.settings != model.settings
    ):
        raise InputError("The evaluation or permutation test is of other settings than the model's.")
    return evaluation.selections[model.settings.preset] if evaluation else None


def _favoured(cohort: Cohort, direction: FloatArray) -> NDArray[np.str_]:
    return np.select([direction > 0, direction < 0], [cohort.positive, cohort.negative], "Neither")


def _describe(
    cohort: Cohort, edges: NDArray[np.intp], direction: FloatArray, columns: dict[str, NDArray]
) -> pd.DataFrame:
    i, j = edge_ends(cohort.n_regions)[edges].T
    patients, controls, effects = group_effects(cohort.correlations[:, i, j], cohort.labels)
    table = pd.DataFrame({
        "region_a": cohort.regions.names[i],
        "region_b": cohort.regions.names[j],
        "favours": _favoured(cohort, direction[edges]),
        **{name: values[edges] for name, values in columns.items()},
        "mean_r_patients": patients,
        "mean_r_controls": controls,
        "cohens_d": effects,
        "i": i,
        "j": j,
    })  # fmt: skip
    if cohort.planted_edges is not None:
        table["planted"] = np.isin(i * cohort.n_regions + j, cohort.planted_edges @ [cohort.n_regions, 1])
    return table
