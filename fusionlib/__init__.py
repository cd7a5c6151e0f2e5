"""Brain-connectivity biomarkers from resting-state fMRI, by multi-graph fusion."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "InputError": "errors",
    "Settings": "settings",
    "PRESETS": "settings",
    "Cohort": "data.cohort",
    "load_cohort": "data.loading",
    "demo_cohort": "data.demo",
    "simulate_cohort": "data.demo",
    "fuse": "fusion.solver",
    "fuse_steps": "fusion.solver",
    "l1_svm_path": "diagnosis.svm",
    "train": "diagnosis.model",
    "FusionClassifier": "diagnosis.estimator",
    "edge_table": "evaluation.biomarkers",
    "region_table": "evaluation.biomarkers",
    "evaluate": "evaluation.experiments",
    "permutation_test": "evaluation.permutation",
    "Study": "export.study",
    "save_study": "export.saving",
    "load_study": "export.saving",
    "save_model": "export.saving",
    "load_model": "export.saving",
    "write_results": "export.bundle",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fusionlib' has no attribute {name!r}")
    return getattr(import_module(f"fusionlib.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
