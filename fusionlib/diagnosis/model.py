"""A trained model, and what it says of new subjects."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fusionlib.array_types import FloatArray
from fusionlib.classifiers.classifier import balanced_weights
from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.regions import Regions
from fusionlib.connectivity.edges import edge_features
from fusionlib.connectivity.views import VIEWS, why_no_bands
from fusionlib.diagnosis.folds import fold_units
from fusionlib.diagnosis.fused import fused_recipe
from fusionlib.diagnosis.tuning import probability, tune
from fusionlib.errors import InputError
from fusionlib.fusion.neighbours import squared_distances
from fusionlib.fusion.prepared import average_views, by_region, by_subject, prepare
from fusionlib.fusion.solver import fuse_members, fuse_new
from fusionlib.settings import PRESETS, Settings


@dataclass(frozen=True, eq=False)
class Predictions:
    """One entry for each new subject.

    Attributes
    ----------
    labels : the predicted group's name.
    scores : above 0 favours the patient group.
    probabilities : of being a patient, if both groups were equally likely beforehand.
    contributions : (n_subjects, n_edges) what each edge adds to the score, against an average subject.
    unusual : whether the subject is unlike the training cohort, which makes the score unreliable.
    in_training : whether the model was trained on this very scan, which makes the score look too good.
    """

    subjects: NDArray[np.str_]
    labels: NDArray[np.str_]
    scores: FloatArray
    probabilities: FloatArray
    contributions: FloatArray
    unusual: NDArray[np.bool_]
    in_training: NDArray[np.bool_]


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A classifier, with the training networks that new subjects are fused against. It holds no subject's ID.

    Attributes
    ----------
    views, notes : the views that were fused, and why any other was left out.
    mean_views, networks : (n_training, n_regions, n_regions), before and after fusion.
    weights, intercept : the score is `weights @ edges + intercept`, with the threshold already subtracted.
    importance : (n_edges,) see `Classifier.importance`; 0 for an edge that is not selected.
    average_edges : (n_edges,) midway between the groups' mean fused networks.
    C, slope : the classifier's C, and the log-odds per unit of score.
    """

    settings: Settings
    views: tuple[str, ...]
    notes: tuple[str, ...]
    regions: Regions
    positive: str
    negative: str
    simulated: bool
    mean_views: NDArray[np.float32]
    networks: NDArray[np.float32]
    weights: FloatArray
    intercept: float
    importance: FloatArray
    average_edges: FloatArray
    C: float
    slope: float

    def predict(self, cohort: Cohort) -> Predictions:
        """Diagnose each subject on its own. The cohort's labels are not read."""
        cohort = _match_regions(cohort, self.regions)
        if any(VIEWS[name].band for name in self.views) and (reason := why_no_bands(cohort)):
            raise InputError(f"This model uses frequency bands, which the new subjects lack: {reason}.")
        views = average_views(cohort, self.views)
        distances = squared_distances(views.rows, by_region(self.mean_views))
        edges = edge_features(
            fuse_new(views, np.arange(cohort.n_subjects), self.networks, distances, self.settings)
        )
        # Row by row, since a matrix product rounds differently for different batches.
        scores = (edges * self.weights).sum(axis=1) + self.intercept
        return Predictions(
            cohort.subjects,
            np.where(scores > 0, self.positive, self.negative),
            scores,
            probability(scores, self.slope),
            (edges - self.average_edges) * self.weights,
            _unusual(edge_features(by_subject(views.rows)), edge_features(self.mean_views)),
            distances.min(axis=1) < 1e-4 * np.median(distances, axis=1),
        )


def train(cohort: Cohort, settings: Settings = PRESETS["paper"], *, seed: int = 0) -> Model:
    """Fuse the labelled subjects and fit the classifier, tuned by inner cross-validation."""
    views = prepare(cohort, settings.views)
    members = np.flatnonzero(cohort.labels)
    labels = cohort.labels[members]
    recipe = fused_recipe(views, [settings])
    tuning = tune(recipe, members, labels, fold_units(cohort)[members], seed)
    networks = fuse_members(views, members, labels, settings).networks
    edges = edge_features(networks)
    (weights,), (intercept,) = recipe.classifier.fit(edges, labels, [tuning.C])
    # Without labels attached, and in an order that says nothing of the files' order.
    order = np.argsort(views.scatter[members], kind="stable")
    return Model(
        settings=settings,
        views=views.names,
        notes=views.notes,
        regions=cohort.regions,
        positive=cohort.positive,
        negative=cohort.negative,
        simulated=cohort.simulated,
        mean_views=by_subject(views.rows)[members[order]],
        networks=networks[order],
        weights=weights,
        intercept=float(intercept - tuning.threshold),
        importance=recipe.classifier.importance(edges, weights),
        average_edges=balanced_weights(labels) @ edges / len(edges),
        C=tuning.C,
        slope=float(tuning.slope) if weights.any() else 0.0,
    )


def _match_regions(cohort: Cohort, regions: Regions) -> Cohort:
    """The cohort with its regions in the model's order: by name, or by position if either side has none."""
    if cohort.n_regions != len(regions):
        raise InputError(
            f"The model has {len(regions)} regions, and the new subjects have {cohort.n_regions}."
        )
    sides = cohort.regions, regions, Regions.numbered(len(regions))
    # Letter case is ignored, unless it alone tells two regions apart.
    key = str.casefold if len(set(map(str.casefold, regions.names))) == len(regions) else str
    theirs, ours, numbered = ([key(name) for name in side.names] for side in sides)
    if theirs == ours or numbered in (theirs, ours):
        return cohort
    if missing := [name for name in regions.names if key(name) not in theirs]:
        raise InputError(
            f"The new subjects lack {len(missing)} of the model's regions, such as {', '.join(missing[:3])}. "
            "Load them with the atlas that the model was trained on."
        )
    order = np.array([theirs.index(name) for name in ours])
    return replace(
        cohort,
        regions=regions,
        correlations=cohort.correlations[:, order[:, None], order],
        series=None if cohort.series is None else tuple(scan[:, order] for scan in cohort.series),
    )


def _unusual(new: FloatArray, training: FloatArray) -> NDArray[np.bool_]:
    """Who is far outside the training cohort (Tukey's outer fence) in distance from its mean, or in pattern."""
    centre = training.mean(axis=0)
    pattern = centre - centre.mean()

    def oddness(edges: FloatArray) -> FloatArray:
        likeness = edges @ pattern / np.maximum(edges.std(axis=1), 1e-12)
        return np.column_stack([np.linalg.norm(edges - centre, axis=1), -likeness])

    lower, upper = np.percentile(oddness(training), [25, 75], axis=0)
    return np.any(oddness(new) > upper + 3 * (upper - lower), axis=1)
