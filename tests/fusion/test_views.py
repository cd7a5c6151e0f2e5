from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import logm
from scipy.spatial.distance import pdist, squareform

import fusionlib as fl
from fusionlib.connectivity.edges import as_matrix, edge_features
from fusionlib.connectivity.views import VIEWS, compute_view
from fusionlib.fusion.neighbours import distances_within
from fusionlib.fusion.prepared import by_region

EXTENDED = fl.PRESETS["extended"]


@pytest.fixture(scope="module")
def cohort():
    return fl.simulate_cohort(n_patients=3, n_controls=3, small=True)


def test_the_nearest_graph_keeps_the_value_and_breaks_ties_low():
    matrix = [[1, 0.5, 0.5, -0.9], [0.5, 1, 0.7, -0.2], [0.5, 0.7, 1, -0.3], [-0.9, -0.2, -0.3, 1]]
    (graph,) = compute_view(fl.Cohort.from_matrices([matrix], [0]), "nearest")
    assert_array_equal(graph, [[0, 0.5, 0, 0], [0, 0, 0.7, 0], [0, 0.7, 0, 0], [0, -0.2, 0, 0]])


def test_a_dead_region_has_no_nearest_edge_and_is_nobodys_nearest():
    matrix = [[1, 0, 0], [0, 1, -0.4], [0, -0.4, 1]]
    (graph,) = compute_view(fl.Cohort.from_matrices([matrix], [0]), "nearest")
    assert_array_equal(graph, [[0, 0, 0], [0, 0, -0.4], [0, -0.4, 0]])


def test_the_log_view_is_the_matrix_logarithm(cohort):
    expected = logm(0.75 * np.corrcoef(cohort.series[2].T) + 0.25 * np.eye(12))
    assert_allclose(compute_view(cohort, "log")[2], expected * (1 - np.eye(12)), atol=1e-10)


def test_each_band_sees_only_its_own_rhythm():
    seconds = 2.0 * np.arange(200)
    rhythms = np.sin(2 * np.pi * np.outer(seconds, [0.01, 0.05, 0.1]))
    series = np.repeat(rhythms, 2, axis=1) + np.random.default_rng(0).normal(0, 0.1, (200, 6))
    rest_of_brain = np.random.default_rng(1).normal(size=(200, 60))
    cohort = fl.Cohort.from_series([np.hstack([series, rest_of_brain])], [0], tr=2.0)
    pairs = np.array(
        [compute_view(cohort, band)[0][[0, 2, 4], [1, 3, 5]] for band in ("slow", "middle", "fast")]
    )
    assert pairs.diagonal().min() > 0.5
    assert np.abs(pairs - np.diag(pairs.diagonal())).max() < 0.4


@pytest.mark.parametrize(("n_volumes", "n_regions"), [(60, 8), (61, 8), (60, 50), (61, 50)])
def test_a_band_is_the_logarithm_of_the_filtered_scans_correlations(n_volumes, n_regions):
    scan = np.random.default_rng(n_volumes).normal(size=(n_volumes, n_regions))
    cohort = fl.Cohort.from_series([scan], [0], tr=2.0)
    even = (scan - scan.mean(axis=0)) / scan.std(axis=0)
    spectrum = np.fft.fft(even / np.linalg.norm(even, axis=1, keepdims=True), axis=0)
    hertz = np.abs(np.fft.fftfreq(n_volumes, 2.0))[:, None]
    for band, (low, high) in {"slow": (0, 0.027), "middle": (0.027, 0.073), "fast": (0.073, 1)}.items():
        filtered = np.fft.ifft(spectrum * ((hertz >= low) & (hertz < high)), axis=0).real
        expected = logm(0.75 * np.corrcoef(filtered.T) + 0.25 * np.eye(n_regions)) * (1 - np.eye(n_regions))
        assert_allclose(compute_view(cohort, band)[0], expected, atol=1e-9)


def test_distances_keep_their_digits_when_subjects_are_much_alike():
    networks = (1 + 1e-3 * np.random.default_rng(0).normal(size=(9, 40, 40))).astype(np.float32)
    expected = squareform(pdist(networks.reshape(9, -1).astype(float), "sqeuclidean"))
    assert_allclose(distances_within(by_region(networks)), expected, rtol=1e-5)


def test_one_burst_does_not_make_a_band_correlated():
    series = np.random.default_rng(0).normal(size=(300, 20))
    series[100] += 20
    cohort = fl.Cohort.from_series([series], [0], tr=2.0)
    assert compute_view(cohort, "full").mean() > 0.5
    assert abs(compute_view(cohort, "fast").mean()) < 0.04


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_depends_on_its_subject_alone(cohort, name):
    assert_array_equal(compute_view(cohort.take([4]), name)[0], compute_view(cohort, name)[4])


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"series": None}, "matrices"), ({"tr": None}, "TR"), ({"evenly_sampled": False}, "deleted")],
)
def test_bands_that_cannot_be_made_are_left_out_with_a_note(cohort, change, reason):
    fusion = fl.fuse(replace(cohort, **change), EXTENDED)
    assert set(fusion.views) == set(EXTENDED.views) - {"slow", "middle", "fast"}
    assert reason in fusion.notes[0]
    with pytest.raises(fl.InputError, match=reason):
        fl.fuse(replace(cohort, **change), fl.Settings(views=("slow",)))


def test_a_band_that_was_filtered_away_is_left_out(cohort):
    spectra = np.fft.rfft(cohort.series, axis=1) * (np.fft.rfftfreq(150, 2.0) < 0.07)[:, None]
    fusion = fl.fuse(fl.Cohort.from_series(np.fft.irfft(spectra, axis=1), cohort.labels, tr=2.0), EXTENDED)
    assert set(EXTENDED.views) - set(fusion.views) == {"fast"}
    assert "fast band" in fusion.notes[0]


def test_edges_are_the_symmetrised_upper_triangle():
    networks = np.random.default_rng(0).random((3, 5, 5))
    symmetric = (networks + networks.mT) / 2 * (1 - np.eye(5))
    assert_array_equal(edge_features(networks), symmetric[:, *np.triu_indices(5, 1)])
    assert_array_equal(as_matrix(edge_features(networks)), symmetric)
