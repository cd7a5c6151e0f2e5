"""4-D images painted from region series, for the tests and benchmarks of extraction."""

import json
from functools import cache
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from nibabel.affines import apply_affine

from fusionlib.array_types import FloatArray, Indices
from fusionlib.atlases.shapes import AAL_IMAGE

BASELINE = 1000.0
MOTION = [f"{kind}_{axis}" for kind in ("trans", "rot") for axis in "xyz"]
FIRST_CORNER, LAST_CORNER = np.array([-89, -124, -70]), np.array([89, 90, 106])


@cache
def aal_on_grid(size: int, flipped: bool = False) -> tuple[Indices, FloatArray]:
    """AAL's labels at the centres of voxels of this size in mm, and their affine. Flipped, x runs leftwards."""
    shape = tuple((LAST_CORNER - FIRST_CORNER) // size + 1)
    affine = nibabel.affines.from_matvec(np.eye(3) * size, FIRST_CORNER)
    if flipped:
        affine[0] = -size, 0, 0, FIRST_CORNER[0] + size * (shape[0] - 1)
    atlas = nibabel.Nifti1Image.from_filename(AAL_IMAGE)
    voxels = apply_affine(np.linalg.inv(atlas.affine) @ affine, np.moveaxis(np.indices(shape), 0, -1))
    return np.asarray(atlas.dataobj)[tuple(np.moveaxis(voxels.round().astype(int), -1, 0))], affine


def paint(series: FloatArray, size: int = 8, flipped: bool = False, noise: float = 0) -> nibabel.Nifti1Image:
    """Each of AAL's first regions holds its column of `series`, over a baseline. The rest is 0."""
    labels, affine = aal_on_grid(size, flipped)
    inside = (labels > 0) & (labels <= series.shape[1])
    values = (BASELINE + series.T).astype(np.float32)[labels[inside] - 1]
    if noise:
        values += noise * np.random.default_rng(0).standard_normal(values.shape, np.float32)
    voxels = np.zeros((*labels.shape, len(series)), np.float32, order="F")
    voxels[inside] = values
    return nibabel.Nifti1Image(voxels, affine)


def save(image: nibabel.Nifti1Image, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(image, path)
    return path


def make_confounds(n_volumes: int, rng: np.random.Generator) -> pd.DataFrame:
    """A table with fMRIPrep's columns, in which the first row of a difference is empty."""
    columns: dict[str, FloatArray] = {}
    for name in [*MOTION, "white_matter", "csf", "global_signal"]:
        values = rng.normal(size=n_volumes)
        change = np.diff(values, prepend=np.nan)
        columns |= {name: values, f"{name}_power2": values**2}
        columns |= {f"{name}_derivative1": change, f"{name}_derivative1_power2": change**2}
    columns["framewise_displacement"] = np.r_[np.nan, rng.uniform(0.05, 0.3, n_volumes - 1)]
    columns["std_dvars"] = np.r_[np.nan, np.ones(n_volumes - 1)]
    for order in range(2):
        columns[f"cosine{order:02}"] = np.cos(np.pi * (order + 1) * (np.arange(n_volumes) + 0.5) / n_volumes)
        columns[f"a_comp_cor_{order:02}"] = rng.normal(size=n_volumes)
    return pd.DataFrame(columns)


def write_fmriprep_run(
    root: Path, subject: str, image: nibabel.Nifti1Image, confounds: pd.DataFrame, tr: float = 2.0
) -> Path:
    """One run as fMRIPrep writes it, with its mask and sidecars. Returns the image's path."""
    run = root / subject / "func" / f"{subject}_task-rest"
    in_mni = f"{run}_space-MNI152NLin2009cAsym"
    path = save(image, Path(f"{in_mni}_desc-preproc_bold.nii.gz"))
    mask = nibabel.Nifti1Image((np.asarray(image.dataobj)[..., 0] != 0).astype(np.uint8), image.affine)
    save(mask, Path(f"{in_mni}_desc-brain_mask.nii.gz"))
    Path(f"{in_mni}_desc-preproc_bold.json").write_text(json.dumps({"RepetitionTime": tr}))
    confounds.to_csv(f"{run}_desc-confounds_timeseries.tsv", sep="\t", na_rep="n/a", index=False)
    components = {name: {"Mask": "combined", "Retained": True} for name in confounds if "comp_cor" in name}
    Path(f"{run}_desc-confounds_timeseries.json").write_text(json.dumps(components))
    Path(f"{run}_from-boldref_to-T1w_mode-image_desc-coreg_xfm.txt").write_text(
        "#Insight Transform File V1.0\n"
    )
    return path
