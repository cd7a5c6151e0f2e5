"""Images to a zip of series, which can be analysed on a computer that has not the images."""

import os
from typing import TYPE_CHECKING, Any

from fusionlib.errors import InputError, warn
from fusionlib.io.images.cache import SeriesCache
from fusionlib.io.images.extraction import Extractor
from fusionlib.io.images.finding import find_images
from fusionlib.io.options import LoadOptions
from fusionlib.io.scans.reading import Progress
from fusionlib.writing import check_new_file

if TYPE_CHECKING:
    import pandas as pd


def extract_series(
    data: Any,
    file: str | os.PathLike[str],
    atlas: Any,
    *,
    denoise: str | None = None,
    band: str | None = None,
    radius: float | None = None,
    tr: float | None = None,
    pattern: str | None = None,
    task: str | None = None,
    session: str | None = None,
    skip_bad: bool = False,
    no_cache: bool = False,
    progress: Progress | None = None,
) -> "pd.DataFrame":
    """Save the region series of preprocessed 4-D images, as a zip that `load_cohort` reads to the same cohort.

    Parameters
    ----------
    data : path or list of paths
        A folder or a zip of images in MNI space. Any participants table in it is saved too.
    file : path
        The zip to write. It must not exist.
    atlas : str or path
        A bundled atlas, such as "aal116"; or a label image, or a table of centres.
    denoise : str, default=None
        How to denoise fMRIPrep's images. This and the options down to `no_cache` are those of `load_cohort`.
    band : str, default=None
        The frequencies to keep of fMRIPrep's images.
    radius : float, default=None
        The radius of spheres, in millimetres.
    tr : float, default=None
        Seconds between volumes.
    pattern : str, default=None
        Which images to read.
    task : str, default=None
        Read only this BIDS task.
    session : str, default=None
        Read only this session.
    skip_bad : bool, default=False
        Go on without the images that cannot be used.
    no_cache : bool, default=False
        Keep nothing in the user's private data folder.
    progress : callable, default=None
        Called with the number of images done and the number in all.

    Returns
    -------
    pandas.DataFrame
        The share of each region (columns) that lies within each image (rows).

    Warns
    -----
    FusionlibWarning
        For each note that puts the series in doubt.
    """
    if not os.fspath(file).lower().endswith(".zip"):
        raise InputError(f"The series are saved as a zip, so the name must end in .zip; got {file}.")
    check_new_file(file)
    options = LoadOptions(
        atlas=atlas,
        denoise=denoise,
        band=band,
        radius=radius,
        tr=tr,
        pattern=pattern,
        task=task,
        session=session,
        skip_bad=skip_bad,
        no_cache=no_cache,
    )
    if (images := find_images(data, options, beside_series=True)) is None:
        raise InputError("Found no NIfTI images (.nii or .nii.gz). Series and matrices need no extracting.")
    extraction = Extractor(images, options, None, SeriesCache(on_disk=not no_cache)).run(progress)
    extraction.save(file)
    warn(extraction.log.warnings)
    return extraction.coverage()
