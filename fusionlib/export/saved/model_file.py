"""The schema of a model file, and its migrations."""

import numpy as np

from fusionlib.connectivity.views import VIEWS
from fusionlib.diagnosis.model import Model
from fusionlib.export.saved.archive import FileFormat, without_tags
from fusionlib.export.saved.common import REGIONS, SETTINGS
from fusionlib.export.saved.schema import FLAG, NUMBER, TEXT, Array, Record, TupleOf


def _check_model(model: Model) -> None:
    if not model.views or set(model.views) - set(VIEWS):
        raise ValueError("its views are unknown")
    if not len(model.networks):
        raise ValueError("it has no training networks")


# The compiled kernels trust these types and shapes.
MODEL = Record(
    Model,
    {
        "settings": SETTINGS,
        "views": TupleOf(TEXT),
        "notes": TupleOf(TEXT),
        "regions": REGIONS,
        "positive": TEXT,
        "negative": TEXT,
        "simulated": FLAG,
        "networks": Array(np.float32, "training", "regions", "regions", finite=True),
        "mean_views": Array(np.float32, "training", "regions", "regions", finite=True),
        "weights": Array(np.float64, "edges", finite=True),
        "intercept": NUMBER,
        "importance": Array(np.float64, "edges"),
        "average_edges": Array(np.float64, "edges"),
        "C": NUMBER,
        "slope": NUMBER,
    },
    check=_check_model,
)

MODEL_FILE = FileFormat("fusionlib model", MODEL, migrations={1: without_tags})
