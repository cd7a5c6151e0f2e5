"""Small cohorts, written as other tools write them."""

import h5py
import numpy as np
import pandas as pd

GROUPS = ["SCZ"] * 3 + ["NC"] * 3
SEX = "Sex (1=M, 2=F)"
TABLE = "id,group\n" + "".join(f"{number},{group}\n" for number, group in enumerate(GROUPS, 1))


def scans(n_regions=7, lengths=(20, 22, 24, 26, 28, 30), seed=0):
    rng = np.random.default_rng(seed)
    return [(rng.normal(size=(n, n_regions)) + 0.6 * rng.normal(size=(n, 1))).round(5) for n in lengths]


def pearsons(series):
    return np.array([np.corrcoef(scan.T) for scan in series])


def fisher(matrix, diagonal):
    z = np.arctanh(matrix - np.eye(len(matrix)))
    np.fill_diagonal(z, diagonal)
    return z


def text(values, separator=",", header=None):
    rows = [header] * (header is not None) + np.asarray(values).tolist()
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def put(path, content=""):
    """Write text or bytes, making the folders on the way."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_cohort(folder, arrays, suffix=".csv", write=lambda path, values: put(path, text(values))):
    """sub-01 to sub-06, with a participants table."""
    for number, values in enumerate(arrays, 1):
        write(put(folder / f"sub-{number:02}{suffix}"), values)
    put(folder / "participants.csv", TABLE)
    return folder


def three_groups(folder):
    for number, scan in enumerate(scans(116, range(30, 54, 2))):
        put(folder / f"s{number:02}.csv", text(scan))
    ids, groups = [f"s{n:02}" for n in range(12)], ["AD", "MCI", "CN"] * 4
    table = pd.DataFrame({"id": ids, "dx": groups, SEX: [2] * 3 + [1] * 9})
    table.to_csv(folder / "participants.csv", index=False)
    return folder


def cell(items):
    cells = np.empty(len(items), object)
    for index, item in enumerate(items):
        cells[index] = item
    return cells


def save_v73(path, variables):
    """MATLAB's HDF5 form: reversed axes, text as 16-bit codes, and cells as references."""

    def add(group, name, value):
        if isinstance(value, str):
            node = group.create_dataset(name, data=np.array([[ord(c)] for c in value], np.uint16))
            node.attrs["MATLAB_class"] = np.bytes_("char")
        elif value.dtype == object:
            store = root.require_group("#refs#")
            references = [[add(store, f"{name}{index}", item).ref] for index, item in enumerate(value)]
            node = group.create_dataset(name, data=references, dtype=h5py.ref_dtype)
        else:
            node = group.create_dataset(name, data=np.atleast_2d(value).T)
        return node

    with h5py.File(path, "w", userblock_size=512) as root:
        for name, value in variables.items():
            add(root, name, value)
    with open(path, "r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file")
