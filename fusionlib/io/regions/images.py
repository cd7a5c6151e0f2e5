"""Regions from a label image."""

import gzip
import io
import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from fusionlib.array_types import FloatArray, Names
from fusionlib.atlases.matching import in_code_order
from fusionlib.cohort.limits import check_bytes
from fusionlib.cohort.regions import Regions
from fusionlib.errors import InputError
from fusionlib.io.files import SourceFile, errors_naming
from fusionlib.io.regions.tables import read_region_table
from fusionlib.wording import short_list

IMAGE_SUFFIXES = (".nii", ".nii.gz")


def read_label_image(file: SourceFile, names: SourceFile | None = None) -> Regions:
    """The centre of mass of each label, in increasing order; or of those that a table of `names` lists."""
    with errors_naming(file):
        codes, centres = _centres(file.read())
    if names is None:
        return Regions(np.char.add("Region ", codes), centres, None, file.base, codes)
    regions = in_code_order(read_region_table(names))
    rows = {code: row for row, code in enumerate(codes)}
    if regions.codes is None or (absent := [code for code in regions.codes if code not in rows]):
        cause = (
            "has no index column"
            if regions.codes is None
            else f"lists {short_list(absent)}, which the image lacks"
        )
        raise InputError(f"{names.name} does not go with {file.name}: it {cause}.")
    return replace(regions, coordinates=centres[[rows[code] for code in regions.codes]])


@lru_cache(maxsize=2)
def _centres(content: bytes) -> tuple[Names, FloatArray]:
    import nibabel
    from scipy import ndimage

    try:
        stream: Any = io.BytesIO(content)
        stream = gzip.GzipFile(fileobj=stream) if content[:2] == b"\x1f\x8b" else stream
        image = nibabel.Nifti1Image.from_stream(stream)
        check_bytes(8 * math.prod(image.shape))
        labels = np.asarray(image.dataobj).squeeze()
    except InputError:
        raise
    except Exception as error:  # nibabel has no one error for a damaged image
        raise InputError(f"It is not a readable NIfTI image ({error}).") from None
    values = np.unique(labels)
    if labels.ndim != 3 or not np.allclose(values, values.round(), atol=1e-3) or not 2 < len(values) <= 5000:
        raise InputError(
            "A label image is 3-D, with a whole number for each region and 0 for the background."
        )
    labels = labels.round().astype(np.int64)
    codes = np.setdiff1d(values.round().astype(np.int64), [0])
    voxels = ndimage.center_of_mass(labels != 0, labels, codes)
    return codes.astype(str), nibabel.affines.apply_affine(image.affine, voxels)
