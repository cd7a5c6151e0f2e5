"""Download the public ABIDE I cohort. This is the only part of fusionlib that uses the network."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fusionlib.errors import InputError
from fusionlib.wording import short_list

SITES = (
    "NYU", "UM_1", "USM", "UCLA_1", "CALTECH", "CMU", "KKI", "LEUVEN_1", "LEUVEN_2", "MAX_MUN",
    "OHSU", "OLIN", "PITT", "SBL", "SDSU", "STANFORD", "TRINITY", "UCLA_2", "UM_2", "YALE",
)  # fmt: skip
# In seconds, from scan_parameters_abide.csv in the documentation of C-PAC, the pipeline that made these series
# (github.com/FCP-INDI/C-PAC, commit a1ea735). That table does not name CMU.
TRS = {
    "CALTECH": 2.0, "KKI": 2.5, "LEUVEN_1": 1.67872, "LEUVEN_2": 1.67872, "MAX_MUN": 3.0, "NYU": 2.0, "OHSU": 2.5,
    "OLIN": 1.5, "PITT": 1.5, "SBL": 2.21172, "SDSU": 2.0, "STANFORD": 2.0, "TRINITY": 2.01172, "UCLA_1": 3.0,
    "UCLA_2": 3.0, "UM_1": 2.0, "UM_2": 2.0, "USM": 2.0, "YALE": 2.0,
}  # fmt: skip
SELECTION = (
    "Only the subjects who passed the project's visual quality checks are kept: 871 of 1,035 in all. "
    "Each site has its TR from C-PAC's table, which lacks CMU; with CMU, the frequency bands are left out."
)
TERMS = (
    "ABIDE I (autism and controls), from the Preprocessed Connectomes Project: C-PAC, AAL regions. "
    "For non-commercial research only (CC BY-NC-SA 3.0). Cite Di Martino et al. 2014, Mol Psychiatry 19:659."
)


def nilearn_folder() -> Path:
    return Path(os.environ.get("NILEARN_DATA", "~/nilearn_data").split(os.pathsep)[0]).expanduser()


def download_abide(
    sites: Sequence[str], progress: Callable[[int, int], None] | None = None
) -> dict[str, Any]:
    """Fetch these sites, unless they are already on disk, and return the arguments for `load_cohort`."""
    from nilearn.datasets import fetch_abide_pcp

    if not sites or set(sites) - set(SITES):
        raise InputError(f"Choose one or more of the sites {short_list(SITES, len(SITES))}.")
    for done, site in enumerate(sites, 1):
        try:
            fetch_abide_pcp(
                nilearn_folder(),
                band_pass_filtering=True,
                derivatives=["rois_aal"],
                quality_checked=True,
                verbose=0,
                SITE_ID=[site],
            )
        except (OSError, ValueError) as error:  # the errors of requests are OSErrors
            raise InputError(
                f"ABIDE could not be downloaded ({type(error).__name__}). Check the internet connection and "
                f"try again. What has arrived is kept in {nilearn_folder()}."
            ) from None
        if progress:
            progress(done, len(sites))
    return {
        "data": str(nilearn_folder() / "ABIDE_pcp"),
        "participants": str(_write_participants()),
        "pattern": "cpac/filt_noglobal/*_rois_aal.1D",
        "keep": [f"SITE_ID={','.join(sites)}"],
        "label": "DX_GROUP",
        "positive": "1",
        "positive_name": "Autism",
        "negative_name": "Control",
        "atlas": "aal116",
    }


def _write_participants() -> Path:
    """The project's table, with a TR column. It is kept outside nilearn's own folder, which holds the original."""
    original = nilearn_folder() / "ABIDE_pcp" / "Phenotypic_V1_0b_preprocessed1.csv"
    table = pd.read_csv(original, dtype=str, keep_default_na=False, encoding="utf-8")
    path = nilearn_folder() / "ABIDE_pcp_participants.csv"
    table.assign(TR=table["SITE_ID"].map(TRS)).to_csv(path, index=False, encoding="utf-8")
    return path
