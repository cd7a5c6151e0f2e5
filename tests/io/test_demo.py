import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fusionlib as fl


@pytest.mark.parametrize(
    ("key", "sizes", "lobes"), [("ftd", [95, 86], "Temporal"), ("ocd", [62, 20], "Caudate")]
)
def test_a_planted_demo_is_hard_but_solvable(key, sizes, lobes):
    cohort = fl.demo_cohort(key)
    assert list(cohort.group_sizes.values()) == sizes and cohort.simulated and cohort.n_regions == 90
    assert any(lobes in name for name in cohort.regions.names[cohort.planted_edges].ravel())
    evaluation = fl.evaluate(cohort, methods=["paper"], repeats=2)
    assert 0.75 <= evaluation.estimate("paper", "accuracy").value <= 0.9
    assert fl.edge_table(cohort, fl.train(cohort), evaluation).planted[:10].sum() >= 6


def test_the_demo_without_an_effect_scores_chance():
    cohort = fl.demo_cohort("null")
    assert not len(cohort.planted_edges)
    estimate = fl.evaluate(cohort, methods=["paper"], repeats=2).estimate("paper")
    assert estimate.low < 0.5 < estimate.high


def test_the_source_makes_the_same_cohort_and_another_seed_does_not():
    cohort = fl.simulate_cohort(small=True, site_confound=1.0, seed=3)
    assert fl.simulate_cohort(**cohort.source).fingerprint == cohort.fingerprint
    assert fl.simulate_cohort(**{**cohort.source, "seed": 4}).fingerprint != cohort.fingerprint
    assert_array_equal(cohort.covariates["site"] == "Site B", cohort.labels > 0)


def test_regions_of_one_lobe_correlate_more():
    cohort = fl.demo_cohort("null")
    mean, lobes = cohort.correlations.mean(axis=0), cohort.regions.lobes
    same = lobes[:, None] == lobes
    assert mean[same & ~np.eye(90, dtype=bool)].mean() > mean[~same].mean() + 0.1
