"""Arrays as a .mat file that MATLAB and Octave read alike."""

import io
import struct
from collections.abc import Iterable, Mapping

import numpy as np

# The data types and array classes of the level 5 MAT-file format.
_INT8, _INT32, _UINT32, _MATRIX, _UTF16, _UTF32 = 1, 5, 6, 14, 17, 18
_CELL_CLASS, _CHAR_CLASS = 1, 4


def mat_bytes(arrays: Mapping[str, np.ndarray]) -> bytes:
    """As MATLAB's toolboxes expect: names in cell arrays, and a stack as regions x regions x subjects."""
    from scipy.io import savemat

    texts = {name: array for name, array in arrays.items() if array.dtype.kind == "U"}
    numbers = {
        name: np.moveaxis(array, 0, -1) if array.ndim == 3 else array
        for name, array in arrays.items()
        if name not in texts
    }
    stream = io.BytesIO()
    savemat(stream, numbers, oned_as="column")
    for name, array in texts.items():
        stream.write(_cell_array(name, array))
    return stream.getvalue()


def _cell_array(name: str, texts: Iterable[str]) -> bytes:
    cells = [_matrix("", _CHAR_CLASS, (1, len(text)), _characters(text)) for text in texts]
    return _matrix(name, _CELL_CLASS, (len(cells), 1), b"".join(cells))


def _characters(text: str) -> bytes:
    """One code unit for each character. SciPy writes UTF-8, in which Octave cuts "Müller" to "Mülle"."""
    if max(text, default="") > "\uffff":
        return _element(_UTF32, text.encode("utf-32-le"))
    return _element(_UTF16, text.encode("utf-16-le"))


def _matrix(name: str, array_class: int, shape: tuple[int, int], content: bytes) -> bytes:
    flags = _element(_UINT32, struct.pack("<II", array_class, 0))
    dimensions = _element(_INT32, struct.pack("<ii", *shape))
    return _element(_MATRIX, flags + dimensions + _element(_INT8, name.encode()) + content)


def _element(data_type: int, content: bytes) -> bytes:
    padding = bytes(-len(content) % 8)
    return struct.pack("<II", data_type, len(content)) + content + padding
