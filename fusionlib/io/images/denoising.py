"""Removing fMRIPrep's confounds from region series, with nilearn.

Filtering and regression are linear, so doing them to a region's mean equals doing them to its voxels.
"""

import re
import secrets
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fusionlib.array_types import FloatArray, Indices
from fusionlib.cohort.image_options import ImageOptions
from fusionlib.errors import InputError
from fusionlib.io.cells import read_rows
from fusionlib.io.files import SourceFile
from fusionlib.io.images.strategies import DEFAULT_BAND, DEFAULT_STRATEGY, NONE, STRATEGIES, Strategy
from fusionlib.io.options import LoadOptions
from fusionlib.wording import full_list

FEWEST_SPARE_VOLUMES = 10
# SciPy pads a series by this much for nilearn's band-pass filter.
FILTER_PADDING = 33
# nilearn's defaults for scrubbing. They are passed to it, so that the methods paragraph stays true.
SCRUBBING = {"fd_threshold": 0.5, "std_dvars_threshold": 1.5, "scrub": 5}


class Denoised(NamedTuple):
    """`series` has NaN in censored volumes. `freedom` is roughly how many independent values are left."""

    series: FloatArray
    freedom: float


@dataclass(frozen=True)
class Denoising:
    """A strategy, and a band in Hz. Either may be None."""

    strategy: Strategy | None
    band: tuple[float, float] | None

    @classmethod
    def from_options(cls, options: LoadOptions, like: ImageOptions) -> "Denoising":
        denoise, band = denoising_in_force(options, like)
        if denoise not in (*STRATEGIES, NONE):
            raise InputError(f"The training images were denoised with {denoise!r}, which this release lacks.")
        return cls(STRATEGIES.get(denoise), _parse_band(band))

    def as_options(self) -> ImageOptions:
        name = next((name for name, strategy in STRATEGIES.items() if strategy == self.strategy), NONE)
        return ImageOptions(name, "{:g}-{:g}".format(*self.band) if self.band else NONE)

    def sentences(self) -> list[str]:
        """For a methods paragraph."""
        sentences = []
        if self.band:
            sentences.append(
                f"The series {'and the confounds ' if self.strategy else ''}were detrended and filtered to "
                f"{self.band[0]:g}–{self.band[1]:g} Hz (fifth-order Butterworth filter, forwards and backwards)."
            )
        if not self.strategy:
            return [*sentences, "No confounds were removed."]
        regressors = [self.strategy.regressors, "a linear trend", "cosine drifts"]
        if self.strategy.global_signal:
            regressors.insert(1, "the global signal")
        sentences.append(
            f"We regressed out {full_list(regressors)} (the “{self.strategy.preset}” strategy of nilearn's "
            "load_confounds_strategy), and dropped any volumes that fMRIPrep marked as not yet in steady state."
        )
        if self.strategy.preset == "scrubbing":
            sentences.append(
                "We censored volumes with a framewise displacement above {fd_threshold} mm or a standardised "
                "DVARS above {std_dvars_threshold}, and stretches of under {scrub} volumes between them.".format(
                    **SCRUBBING
                )
            )
        return sentences

    def apply(
        self, series: FloatArray, tr: float | None, table: SourceFile | None, metadata: SourceFile | None
    ) -> Denoised:
        """`table` and `metadata` are the run's confounds, as .tsv and .json."""
        from nilearn.signal import clean

        if not (self.strategy or self.band):
            return Denoised(series, len(series))
        confounds, kept = np.empty((len(series), 0)), np.arange(len(series))
        if self.strategy:
            confounds, kept = _load_confounds(self.strategy, table, metadata)
            if len(confounds) != len(series):
                raise InputError(
                    f"It has {len(series)} volumes, and its confounds table has {len(confounds)} rows. "
                    "Give the image as fMRIPrep wrote it."
                )
        present = np.isfinite(series)
        kept = kept[present[kept].any(axis=1)]
        if len(kept) < confounds.shape[1] + FEWEST_SPARE_VOLUMES:
            raise InputError(
                f"It has {len(kept)} usable volumes of {len(series)}, too few for {confounds.shape[1]} confounds."
            )
        span, covered = np.arange(kept[0], kept[-1] + 1), present.any(axis=0)
        share_of_spectrum = self._check_band(tr, len(span))
        both = np.hstack([series[:, covered], confounds])
        # A censored spike must not ring through the filter. nilearn's own interpolation misses some of them.
        both = _interpolated(both, kept, span)
        cleaned = np.full(series.shape, np.nan)
        cleaned[np.ix_(kept, covered)] = clean(
            both[:, : covered.sum()],
            confounds=both[:, covered.sum() :] if self.strategy else None,
            sample_mask=kept - kept[0] if len(kept) < len(span) else None,
            standardize=None,
            filter="butterworth" if self.band else False,
            high_pass=self.band[0] if self.band else None,
            low_pass=self.band[1] if self.band else None,
            t_r=tr if self.band else None,
            butterworth__copy=True,  # filters all the columns at once
        )
        return Denoised(cleaned[span], len(kept) * share_of_spectrum - confounds.shape[1])

    def _check_band(self, tr: float | None, n_volumes: int) -> float:
        """The share of the scan's frequencies that the filter keeps."""
        if self.band is None:
            return 1.0
        if tr is None:
            raise InputError("Its files do not give the TR, which the filter needs. Give the TR.")
        if self.band[1] >= (nyquist := 0.5 / tr):
            raise InputError(f"With a TR of {tr:g} s, the band must end below {nyquist:.3g} Hz.")
        if n_volumes <= FILTER_PADDING:
            raise InputError(f"It has {n_volumes} usable volumes, too few to filter. Give the band as none.")
        return (self.band[1] - self.band[0]) / nyquist


