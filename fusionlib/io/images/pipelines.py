"""The tools that write preprocessed images: how to know their files, and what lies beside them."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fusionlib.io.cells import to_numbers
from fusionlib.io.files import SourceFile
from fusionlib.io.formats.bids import SidecarIndex
from fusionlib.io.formats.dpabi import DpabiSidecars
from fusionlib.io.formats.record import Sidecars
from fusionlib.io.formats.xcpd import XcpdSidecars
from fusionlib.io.records import ScanName

# DPABI adds a letter to the folder's name at each step: W normalised, C covariates removed, F filtered,
# S smoothed, B scrubbed. The subject is the folder within.
DPABI_PATH = re.compile(
    r"(?P<above>(?:.*/)?)(?P<folder>(?:S\d+_)?Fun(?:Raw|Img|Volu)(?P<steps>[A-Za-z]*))/(?P<subject>[^/]+)/[^/]+"
)
# Up to version 1.7, C-PAC wrote a folder for each output, and within it one for each scan and each denoising.
CPAC_PATH = re.compile(r"(?P<session>.*)/functional_to_standard(?P<smooth>_smooth)?/(?P<scan>_scan_[^/]+)/.+")
MNI_SPACE = re.compile(r"MNI(152.*|305|Colin27)?|ICBM.*|IXI549Space|template", re.I)
# Tables and matrices that these tools and SPM write beside their images, and that hold no region series.
BYPRODUCTS = re.compile(
    r"(_xfm|_motion|_regressors|_mixing|_AROMAnoiseICs|_quality|_metrics|_components|_aslcontext|_physio"
    r"|_sn|_seg8|_morph|_dvars|-params|-parameters|-displacement[\w-]*|[-_]indices)\.\w+$"
    r"|(^|/)(sourcedata|freesurfer|figures|Masks|QC|ReorientMats|PicturesForChkNormalization)/"
    r"|(^|/)(?!roi_timeseries)[^/]+/_scan_[^/]+/|/(path_files_here|qc_files_here|output_means)/"
    r"|(^|/)(S\d+_)?(Fun(Raw|Img|Volu)|T1(Raw|Img))[A-Za-z]*/|(^|/)DPA(RSF|BI)[^/]*\.mat$",
    re.I,
)


def confounds_table(scan: ScanName, files: dict[str, SourceFile]) -> SourceFile | None:
    """The table that fMRIPrep wrote for this run. Before version 20.2 its name ended in "regressors"."""
    run = re.sub(r"_(space|res|desc)-[^/]*$", "", scan.file.name)
    names = (f"{run}_desc-confounds_{ending}.tsv" for ending in ("timeseries", "regressors"))
    return next((files[name] for name in names if name in files), None)


def brain_mask(scan: ScanName, files: dict[str, SourceFile]) -> SourceFile | None:
    """The run's mask in the same space, as fMRIPrep or C-PAC names it."""
    run = re.sub(r"_(reg|desc)-[^/]*$", "", scan.file.name)
    names = (f"{run}_desc-{kind}_mask{end}" for kind in ("brain", "bold") for end in (".nii.gz", ".nii"))
    return next((files[name] for name in names if name in files), None)


def _mean(cells: Sequence[str]) -> float | None:
    values = to_numbers(cells)[0]
    return float(np.nanmean(values)) if np.isfinite(values).any() else None


class FmriprepSidecars(Sidecars):
    def __init__(self, files: Sequence[SourceFile], unreadable: dict[str, str]) -> None:
        super().__init__(files, unreadable)
        self._by_name = {file.name: file for file in files}

    def motion(self, scan: ScanName) -> float | None:
        if (table := confounds_table(scan, self._by_name)) is None:
            return None
        # The table has hundreds of columns, of which the general reader would parse every cell.
        try:
            column = pd.read_csv(
                io.BytesIO(table.read()), sep="\t", usecols=["framewise_displacement"], dtype=str
            )
        except ValueError as error:
            self.unreadable[table.name] = str(error)
            return None
        return _mean(column.iloc[:, 0].dropna().tolist())


