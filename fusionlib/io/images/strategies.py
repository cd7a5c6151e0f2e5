"""The ways to denoise fMRIPrep's output. The command line's help reads this, so it imports nothing heavy."""

from typing import NamedTuple


class Strategy(NamedTuple):
    """A preset of nilearn's `load_confounds_strategy`. `regressors` says what it removes, for a paper."""

    title: str
    preset: str
    regressors: str
    global_signal: bool = False


_SIMPLE = "24 motion parameters, the mean white-matter and CSF signals"
_SCRUBBING = "24 motion parameters, the mean white-matter and CSF signals with their derivatives and squares"

STRATEGIES = {
    "simple": Strategy("Motion, white matter and CSF", "simple", _SIMPLE),
    "simple_gsr": Strategy("Motion, white matter, CSF and global signal", "simple", _SIMPLE, True),
    "scrubbing": Strategy("Scrubbing", "scrubbing", _SCRUBBING),
    "scrubbing_gsr": Strategy("Scrubbing and global signal", "scrubbing", _SCRUBBING, True),
    "compcor": Strategy(
        "Motion and CompCor", "compcor", "24 motion parameters, the anatomical CompCor components"
    ),
    "ica_aroma": Strategy(
        "ICA-AROMA", "ica_aroma", "the mean white-matter and CSF signals (after non-aggressive ICA-AROMA)"
    ),
}
NONE = "none"
DEFAULT_STRATEGY = "simple"
DEFAULT_BAND = "0.01-0.1"
DEFAULT_RADIUS = 5.0
