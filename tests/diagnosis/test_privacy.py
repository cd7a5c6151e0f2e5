"""What a model file gives away of the people it was trained on."""

import io
from dataclasses import replace

import numpy as np
import pytest

import fusionlib as fl
from fusionlib.connectivity.edges import edge_features
from fusionlib.export.bundle import as_bytes
from fusionlib.fusion.prepared import by_subject, prepare

EXTENDED = fl.PRESETS["extended"]
pytestmark = pytest.mark.filterwarnings("ignore::fusionlib.FusionlibWarning")


@pytest.fixture(scope="module")
def cohort():
    """No effect, so that a label can come only from the file. It is marked as real, to get that default."""
    return replace(fl.simulate_cohort(n_patients=21, n_controls=20, effect=0, n_volumes=80), simulated=False)


def arrays_in(model):
    with np.load(io.BytesIO(as_bytes(fl.save_model, model))) as file:
        return {name: file[name] for name in file.files if name != "manifest.json"}


def labels_read_from_the_file(model, cohort):
    """Score every network in the file with its weights. A scan is used only to tell whose network each is."""
    n = cohort.n_regions
    networks = []
    for array in arrays_in(model).values():
        if array.dtype.kind == "f" and array.shape[-2:] == (n, n):
            networks.extend(edge_features(array.reshape(-1, n, n)))
        elif array.dtype.kind == "f" and array.shape[-1] == len(model.weights):
            networks.extend(np.atleast_2d(array))
    networks = np.array([network for network in networks if network.std() > 0])
    scans = edge_features(by_subject(prepare(cohort, model.views).rows))
    likeness = np.corrcoef(scans, networks)[: len(scans), len(scans) :]
    recovered = np.zeros(cohort.n_subjects)
    for network, column in zip(networks, likeness.T, strict=True):
        owner, second = np.argsort(-column)[:2]
        is_fused = network.min() >= 0
        if is_fused and column[owner] - column[second] > 4 * np.delete(column, owner).std():
            recovered[owner] = np.sign(network @ model.weights + model.intercept)
    return recovered


def test_diagnoses_are_read_from_a_model_with_neighbours_and_not_from_the_default(cohort):
    with_neighbours = fl.train(cohort, replace(EXTENDED, beta=0.01))
    assert (labels_read_from_the_file(with_neighbours, cohort) == cohort.labels).mean() > 0.9
    assert not labels_read_from_the_file(fl.train(cohort), cohort).any()


def test_only_the_hashes_of_the_default_model_grow_with_the_cohort(cohort):
    whole, half = (arrays_in(fl.train(some)) for some in (cohort, cohort.take(np.arange(0, 41, 2))))
    assert [name for name in whole if whole[name].shape != half[name].shape] == ["reference/hashes"]
    relabelled = arrays_in(fl.train(replace(cohort, labels=np.roll(cohort.labels, 9))))
    np.testing.assert_array_equal(relabelled["reference/hashes"], whole["reference/hashes"])


def test_whoever_has_a_training_scan_can_infer_its_group_and_the_model_says_so(cohort):
    model = fl.train(cohort)
    assert (model.predict(cohort).labels == cohort.group_names).mean() > 0.9
    assert "someone who has a training scan can infer its group" in model.contents


def test_without_neighbours_the_stored_networks_change_no_score(cohort):
    stored = fl.train(cohort, replace(EXTENDED, beta=0.01))
    with_networks = replace(stored, settings=EXTENDED)
    without = replace(with_networks, networks=None, mean_views=None)
    np.testing.assert_array_equal(without.predict(cohort).scores, with_networks.predict(cohort).scores)


def test_a_model_with_networks_says_so_when_it_is_saved_or_used(cohort, recwarn):
    default, paper = fl.train(cohort), fl.train(cohort, fl.PRESETS["paper"])
    recwarn.clear()
    fl.save_model(default, io.BytesIO())
    assert not recwarn.list and "patients' data" not in " ".join([default.contents, *default.cautions])
    with pytest.warns(fl.FusionlibWarning, match="patients' data and diagnoses"):
        fl.save_model(paper, io.BytesIO())
    assert "patients' data and diagnoses" in paper.contents
    assert "patients' data and diagnoses" in " ".join(paper.cautions)