class CpacSidecars(Sidecars):
    def __init__(self, files: Sequence[SourceFile], unreadable: dict[str, str]) -> None:
        super().__init__(files, unreadable)
        self._displacement = SidecarIndex(files, ("FDPower_motion.1D", "framewise-displacement-power.1D"))

    def motion(self, scan: ScanName) -> float | None:
        files = [file for file in self._displacement.nearest(scan) if scan.subject in file.base]
        if match := CPAC_PATH.fullmatch(scan.file.name):
            folder = f"{match['session']}/frame_wise_displacement_power/{match['scan']}/"
            files = [file for file in self.files if file.name.startswith(folder) and file.suffix == ".1d"]
        return _mean(files[0].read().decode("latin-1").split()) if files else None


@dataclass(frozen=True)
class Pipeline:
    """What wrote some images.

    Attributes
    ----------
    title : the tool's name, or "" if it is not known.
    denoised : whether it removed the confounds, or None if the files do not say.
    """

    title: str
    denoised: bool | None
    sidecars: type[Sidecars] = Sidecars


FMRIPREP = Pipeline("fMRIPrep", False, FmriprepSidecars)
UNKNOWN = Pipeline("", None)


@dataclass(frozen=True)
class Recognition:
    """What an image's path says of it.

    Attributes
    ----------
    rank : of one tool's versions of a scan, the lowest is read.
    refusal : why no such image can be used, if that is so.
    """

    pipeline: Pipeline
    rank: tuple[bool, ...] = ()
    refusal: str = ""


def recognise(file: SourceFile, in_derivatives: bool) -> Recognition:
    """`in_derivatives` says whether a dataset_description.json calls the data processed."""
    if match := DPABI_PATH.fullmatch(file.name):
        steps = match["steps"]
        refusal = (
            f"The images in {match['folder']} are not normalised to MNI space. "
            "Run DPABI's Normalize step, which adds a W to the folder's name."
        )
        pipeline = Pipeline("DPABI", "C" in steps, DpabiSidecars)
        rank: tuple[bool, ...] = (
            "C" not in steps,
            "F" not in steps,
            "sym" in steps,
            "S" in steps,
            "B" not in steps,
        )
        return Recognition(pipeline, rank, "" if "W" in steps else refusal)
    if match := CPAC_PATH.fullmatch(file.name):
        pipeline = Pipeline("C-PAC", "_selector_" in file.name or None, CpacSidecars)
        return Recognition(pipeline, (bool(match["smooth"]), not pipeline.denoised))
    if not re.fullmatch(r"(sub-|.*_space-template(?=_)).*_bold\.nii(\.gz)?", file.base):
        return Recognition(UNKNOWN)

    entities = dict(re.findall(r"_(space|desc|reg)-([^_]+)", file.base))
    space, description = entities.get("space"), entities.get("desc", "")
    if not entities and "/func/" in file.name and not (in_derivatives or "derivatives/" in file.name):
        return Recognition(
            UNKNOWN,
            refusal="This is a raw BIDS folder: its images are not yet corrected for motion or normalised to "
            "MNI space. Preprocess them, as with fMRIPrep, and give the folder of its output.",
        )
    if (space and not MNI_SPACE.fullmatch(space)) or (not space and description == "preproc"):
        return Recognition(
            UNKNOWN,
            refusal=f"The images, such as {file.base}, are in {space or 'the scanner’s'} space and not in adult "
            "MNI space. Write them in that space, as with fMRIPrep's --output-spaces MNI152NLin6Asym.",
        )
    # C-PAC names its denoising in reg-, and spells its template with a capital S.
    in_cpac = space in ("template", "MNI152NLin6ASym") or description.startswith("cleaned")
    if "reg" in entities or (in_cpac and description != "denoised"):
        denoised = "reg" in entities or description.startswith("cleaned")
        is_final = description.startswith(("preproc", "cleaned"))
        rank = (not space, not is_final, not denoised)  # without a space, it is the scanner's
        return Recognition(Pipeline("C-PAC", denoised or None, CpacSidecars), rank)
    if description in ("denoised", "denoisedSmoothed", "interpolated", "residual"):
        return Recognition(
            Pipeline("XCP-D", True, XcpdSidecars),
            (description == "denoisedSmoothed", description == "interpolated"),
        )
    if description in ("preproc", "smoothAROMAnonaggr"):
        return Recognition(FMRIPREP)
    return Recognition(UNKNOWN)
