"""MATLAB's .mat files, up to v7.3."""

import io
from collections.abc import Callable
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from fusionlib.io.files import SourceFile
from fusionlib.io.formats.record import Format, Variables
from fusionlib.io.formats.variables import check_shape, refusing_damage


def read_variables(file: SourceFile) -> Variables:
    """Arrays, text, and lists for cells. A struct's fields are named "struct.field"."""
    with refusing_damage(file):
        content = file.read()
        read = _read_hdf5 if content.startswith((b"MATLAB 7.3", b"\x89HDF")) else _read_mat
        return _flatten(read(io.BytesIO(content)))


def _read_mat(content: IO[bytes]) -> dict[str, Any]:
    from scipy import io as matlab
    from scipy import sparse

    def tidy(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: tidy(item) for key, item in value.items() if not key.startswith("__")}
        if isinstance(value, np.ndarray) and value.dtype == object:
            return _as_lists(value, tidy)
        return value.toarray() if sparse.issparse(value) else value

    for _, shape, _ in matlab.whosmat(content):
        check_shape(shape)
    return tidy(matlab.loadmat(content, simplify_cells=True))


def _read_hdf5(content: IO[bytes]) -> dict[str, Any]:
    import h5py

    def convert(node: Any) -> Any:
        if isinstance(node, h5py.Group):
            # Links and external storage could reach other files on this computer.
            own = [key for key in node if isinstance(node.get(key, getlink=True), h5py.HardLink)]
            return {key: convert(node[key]) for key in own if not key.startswith("#")}
        if node.external or node.is_virtual or node.attrs.get("MATLAB_empty"):
            return np.empty(0)
        check_shape(node.shape)
        value = np.asarray(node[()]).T  # MATLAB stores its axes in reverse
        if h5py.check_ref_dtype(node.dtype):
            return _as_lists(value.squeeze(), lambda reference: convert(node.file[reference]))
        if node.attrs.get("MATLAB_class") in (b"char", "char"):
            return "".join(map(chr, value.ravel()))
        return value.squeeze()

    with h5py.File(content) as root:
        return convert(root)


def _as_lists(cells: NDArray[Any], convert: Callable[[Any], Any]) -> list[Any]:
    """A cell array as a list, or as a list of its rows."""
    if cells.ndim > 1:
        return [_as_lists(row, convert) for row in cells]
    return [convert(cell) for cell in cells.ravel()]


def _flatten(variables: Variables, prefix: str = "") -> Variables:
    flat: Variables = {}
    for name, value in variables.items():
        flat |= _flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


FORMAT = Format(
    title="MATLAB",
    description="An array for each subject, or one 3-D array or cell array of everyone.",
    suffixes=(".mat",),
    read_variables=read_variables,
)
