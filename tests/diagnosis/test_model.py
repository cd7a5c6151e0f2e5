from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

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
    assert not model.weights.any() and "selects no edge" in " ".join(model.cautions)
    assert_array_equal(model.predict(new).probabilities, 0.5)


def test_the_default_settings_follow_the_cohort(cohort):
    assert fl.train(cohort).settings.preset == "paper"
    with pytest.warns(fl.FusionlibWarning, match="frequency bands are left out"):
        assert fl.train(replace(cohort, simulated=False, tr=None)).settings.preset == "extended"


def test_longer_scans_are_trimmed_as_the_training_scans_were(cohort, new):
    series = [
        scan[: 60 if label > 0 else None] for scan, label in zip(cohort.series, cohort.labels, strict=True)
    ]
    with pytest.warns(fl.FusionlibWarning):
        model = fl.train(fl.Cohort.from_series(series, cohort.labels, tr=2.0))
    short = fl.Cohort.from_series([scan[:60] for scan in new.series], new.labels, tr=2.0)
    with pytest.warns(fl.FusionlibWarning, match="longer than 60 volumes"):
        assert_allclose(model.predict(new).scores, model.predict(short).scores, atol=1e-6)
        assert model.predict(cohort).in_training.all()


def test_numbered_regions_in_another_order_are_matched(cohort, new):
    model = fl.train(replace(cohort, regions=Regions.numbered(12)))
    numbered = replace(new, regions=Regions.numbered(12))
    assert_allclose(
        model.predict(numbered.take_regions(np.arange(12)[::-1])).scores, model.predict(new).scores
    )


def test_a_scan_is_recognised_from_a_matrix_of_two_decimals_and_no_stranger_is(cohort):
    model = fl.train(replace(cohort, series=None, simulated=False), fl.Settings(beta=0))
    strangers = fl.simulate_cohort(n_patients=200, n_controls=200, effect=2.5, small=True, seed=2)
    matrices = np.concatenate([cohort.correlations, strangers.correlations]).round(2)
    seen = model.predict(fl.Cohort.from_matrices(matrices, np.zeros(450))).in_training
    assert seen.tolist() == [True] * 50 + [False] * 400
