"""Names, shapes and painted maps, with left and right checked against the voxels' own coordinates."""

import gzip
from dataclasses import replace
from types import SimpleNamespace

import nibabel
import numpy as np
import pytest

import fusionlib as fl
from fusionlib.atlases import describe_regions, fetch_shapes, label_image
from fusionlib.atlases.shapes import AAL_IMAGE, labels_at, nifti_bytes, region_shapes, shapes_note
from fusionlib.errors import InputError
from fusionlib.figures.template import slice_views, surface_views
from fusionlib.io import load_atlas

LEFT_THALAMUS = 76


def stored(folder, step=2, shift=0):
    """AAL at 2 mm as a user's own image. A negative step stores it from right to left."""
    image = nibabel.load(AAL_IMAGE).slicer[::step, ::2, ::2]
    affine = image.affine.copy()
    affine[1, 3] += shift
    nibabel.Nifti1Image(np.asarray(image.dataobj), affine).to_filename(folder / "own.nii")
    return load_atlas(folder / "own.nii")


@pytest.fixture(params=["rightwards", "leftwards", "spheres"])
def regions(request, tmp_path):
    if request.param == "spheres":
        return replace(load_atlas("aal116"), atlas="own")
    return stored(tmp_path, 2 if request.param == "rightwards" else -2)


def test_left_stays_left_in_the_file_and_in_every_view(regions):
    content = nifti_bytes(regions, np.arange(116) == LEFT_THALAMUS)
    image = nibabel.Nifti1Image.from_bytes(gzip.decompress(content))
    centre = nibabel.affines.apply_affine(image.affine, np.argwhere(image.get_fdata()).mean(axis=0))
    assert centre == pytest.approx([-11.9, -17.6, 8], abs=1.5)
    assert describe_regions(regions)["full_name"][LEFT_THALAMUS].startswith("Left thalamus")
    shapes = region_shapes(regions)
    for view in slice_views((-12, -18, 8))[1:]:
        columns = np.nonzero(labels_at(shapes, view.points) == LEFT_THALAMUS + 1)[1]
        assert view.sides == ("L", "R") and columns.mean() < view.shades.shape[1] / 2 - 4
    left, _, _, right = (set(labels_at(shapes, view.points).ravel()) for view in surface_views())
    assert 81 in left - right and 82 in right - left  # the superior temporal gyri


def test_an_image_in_another_space_is_named_and_not_placed(tmp_path):
    regions = stored(tmp_path, shift=25)
    assert regions.coordinates is None and "not in MNI space" in shapes_note(regions)


def test_a_study_keeps_the_image(tmp_path):
    regions = stored(tmp_path, -2).take(np.arange(12)[::-1])
    cohort = replace(fl.simulate_cohort(small=True), regions=regions)
    fl.save_study(fl.Study(cohort), tmp_path / "own.study")
    opened = label_image(fl.load_study(tmp_path / "own.study").cohort.regions)
    assert labels_at(opened, np.array([[-40.0, -6, 51]])) == [12]  # AAL's first region


def test_names_networks_and_mirrors():
    named = describe_regions(load_atlas("aal116")).set_index("region")
    assert named.loc["Cingulum_Post_R", "network_name"] == "Default (approx.)"
    assert named.index[named.loc["Thalamus_L", "mirror"]] == "Thalamus_R"
    assert named.loc["Vermis_7", ["hemisphere", "mirror"]].tolist() == ["midline", -1]


def test_schaefer_is_spheres_until_it_is_fetched(shared, monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError

    regions = load_atlas("schaefer200-7")
    monkeypatch.setattr("nilearn.datasets.fetch_atlas_schaefer_2018", offline)
    with pytest.raises(InputError, match="could not be downloaded"):
        fetch_shapes("schaefer200-7")
    assert "spheres" in shapes_note(regions)
    fetched = SimpleNamespace(maps=shared / "formats/atlas_image/schaefer200_7networks.nii.gz")
    monkeypatch.setattr("nilearn.datasets.fetch_atlas_schaefer_2018", lambda *_, **__: fetched)
    with pytest.raises(InputError, match="not those of"):
        fetch_shapes("schaefer200-17")
    fetch_shapes("schaefer200-7")
    assert label_image(regions).labels.max() == 200
