"""The variables of .mat, .npy and .npz files. Nothing is unpickled."""

import io
import math
import zipfile
from typing import IO, Any

import numpy as np

from fusionlib.cohort.limits import check_bytes, check_size
from fusionlib.errors import InputError, Question
from fusionlib.io.files import File
from fusionlib.wording import short_list

ARRAY_SUFFIXES = (".mat", ".npy", ".npz")


def read_variables(file: File) -> dict[str, Any]:
    """Arrays, text, and lists for MATLAB's cells. A struct's fields are named "struct.field"."""
    if not (head := file.read(128)):
        raise InputError("The file is empty. Export it again.")
    try:
        if file.suffix == ".npy":
            with file.open() as stream:
                return {"array": _read_npy(stream)}
        if file.suffix == ".npz":
            with zipfile.ZipFile(io.BytesIO(file.read())) as archive:
                return _read_npz(archive)
        content = io.BytesIO(file.read())
        return _flatten(
            _read_hdf5(content) if head.startswith((b"MATLAB 7.3", b"\x89HDF")) else _read_mat(content)
        )
    except InputError:
        raise
    except Exception as error:  # the readers raise a dozen types for a damaged file
        raise InputError(f"It is damaged, or not a {file.suffix} file ({error}). Save it again.") from None


def choose_variable(variables: dict[str, Any], name: str | None) -> Any:
    """A 2-D or 3-D array, or a list of 2-D arrays."""
    usable = {key: value for key, value in variables.items() if _describe(value)}
    if not usable:
        raise InputError(
            f"It holds no 2-D or 3-D array of real numbers, only: {short_list(variables) or 'nothing'}."
        )
    if name in usable:
        return usable[name]
    if name is None and len(usable) == 1:
        return next(iter(usable.values()))
    prompt = "Which variable holds the data?" if name is None else f"There is no array named {name!r}."
    raise Question(prompt, "variable", {key: _describe(value) for key, value in usable.items()})


def vectors(variables: dict[str, Any], length: int) -> dict[str, list[str]]:
    """The variables that list this many numbers or words, as text."""
    return {
        name: [
            str(item).strip().removesuffix(".0") if np.size(item) and item == item else "" for item in value
        ]
        for name, value in variables.items()
        if (isinstance(value, list) or np.ndim(value) == 1)
        and len(value) == length
        and all(np.size(item) <= 1 for item in value)
    }


def _describe(value: Any) -> str:
    if isinstance(value, list):
        return f"{len(value)} cells" if value and all(_describe(v) and np.ndim(v) == 2 for v in value) else ""
    numeric = isinstance(value, np.ndarray) and value.dtype.kind in "fiub"
    return (
        " x ".join(map(str, value.shape)) if numeric and value.ndim in (2, 3) and min(value.shape) > 1 else ""
    )


def _check_shape(shape: tuple[int, ...]) -> None:
    check_bytes(8 * math.prod(shape))
    if len(shape) == 3:
        # Two equal sides are a matrix's, which leaves the subjects.
        check_size(
            shape[0] if shape[1] == shape[2] else shape[2] if shape[0] == shape[1] else min(shape[::2])
        )


def _read_npy(stream: IO[bytes]) -> Any:
    version = np.lib.format.read_magic(stream)
    header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, _, dtype = header(stream)
    if dtype.hasobject:
        raise InputError("It holds pickled Python objects, which are unsafe to open. Save plain arrays.")
    _check_shape(shape)
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False).squeeze()


def _read_npz(archive: zipfile.ZipFile) -> dict[str, Any]:
    check_bytes(sum(member.file_size for member in archive.infolist()))
    return {name.removesuffix(".npy"): _read_npy(archive.open(name)) for name in archive.namelist()}


def _read_mat(content: IO[bytes]) -> dict[str, Any]:
    from scipy import io as matlab
    from scipy import sparse

    def tidy(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: tidy(item) for key, item in value.items() if not key.startswith("__")}
        if isinstance(value, np.ndarray) and value.dtype == object:
            return [tidy(item) for item in value.ravel(order="F")]
        return value.toarray() if sparse.issparse(value) else value

    for _, shape, _ in matlab.whosmat(content):
        _check_shape(shape)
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
        _check_shape(node.shape)
        value = np.asarray(node[()]).T  # MATLAB stores its axes in reverse
        if h5py.check_ref_dtype(node.dtype):
            return [convert(node.file[reference]) for reference in value.ravel(order="F")]
        if node.attrs.get("MATLAB_class") in (b"char", "char"):
            return "".join(map(chr, value.ravel()))
        return value.squeeze()

    with h5py.File(content) as root:
        return convert(root)


def _flatten(variables: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in variables.items():
        flat |= _flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat
