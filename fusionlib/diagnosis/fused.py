"""Fused networks as a classifier's features."""

from collections.abc import Iterator, Sequence

import numpy as np

from fusionlib.array_types import Float32Array, FloatArray, Indices, Labels
from fusionlib.cohort.cohort import Cohort
from fusionlib.connectivity.edges import edge_features
from fusionlib.diagnosis.tuning import Recipe
from fusionlib.fusion.centring import Sites
from fusionlib.fusion.prepared import MeanViews, prepare
from fusionlib.fusion.solver import fuse_members, fuse_new
from fusionlib.settings import Settings


def fused_features(
    views: MeanViews, settings: Settings, personalized: bool, train: Indices, labels: Labels, test: Indices
) -> tuple[FloatArray, FloatArray]:
    """Fuse afresh. Test subjects join as unlabelled if `personalized`, or else are each fused alone afterwards."""
    if personalized:
        hidden = np.concatenate([labels, np.zeros(len(test), dtype=labels.dtype)])
        features = edge_features(
            fuse_members(views, np.concatenate([train, test]), hidden, settings).networks
        )
        return features[: len(train)], features[len(train) :]
    networks = fuse_members(views, train, labels, settings).networks
    new = fuse_new(views, test, networks, views.distances[np.ix_(test, train)], settings)
    return edge_features(networks), edge_features(new)


def fused_recipe(cohort: Cohort, candidates: Sequence[Settings], personalized: bool = False) -> Recipe:
    """Fusion under any one of the candidate settings, which share their views, centring and classifier."""
    views, sites = prepare(cohort, candidates[0].views), Sites.of(cohort, candidates[0])

    def represent(
        train: Indices, labels: Labels, test: Indices, variants: Sequence[Settings]
    ) -> Iterator[tuple[FloatArray, FloatArray]]:
        centred = sites.centre_views(views, train)
        return (fused_features(centred, settings, personalized, train, labels, test) for settings in variants)

    return Recipe(represent, candidates[0].estimator, candidates, views.notes, handles_sites=True)


def fuse_labelled(cohort: Cohort, settings: Settings) -> tuple[MeanViews, Float32Array]:
    """Everyone's mean view, centred by site, and the labelled subjects' fused networks: what a model is fitted to."""
    members = np.flatnonzero(cohort.labels)
    views = Sites.of(cohort, settings).centre_views(prepare(cohort, settings.views), members)
    return views, fuse_members(views, members, cohort.labels[members], settings).networks
