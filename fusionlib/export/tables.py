"""Tables, and their CSV form."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fusionlib.array_types import FloatArray
from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.regions import Regions
from fusionlib.connectivity.edges import edge_ends
from fusionlib.diagnosis.model import Model, Predictions
from fusionlib.wording import short_list

# The share of subjects without a region from which its rank is in doubt.
_COVERAGE_GAP = 0.05
NOT_A_DEVICE = "This is research software, not a diagnostic device. Do not base anyone's care on it."

# A spreadsheet would run such a cell as a formula. A signed number is harmless.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)\s*[=+\-@]")


def csv_bytes(table: pd.DataFrame) -> bytes:
    """UTF-8 that a spreadsheet opens as text and numbers. Row labels are kept if they are names."""
    if table.index.name or not pd.api.types.is_integer_dtype(table.index):
        table = table.reset_index()
    safe = table.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(_inert))
    text = safe.rename(columns=_inert).to_csv(index=False, lineterminator="\n")
    # Excel needs the byte-order mark to read accents, and some programs trip over it.
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def strongest(values: FloatArray, top: int) -> NDArray[np.intp]:
    """The positions of the values that are furthest from 0, in that order, without any that are 0."""
    sizes = np.abs(values)
    candidates = np.flatnonzero((sizes > 0) & (sizes >= np.sort(sizes)[-top:][0]))
    return candidates[np.argsort(-sizes[candidates], kind="stable")[:top]]


def prediction_table(predictions: Predictions, regions: Regions) -> pd.DataFrame:
    """A row for each subject, with the three edges that moved its score most."""
    names = regions.names[edge_ends(len(regions))]
    return pd.DataFrame({
        "subject": predictions.subjects,
        "label": predictions.labels,
        "score": predictions.scores,
        "probability": predictions.probabilities,
        "unusual": predictions.unusual,
        "in_training": predictions.in_training,
        "top_edges": [
            "; ".join(f"{' – '.join(names[edge])} ({moves[edge]:+.2g})" for edge in strongest(moves, 3))
            for moves in predictions.contributions
        ],
    })  # fmt: skip


def training_note(predictions: Predictions) -> str:
    """The warning that some subjects are not new, or ""."""
    seen = predictions.subjects[predictions.in_training]
    return (
        f"The model was trained on {short_list(seen)}, so their scores say nothing of its accuracy."
        if len(seen)
        else ""
    )


def model_cautions(model: Model) -> list[str]:
    """What anyone who reads this model's predictions should know."""
    cautions = ["This model was trained on simulated data."] * model.simulated
    if not model.weights.any():
        cautions.append("This model selects no edge, so it says the same of everyone.")
    elif not model.slope:
        cautions.append(
            "This model did no better than chance while it was tuned, so every probability is 0.5."
        )
    return cautions


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def coverage_note(cohort: Cohort, ranking: pd.DataFrame) -> str:
    """The warning that these ranked edges or regions rest on a region that some scans lack, or ""."""
    lacking = cohort.dead_regions.sum(axis=0)
    ranked = pd.unique(ranking.filter(["i", "j"]).to_numpy().ravel())
    gaps = [
        f"{cohort.regions.names[region]} (in {lacking[region]})"
        for region in ranked
        if lacking[region] >= _COVERAGE_GAP * cohort.n_subjects
    ]
    if not gaps:
        return ""
    return (
        f"Constant or missing in some subjects: {short_list(gaps, 3)}. "
        "Their rank may reflect coverage, not connectivity."
    )
