"""Download the public ABIDE I cohort. This is the only part of fusionlib that uses the network."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from fusionlib.errors import InputError
from fusionlib.wording import short_list

SITES = (
    "NYU", "UM_1", "USM", "UCLA_1", "CALTECH", "CMU", "KKI", "LEUVEN_1", "LEUVEN_2", "MAX_MUN",
    "OHSU", "OLIN", "PITT", "SBL", "SDSU", "STANFORD", "TRINITY", "UCLA_2", "UM_2", "YALE",
)  # fmt: skip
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
        "pattern": "cpac/filt_noglobal/*_rois_aal.1D",
        "keep": [f"SITE_ID={','.join(sites)}"],
        "label": "DX_GROUP",
        "positive": "1",
        "positive_name": "Autism",
        "negative_name": "Control",
        "atlas": "aal116",
    }
