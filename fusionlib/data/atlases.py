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
import pandas as pd
from numpy.typing import NDArray

from fusionlib.data.cells import is_text, read_rows, to_numbers
from fusionlib.data.files import File, about, one_file
from fusionlib.data.limits import check_bytes
from fusionlib.data.options import Question, some
from fusionlib.data.regions import Regions
from fusionlib.data.tables import distinct, find_column, read_table, squeezed
from fusionlib.errors import InputError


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
        table = Path(__file__).with_name("atlas_tables") / f"{key.replace('aal90', 'aal116')}.csv"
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
    return _read_node_file(file) if file.suffix == ".node" else read_region_table(file)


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


def read_region_table(file: File) -> Regions:
    table = read_table(file)
    with about(file):
        if table.attrs["headed"]:
            name = find_column(
                table, "(region|roi|node|parcel)?names?", "(region|roi|node|parcel|area)?(label)?s?"
            )
            axes = [
                find_column(table, f"(mni|centroid|coord|center|centre)?{a}(mni|mm|coord)?", r)
                for a, r in zip("xyz", "ras", strict=True)
            ]
            code = find_column(table, "code|index|id|value|(roi|region)(label|id|number|index)|label|roi")
            lobe = find_column(table, "lobes?|networks?", "network(label|name)?|system|module|community")
        else:
            numeric = [column for column in table if not table[column].map(is_text).any()]
            name = next((column for column in table if column not in numeric), None)
            axes, code, lobe = numeric[-3:] if len(numeric) in (3, 4) else [None], None, None
        if code and name != code and table[code].isin(["0"]).any() and name:
            table = table[~table[name].str.fullmatch("(?i)background|unknown|\\?+")]
        if any(axes) and not all(axes):
            raise InputError("Coordinates need three columns, named x, y and z.")
        if name is None and not all(axes):
            raise InputError(
                f"A region table needs a name column, or x, y and z; this has {some(table.columns)}."
            )
        return _regions(
            file,
            table[name].tolist() if name else [""] * len(table),
            _coordinates(table[axes]) if all(axes) else None,
            table[lobe].replace("", "Other").to_numpy(str) if lobe else None,
            table[code].to_numpy(str) if code else None,
        )


def read_label_image(file: File, names: File | None = None) -> Regions:
    """The centre of each label, in increasing order, or in the order of a table of `names`."""
    with about(file):
        codes, centres = _centres(file.read())
    if names is None:
        return _regions(file, [f"Region {code}" for code in codes], centres, None, codes)
    regions = read_region_table(names)
    rows = {code: row for row, code in enumerate(codes)}
    if regions.codes is None or (absent := [code for code in regions.codes if code not in rows]):
        cause = (
            "has no index column" if regions.codes is None else f"lists {some(absent)}, which the image lacks"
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
            f" Bundled atlases of that size: {some(keys)}." if (keys := suggest_atlases(len(own))) else ""
        )
        raise InputError(
            f"The atlas {atlas.atlas} has {len(atlas)} regions, but the data has {len(own)}. "
            f"Choose the atlas that the data was extracted with, or none.{fitting}"
        )
    kept = " The 26 cerebellar regions were dropped." * (len(own) > len(atlas))
    if named and (order := order_by_name(own.names, atlas)) is not None:
        return order, f"The columns were matched to {atlas.atlas} by name.{kept}"
    places = {_comparable(name): place for place, name in enumerate(atlas.names)}
    if named and any(places.get(_comparable(name), at) != at for at, name in enumerate(own.names)):
        strangers = [name for name in own.names if _comparable(name) not in places]
        raise InputError(
            f"The columns are not in the order of {atlas.atlas}, and cannot be matched by name, since it has "
            f"no {some(strangers)}. Choose another atlas, or give a region table of your own."
        )
    differ = f" Check this: the files call the first {own.names[0]}, and the atlas {atlas.names[0]}." * named
    return np.arange(len(atlas)), f"The regions are taken to be in the order of {atlas.atlas}.{kept}{differ}"


def _comparable(name: str) -> str:
    """Tools differ on Schaefer's prefix, AAL's spelling and how a code is written."""
    name = re.sub(r"^(\d+networks|(nz)?mean(?=\d)|region(?=\d))", "", squeezed(name))
    return name.replace("cerebellum", "cerebelum").lstrip("0")


def _read_node_file(file: File) -> Regions:
    """BrainNet Viewer's rows of x, y, z, colour, size and label."""
    with about(file):
        rows = [(n, " ".join(cells).split()) for n, cells in read_rows(file) if not cells[0].startswith("#")]
        rows = [(number, cells) for number, cells in rows if len(cells) > 1]
        if not rows or (short := next((number for number, cells in rows if len(cells) < 5), None)):
            raise InputError(f"Line {short if rows else 1} should hold x, y, z, colour, size and a label.")
        table = pd.DataFrame([cells[:3] for _, cells in rows], [number for number, _ in rows])
        colours = np.array([f"Module {cells[3]}" for _, cells in rows])
        names = [" ".join(cells[5:]).strip("-") for _, cells in rows]
        return _regions(
            file, names, _coordinates(table), colours if 1 < len(set(colours)) <= 20 else None, None
        )


def _coordinates(table: pd.DataFrame) -> NDArray[np.float64]:
    values = to_numbers(table.to_numpy().ravel().tolist())[0].reshape(-1, 3)
    if (bad := ~(np.abs(values) <= 150).all(axis=1)).any():
        line, cells = table.index[bad][0], table[bad].iloc[0].tolist()
        raise InputError(f"Line {line} has the coordinates {cells}. Give three numbers, in MNI millimetres.")
    return values


def _regions(file: File, names: list[str], coordinates: Any, lobes: Any, codes: Any) -> Regions:
    unique = distinct(name or f"Region {number}" for number, name in enumerate(names, 1))
    return Regions(np.array(unique), coordinates, lobes, file.base, codes)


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
