"""The bundled atlases, a user's own regions, and matching either to the data's columns."""

import gzip
import io
import math
import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fusionlib.cohort.limits import check_bytes
from fusionlib.cohort.regions import Regions
from fusionlib.errors import InputError, Question
from fusionlib.io.files import File, about, one_file
from fusionlib.io.region_tables import in_code_order, read_node_file, read_region_table
from fusionlib.io.tables import squeezed
from fusionlib.wording import short_list


class Atlas(NamedTuple):
    title: str
    size: int


ATLASES = {
    "aal116": Atlas("AAL, all 116 regions", 116),
    "aal90": Atlas("AAL, keep the 90 cerebral regions", 90),
    **{
        f"schaefer{size}-{networks}": Atlas(f"Schaefer {size}, {networks} networks", size)
        for size in (100, 200, 400)
        for networks in (7, 17)
    },
    "dosenbach160": Atlas("Dosenbach 160", 160),
    "power264": Atlas("Power 264", 264),
    "seitzman300": Atlas("Seitzman 300", 300),
}
IMAGE_SUFFIXES = (".nii", ".nii.gz")


def load_atlas(name_or_path: Any) -> Regions:
    """A bundled atlas by name, or a region table, a BrainNet .node file or a label image."""
    if key := bundled(name_or_path):
        table = Path(__file__).parents[1] / "atlases/tables" / f"{key.replace('aal90', 'aal116')}.csv"
        return replace(read_region_table(one_file(table)).take(np.arange(ATLASES[key].size)), atlas=key)
    if isinstance(name_or_path, str) and not Path(name_or_path).suffix:
        choices = {key: atlas.title for key, atlas in ATLASES.items()}
        raise Question(f"{name_or_path!r} is neither a bundled atlas nor a file.", "atlas", choices)
    file = one_file(name_or_path)
    is_image = file.name.lower().endswith(IMAGE_SUFFIXES)
    twin = None
    if isinstance(name_or_path, str | Path) and (is_image or file.name.endswith("dseg.tsv")):
        # BIDS keeps the names in a table and the places in an image, side by side.
        stem = re.sub(r"\.(tsv|nii|nii\.gz)$", "", str(name_or_path))
        twins = [stem + end for end in ((".tsv",) if is_image else IMAGE_SUFFIXES)]
        twin = next((one_file(path) for path in twins if Path(path).is_file()), None)
    if is_image:
        return read_label_image(file, twin)
    if twin:
        return read_label_image(twin, file)
    return read_node_file(file) if file.suffix == ".node" else read_region_table(file)


def bundled(name: Any) -> str | None:
    """The key of the bundled atlas with this name, however it is spelled."""
    return next((key for key in ATLASES if isinstance(name, str) and squeezed(key) == squeezed(name)), None)


def accepted_sizes(atlas: Regions) -> set[int]:
    return {90, 116} if atlas.atlas == "aal90" else {len(atlas)}


def suggest_atlases(n_regions: int) -> list[str]:
    """Bundled atlases of this length. A matching count says nothing of the order."""
    return [
        key for key, atlas in ATLASES.items() if n_regions == atlas.size or (key, n_regions) == ("aal90", 116)
    ]


def read_label_image(file: File, names: File | None = None) -> Regions:
    """The centre of each label, in increasing order; or of those that a table of `names` lists."""
    with about(file):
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


def order_by_name(names: NDArray[np.str_], atlas: Regions) -> NDArray[np.intp] | None:
    """The column of each atlas region, if the columns carry all the atlas's names or codes."""
    columns = {_comparable(name): column for column, name in enumerate(names)}
    for known in (atlas.names, atlas.codes):
        if known is not None:
            order = [columns.get(_comparable(name), -1) for name in known]
            if min(order) >= 0 and len(set(order)) == len(order):
                return np.array(order)
    return None


def match_atlas(own: Regions, named: bool, atlas: Regions) -> tuple[NDArray[np.intp], str]:
    """The data's column for each region of the atlas, and a note on how they were matched."""
    if len(own) not in accepted_sizes(atlas):
        fitting = (
            f" Bundled atlases of that size: {short_list(keys)}."
            if (keys := suggest_atlases(len(own)))
            else ""
        )
        raise InputError(
            f"The atlas {atlas.atlas} has {len(atlas)} regions, but the data has {len(own)}. "
            f"Choose the atlas that the data was extracted with, or none.{fitting}"
        )
    kept = " The 26 cerebellar regions were dropped." * (len(own) > len(atlas))
    if named and (order := order_by_name(own.names, atlas)) is not None:
        return order, f"The columns were matched to {atlas.atlas} by name.{kept}"
    if not bundled(atlas.atlas) and not np.array_equal(in_code_order(atlas).names, atlas.names):
        raise InputError(
            f"The rows of {atlas.atlas} are not in the order of their codes, and the data's columns could "
            "follow either. Sort the rows by code or, if the columns follow the rows, delete the codes."
        )
    if named and (numbered := _order_by_number(own.names)) is not None:
        note = f"The columns are taken to be numbered in the order of {atlas.atlas}.{kept}"
        return numbered[: len(atlas)], note
    places = {_comparable(name): place for place, name in enumerate(atlas.names)}
    if named and any(places.get(_comparable(name), at) != at for at, name in enumerate(own.names)):
        strangers = [name for name in own.names if _comparable(name) not in places]
        raise InputError(
            f"The columns are not in the order of {atlas.atlas}, and cannot be matched by name, since it has "
            f"no {short_list(strangers)}. Choose another atlas, or give a region table of your own."
        )
    differ = f" Check this: the files call the first {own.names[0]}, and the atlas {atlas.names[0]}." * named
    return np.arange(len(atlas)), f"The regions are taken to be in the order of {atlas.atlas}.{kept}{differ}"


def _order_by_number(names: NDArray[np.str_]) -> NDArray[np.intp] | None:
    """Undo an alphabetical order, such as ROI_1, ROI_10, ROI_2."""
    stem = names[0].rstrip("0123456789")
    numbers = [int(end) if (end := name.removeprefix(stem)).isdecimal() else -1 for name in names]
    counts = sorted(numbers) in (list(range(len(names))), list(range(1, len(names) + 1)))
    return np.argsort(numbers) if counts else None


def _comparable(name: str) -> str:
    """Tools differ on Schaefer's prefix, AAL's spelling and how a code is written."""
    name = re.sub(r"^(\d+networks|(nz)?mean(?=\d)|region(?=\d))", "", squeezed(name))
    return name.replace("cerebellum", "cerebelum").lstrip("0")


@lru_cache(maxsize=2)
def _centres(content: bytes) -> tuple[NDArray[np.str_], NDArray[np.float64]]:
    import nibabel
    from nilearn.plotting import find_parcellation_cut_coords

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
    image = nibabel.Nifti1Image(labels.round().astype(np.int32), image.affine)
    centres, codes = find_parcellation_cut_coords(image, return_label_names=True)
    order = np.argsort(codes)
    return np.array(codes, int)[order].astype(str), centres[order]