def denoising_in_force(options: LoadOptions, like: ImageOptions) -> tuple[str, str]:
    """The strategy and the band: the user's, or else the training images', or else the defaults."""
    denoise = options.denoise or like.denoise or DEFAULT_STRATEGY
    return denoise, options.band or like.band or (NONE if denoise == NONE else DEFAULT_BAND)


def _parse_band(text: str) -> tuple[float, float] | None:
    if str(text).strip().lower() == NONE:
        return None
    match = re.fullmatch(r"\s*(\d*\.?\d+)\s*(?:[-–]|to)\s*(\d*\.?\d+)\s*(?:Hz)?\s*", str(text), re.I)
    if not match or not 0 < float(match[1]) < float(match[2]):
        raise InputError(
            f"The band is two rising frequencies in Hz, such as {DEFAULT_BAND}, or none; got {text!r}."
        )
    return float(match[1]), float(match[2])


def _interpolated(values: FloatArray, kept: Indices, span: Indices) -> FloatArray:
    from scipy.interpolate import CubicSpline

    return values[span] if len(kept) == len(span) else CubicSpline(kept, values[kept])(span)


def _load_confounds(
    strategy: Strategy, table: SourceFile | None, metadata: SourceFile | None
) -> tuple[FloatArray, Indices]:
    """The confounds of every volume, and the volumes to keep."""
    from nilearn.interfaces.fmriprep import load_confounds_strategy

    if table is None:
        raise InputError(
            "Its desc-confounds_timeseries.tsv is not beside it. Copy that from fMRIPrep's output or, if the "
            "image is already denoised, give the denoising as none."
        )
    if strategy.preset == "compcor" and metadata is None:
        raise InputError(f"CompCor needs the .json that fMRIPrep wrote beside {table.base}.")
    settings = {
        **(SCRUBBING if strategy.preset == "scrubbing" else {}),
        **({"global_signal": "basic"} if strategy.global_signal else {}),
    }
    # nilearn wants paths, which a zip or an upload has not. It replaces "tsv" anywhere in the table's path to
    # find the .json, so the folder's name is hexadecimal.
    folder = Path(tempfile.gettempdir(), f"fusionlib-{secrets.token_hex(12)}")
    folder.mkdir(mode=0o700)
    image = "smoothAROMAnonaggr" if strategy.preset == "ica_aroma" else "preproc"
    try:
        # With tabs, however it was saved since.
        lines = ("\t".join(cells) for _, cells in read_rows(table))
        (folder / "sub-1_desc-confounds_timeseries.tsv").write_text("\n".join(lines), "utf-8")
        if metadata and strategy.preset == "compcor":
            (folder / "sub-1_desc-confounds_timeseries.json").write_bytes(metadata.read())
        try:
            found, kept = load_confounds_strategy(
                str(folder / f"sub-1_desc-{image}_bold.nii.gz"), strategy.preset, **settings
            )
            confounds = found.to_numpy(float)
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise InputError(f"{table.base} cannot be used: {' '.join(str(error).split())[:300]}") from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    kept = np.arange(len(confounds)) if kept is None else np.asarray(kept, np.intp)
    if not np.isfinite(confounds[kept]).all():
        raise InputError(f"{table.base} lacks some values of the confounds. Copy it again.")
    return confounds, kept
