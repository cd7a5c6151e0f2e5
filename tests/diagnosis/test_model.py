from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fusionlib as fl
from fusionlib.cohort.regions import Regions


@pytest.fixture(scope="module")
def cohort():
    return fl.simulate_cohort(n_patients=30, n_controls=20, effect=2.5, small=True)


@pytest.fixture(scope="module")
def new():
    return fl.simulate_cohort(n_patients=15, n_controls=15, effect=2.5, small=True, seed=1)


@pytest.fixture(scope="module", params=fl.PRESETS)
def model(request, cohort):
    return fl.train(cohort, fl.PRESETS[request.param])


def test_new_subjects_are_diagnosed_and_explained(model, new):
    predictions = model.predict(new)
    assert (predictions.labels == new.group_names).mean() > 0.8
    assert_array_equal(predictions.probabilities > 0.5, predictions.scores > 0)
    assert np.ptp(predictions.scores - predictions.contributions.sum(axis=1)) < 1e-9


def test_a_prediction_depends_on_nobody_else_and_on_no_label(model, new):
    alone = [model.predict(replace(new.take([m]), labels=np.array([0]))).scores[0] for m in range(30)]
    assert_array_equal(alone, model.predict(new).scores)


def test_regions_are_matched_by_name(model, new):
    order = np.random.default_rng(0).permutation(12)
    series = [scan[:, order] for scan in new.series]
    shuffled = fl.Cohort.from_series(series, new.labels, regions=new.regions.take(order), tr=2.0)
    assert_allclose(model.predict(shuffled).scores, model.predict(new).scores, atol=1e-5)
    with pytest.raises(fl.InputError, match="lack 12"):
        model.predict(replace(new, regions=Regions(np.array(list("abcdefghijkl")))))
    with pytest.raises(fl.InputError, match=r"12 regions.*90"):
        model.predict(fl.demo_cohort("ocd"))


def test_a_training_subject_is_recognised(model, cohort, new):
    rounded = fl.Cohort.from_series(np.round([*cohort.series[:5], *new.series], 4), np.zeros(35), tr=2.0)
    assert model.predict(rounded).in_training.tolist() == [True] * 5 + [False] * 30


def test_letter_case_does_not_matter_in_region_names(model, new):
    shouting = replace(new, regions=Regions(np.char.upper(new.regions.names)))
    assert_array_equal(model.predict(shouting).scores, model.predict(new).scores)


def test_a_model_with_bands_refuses_subjects_without_them(cohort, new):
    with pytest.raises(fl.InputError, match="TR"):
        fl.train(cohort, fl.PRESETS["extended"]).predict(replace(new, tr=None))


@pytest.mark.parametrize("preset", fl.PRESETS)
def test_noise_and_scrambled_regions_are_flagged_and_real_subjects_are_not(cobre, preset):
    model = fl.train(cobre.take(np.arange(145) % 4 > 0), fl.PRESETS[preset])
    rng = np.random.default_rng(0)
    odd = [rng.normal(size=(150, 116)), cobre.series[0][:, rng.permutation(116)]]
    flags = model.predict(fl.Cohort.from_series([*odd, *cobre.series[::4]], np.zeros(39), tr=2.0)).unusual
    assert flags[:2].all()
    assert flags[2:].mean() < 0.1


def test_a_model_that_selects_nothing_says_one_half(cohort, new):
    model = fl.train(cohort, fl.Settings(C=2**-10))
    assert fl.edge_table(cohort, model).empty and fl.region_table(cohort, model).empty
    assert_array_equal(model.predict(new).probabilities, 0.5)


@pytest.mark.parametrize("names", [("ill", "well"), (1, 0), (True, False), (2, 7)])
def test_the_estimator_takes_any_two_labels_on_series_or_matrices(cohort, new, names):
    y, truth = (np.where(c.labels > 0, *names) for c in (cohort, new))
    estimator = fl.FusionClassifier().fit(cohort.series, y)
    assert estimator.score(new.series, truth) > 0.8
    assert_array_equal(
        estimator.classes_[estimator.predict_proba(new.series).argmax(axis=1)], estimator.predict(new.series)
    )
    on_matrices = clone(estimator).fit(cohort.correlations, y)
    assert_allclose(
        on_matrices.decision_function(new.correlations), estimator.decision_function(new.series), atol=1e-5
    )


def test_the_estimator_works_in_scikit_learns_tools(cohort):
    series = [scan[: 100 + m] for m, scan in enumerate(cohort.series)]
    pipeline = make_pipeline(FunctionTransformer(), fl.FusionClassifier(preset="extended", tr=2.0))
    assert cross_val_score(pipeline, series, cohort.labels, cv=3, scoring="roc_auc").mean() > 0.85
    search = GridSearchCV(fl.FusionClassifier(), {"C": [2**-10, 4.0]}, cv=3).fit(series, cohort.labels)
    assert search.best_estimator_.model_.C == 4.0
    with pytest.raises(NotFittedError):
        fl.FusionClassifier().predict(series)
