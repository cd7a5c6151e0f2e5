"""MATLAB's .mat files, up to v7.3."""

import io
import re
from collections.abc import Callable
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from fusionlib.errors import InputError
from fusionlib.io.files import SourceFile
from fusionlib.io.formats.record import Format, Variables
from fusionlib.io.formats.variables import check_shape, describe, refusing_damage

# Stands for a table, a string array or another object, whose layout MathWorks does not publish.
OPAQUE = np.empty(0)
# Listing the variables of so small a file takes as long as reading them.
SMALL_FILE_BYTES = 2**18
GROUP_FIELD = re.compile(r"name|group_?(name)?|label|dx|diagnosis", re.I)
MOST_GROUPS = 4


def read_variables(file: SourceFile) -> Variables:
    """Arrays, text, and lists for cells. A struct's fields are named "struct.field"."""
    with refusing_damage(file):
        content = file.read()
        read = _read_hdf5 if content.startswith((b"MATLAB 7.3", b"\x89HDF")) else _read_mat
        variables = _flatten(read(io.BytesIO(content)))
    if variables and all(value is OPAQUE for value in variables.values()):
        raise InputError(
            "It holds a MATLAB table or another object, which only MATLAB can open. "
            "Save a table with writetable, or its columns as plain variables."
        )
    return {name: value for name, value in variables.items() if value is not OPAQUE}


def _read_mat(content: IO[bytes]) -> dict[str, Any]:
    from scipy import io as matlab
    from scipy import sparse

    def tidy(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: tidy(item) for key, item in value.items() if not key.startswith("__")}
        if isinstance(value, matlab.matlab.mat_struct):  # in a 2-D struct array, or a cell
            return tidy({key: item for key, item in vars(value).items() if key != "_fieldnames"})
        if isinstance(value, matlab.matlab.MatlabOpaque):
            return OPAQUE
        if isinstance(value, list):
            return [tidy(item) for item in value]
        if isinstance(value, np.ndarray) and value.dtype == object:
            return _as_lists(value, tidy)
        if sparse.issparse(value):
            check_shape(value.shape)
            return value.toarray()
        return value

    if content.seek(0, io.SEEK_END) > SMALL_FILE_BYTES:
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
        if "MATLAB_object_decode" in node.attrs:
            return OPAQUE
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


def _fields_as_lists(value: Any) -> Any:
    """A struct array, or a cell array of structs, as one struct with a list in each field."""
    if not isinstance(value, list) or not value:
        return value
    structs = [_fields_as_lists(item) for item in value]
    if not all(isinstance(struct, dict) for struct in structs):
        return value
    if groups := _by_group_name(structs):
        return groups
    fields = dict.fromkeys(field for struct in structs for field in struct)
    return {field: [struct.get(field, np.empty(0)) for struct in structs] for field in fields}


def _by_group_name(structs: list[Variables]) -> Variables:
    """A few structs that each have a name and a stack of scans are groups, and not subjects."""
    groups = {}
    for struct in structs:
        name = next((value for field, value in struct.items() if GROUP_FIELD.fullmatch(field)), None)
        has_stack = any(
            describe(value) and (isinstance(value, list) or value.ndim == 3) for value in struct.values()
        )
        if isinstance(name, str) and has_stack:
            groups[name] = struct
    return groups if 1 < len(groups) == len(structs) <= MOST_GROUPS else {}


def _flatten(variables: Variables, prefix: str = "") -> Variables:
    flat: Variables = {}
    for name, value in variables.items():
        value = _fields_as_lists(value)
        flat |= _flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


FORMAT = Format(
    title="MATLAB",
    description="An array for each subject, or a 3-D array, cell array or struct array of everyone or of each group.",
    suffixes=(".mat",),
    read_variables=read_variables,
)
