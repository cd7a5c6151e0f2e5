"""Views: the graphs of one subject that are fused. Each depends on that subject alone.

To add one, write a function like `full` and give its name a title in `settings.VIEW_TITLES`.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fusionlib.data.cohort import Cohort, pearson
from fusionlib.parallel import spread
from fusionlib.settings import VIEW_TITLES

Stack = NDArray[np.float64]

BANDS_HZ = {"slow": (0.0, 0.027), "middle": (0.027, 0.073), "fast": (0.073, np.inf)}
MIN_BAND_POWER = 0.05
SHRINKAGE = 0.25

View = Callable[[Cohort, slice], Stack]
_VIEWS: dict[str, View] = {}


def view(function: View) -> View:
    """Register a view under its function's name."""
    _VIEWS[function.__name__] = function
    return function


@view
def full(cohort: Cohort, rows: slice) -> Stack:
    return cohort.correlations[rows].copy()


@view
def nearest(cohort: Cohort, rows: slice) -> Stack:
    """Each region keeps its largest correlation, with a live region."""
    candidates = cohort.correlations[rows].copy()
    regions = np.arange(cohort.n_regions)
    candidates[:, regions, regions] = 0
    dead = ~candidates.any(axis=2)
    candidates[:, regions, regions] = -np.inf
    candidates.transpose(0, 2, 1)[dead] = -np.inf
    best = candidates.argmax(axis=2, keepdims=True)
    graphs = np.zeros(candidates.shape)
    np.put_along_axis(graphs, best, np.take_along_axis(cohort.correlations[rows], best, axis=2), axis=2)
    return graphs


@view
def log(cohort: Cohort, rows: slice) -> Stack:
    return _shrunk_logarithm(cohort.correlations[rows])


def band_log_correlation(cohort: Cohort, rows: slice, band: str) -> Stack:
    assert cohort.series is not None and cohort.tr is not None
    matrices = []
    for scan, tr in zip(cohort.series[rows], cohort.tr[rows], strict=True):
        # Every volume gets the same amplitude, so that a few bursts, often of motion, do not dominate.
        even = standardised(scan)
        even /= np.maximum(np.linalg.norm(even, axis=1, keepdims=True), 1e-9)
        spectrum = np.fft.rfft(even, axis=0) * _in_band(len(scan), tr, band)[:, None]
        matrices.append(pearson(np.fft.irfft(spectrum, len(scan), axis=0)))
    return _shrunk_logarithm(np.array(matrices))


_VIEWS |= {band: partial(band_log_correlation, band=band) for band in BANDS_HZ}


def compute_view(cohort: Cohort, name: str, rows: slice = slice(None)) -> Stack:
    """One view of these subjects: (n_subjects, n_regions, n_regions), with a zero diagonal."""
    graphs = _VIEWS[name](cohort, rows)
    regions = np.arange(cohort.n_regions)
    graphs[:, regions, regions] = 0
    return graphs


def why_no_bands(cohort: Cohort) -> str:
    """Why this cohort cannot be split into frequency bands, or "" if it can."""
    if cohort.series is None:
        return "they need time series, and the data holds matrices"
    if cohort.tr is None:
        return "they need the TR (seconds between volumes), which you can give when loading the data"
    return "" if cohort.evenly_sampled else "volumes were deleted from the series"


def usable_views(cohort: Cohort, wanted: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The wanted views that the data holds, and a note for what is left out."""
    bands = [name for name in wanted if name in BANDS_HZ]
    if not bands:
        return wanted, ()
    if reason := why_no_bands(cohort):
        missing, notes = bands, [f"The frequency bands are left out: {reason}."]
    else:
        shares = np.mean(spread(partial(_band_shares, cohort), range(cohort.n_subjects)), axis=0)
        power = dict(zip(BANDS_HZ, shares, strict=True))
        missing = [band for band in bands if power[band] < MIN_BAND_POWER]
        notes = [
            f"The {VIEW_TITLES[band].lower()} is left out: it holds {power[band]:.1%} of the signal's power."
            for band in missing
        ]
    return tuple(name for name in wanted if name not in missing), tuple(notes)


def _band_shares(cohort: Cohort, subject: int) -> list[float]:
    assert cohort.series is not None and cohort.tr is not None
    scan, tr = cohort.series[subject], cohort.tr[subject]
    power = (np.abs(np.fft.rfft(standardised(scan), axis=0)) ** 2).sum(axis=1)
    return [power[_in_band(len(scan), tr, band)].sum() / (power.sum() or 1) for band in BANDS_HZ]


def _in_band(n_volumes: int, tr: float, band: str) -> NDArray[np.bool_]:
    frequencies = np.fft.rfftfreq(n_volumes, tr)
    low, high = BANDS_HZ[band]
    return (frequencies >= low) & (frequencies < high)


def standardised(scan: Stack) -> Stack:
    """Each region with mean 0 and variance 1. A dead region stays at 0."""
    spreads = scan.std(axis=0)
    return (scan - scan.mean(axis=0)) / np.where(spreads > 0, spreads, 1.0)


def map_eigenvalues(matrices: Stack, function: Callable[[Stack], Stack]) -> Stack:
    """A function of symmetric matrices, along the last two axes."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * function(values)[..., None, :]) @ vectors.mT


def _shrunk_logarithm(correlations: Stack) -> Stack:
    # A matrix from another tool may be slightly indefinite.
    return map_eigenvalues(correlations, lambda values: np.log((1 - SHRINKAGE) * values.clip(0) + SHRINKAGE))
