"""Files to a Cohort."""

import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

from fusionlib.data.atlases import load_atlas
from fusionlib.data.cohort import Cohort


def load_cohort(
    data, participants=None, label=None, positive=None, negative=None, atlas=None, tr=None, pattern=None
):
    """Read a zip or folder of region series."""
    root = zipfile.Path(data) if Path(data).is_file() else Path(data)

    def walk(folder):
        return [f for child in folder.iterdir() for f in (walk(child) if child.is_dir() else [child])]

    files = sorted(walk(root), key=str)
    tables = [file for file in files if "pheno" in file.name.lower()]
    files = [file for file in files if file not in tables]
    series = []
    for file in files:
        stream = io.BytesIO(file.read_bytes())
        if file.suffix == ".mat":
            series.append(loadmat(stream)["ROISignals"])
        else:
            series.append(np.loadtxt(stream, delimiter="," if file.suffix == ".csv" else None))
    if len({scan.shape[1] for scan in series}) > 1:
        series = [scan.T for scan in series]
    covariates = {}
    if tables:
        table = pd.read_csv(io.BytesIO(tables[0].read_bytes()))
        by_file = "FILE_ID" in table
        subjects = [file.stem.removesuffix("_rois_ho") if by_file else file.parent.name for file in files]
        table = table.set_index("FILE_ID" if by_file else "Subj").loc[subjects]
        groups = table[label or ("DX_GROUP" if by_file else "DX")].to_numpy(str)
        for key, columns in {
            "site": ["SITE_ID"],
            "sex": ["SEX", "Sex"],
            "age": ["AGE_AT_SCAN", "Age"],
            "motion": ["func_mean_fd"],
        }.items():
            for column in table.columns.intersection(columns):
                covariates[key] = table[column].to_numpy(str if key in ("site", "sex") else float)
    else:
        groups = np.array([file.parent.name for file in files])
        subjects = [f"{file.parent.name}/{file.stem.removeprefix('ROISignals_')}" for file in files]
    negative = negative or next(str(group) for group in groups if group != str(positive))
    details = {} if atlas is None else {"regions": load_atlas(atlas)}
    if atlas == "aal90":
        series = [scan[:, :90] for scan in series]
    source = {
        "data": str(data),
        "label": label,
        "positive": positive,
        "atlas": atlas and str(atlas),
        "tr": tr,
    }
    return Cohort.from_series(
        series,
        np.where(groups == str(positive), 1, -1),
        subjects=subjects,
        positive=str(positive),
        negative=negative,
        tr=tr,
        name=Path(data).stem,
        covariates=covariates,
        source={k: v for k, v in source.items() if v is not None},
        **details,
    )
