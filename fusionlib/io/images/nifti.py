"""A NIfTI image, read a few volumes at a time from wherever it lies."""

import gzip
import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fusionlib.array_types import FloatArray
from fusionlib.cohort.limits import check_bytes
from fusionlib.errors import InputError
from fusionlib.io.files import SourceFile

VOXELS_AT_ONCE = 4_000_000
_NIFTI2_HEADER = (540).to_bytes(4, "little"), (540).to_bytes(4, "big")


class Grid(NamedTuple):
    """Where an image's voxels are. The affine is flat, so that grids can be compared and hashed."""

    shape: tuple[int, ...]
    flat_affine: tuple[float, ...]

    @property
    def affine(self) -> FloatArray:
        return np.reshape(self.flat_affine, (4, 4))

    def matches(self, shape: tuple[int, ...], affine: FloatArray) -> bool:
        return self.shape == shape and np.allclose(self.affine, affine, atol=0.01)


class Header(NamedTuple):
    """`is_placed` says whether the file states its orientation. `tr` is None unless it plainly states that."""

    grid: Grid
    n_volumes: int
    is_placed: bool
    tr: float | None


@contextmanager
def open_image(file: SourceFile) -> Iterator[Any]:
    """A nibabel image whose voxels are not yet read."""
    import nibabel

    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(file.open())
            if file.read(2) == b"\x1f\x8b":
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            image_type = nibabel.Nifti2Image if stream.read(4) in _NIFTI2_HEADER else nibabel.Nifti1Image
            stream.seek(0)
            image = image_type.from_stream(stream)
            check_bytes(8 * math.prod(image.shape[:3]))
            yield image
    except (InputError, MemoryError):
        raise
    except Exception as error:  # nibabel has no one error for a damaged image
        raise InputError(f"It is not a whole NIfTI image ({error}). Copy it again.") from None


def read_header(file: SourceFile) -> Header:
    with open_image(file) as image:
        header, is_series = image.header, len(image.shape) == 4
        seconds = {"sec": 1, "msec": 0.001}.get(header.get_xyzt_units()[1], 0)
        tr = round(float(header["pixdim"][4]) * seconds, 6)
        return Header(
            Grid(image.shape[:3], tuple(image.affine.ravel().tolist())),
            image.shape[3] if is_series else 1,
            bool(header["sform_code"] or header["qform_code"]),
            # Many programs write 1 when they do not know.
            tr if 0.05 < tr < 20 and tr != 1 else None,
        )


def read_volumes(file: SourceFile) -> Iterator[NDArray[Any]]:
    """Blocks of volumes, each of shape (n_volumes, n_voxels), with the voxels in the file's order."""
    with open_image(file) as image:
        n_voxels = math.prod(image.shape[:3])
        step = max(VOXELS_AT_ONCE // n_voxels, 8)
        for start in range(0, image.shape[3], step):
            yield image.dataobj[..., start : start + step].T.reshape(-1, n_voxels)
        image.dataobj.file_like.read(1)  # gzip checks its checksum on reaching the end


def read_mask(file: SourceFile, grid: Grid) -> NDArray[np.bool_]:
    """Whether each voxel of a scan on this grid is in the mask, in the file's order."""
    with open_image(file) as image:
        if not grid.matches(image.shape[:3], image.affine):
            raise InputError(
                "It is not on the grid of its scan. Give the mask that was written with the scan."
            )
        return np.asarray(image.dataobj).reshape(math.prod(grid.shape), order="F") > 0
