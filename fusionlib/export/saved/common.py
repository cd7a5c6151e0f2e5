"""The records that model files and study files both hold."""

import numpy as np

from fusionlib.cohort.regions import Regions
from fusionlib.export.saved.schema import FLAG, INTEGER, NUMBER, TEXT, Array, OrNone, Record, TupleOf
from fusionlib.settings import Settings

SETTINGS = Record(
    Settings,
    {
        "alpha": NUMBER,
        "beta": NUMBER,
        "neighbours": INTEGER,
        "mass": OrNone(NUMBER),
        "max_iter": INTEGER,
        "tol": NUMBER,
        "C": OrNone(NUMBER),
        "views": TupleOf(TEXT),
        "classifier": TEXT,
        "centre_by_site": FLAG,
    },
)

REGIONS = Record(
    Regions,
    {
        "names": Array(np.str_, "regions"),
        "coordinates": OrNone(Array(np.float64, "regions", 3)),
        "lobes": OrNone(Array(np.str_, "regions")),
        "atlas": TEXT,
        "codes": OrNone(Array(np.str_, "regions")),
    },
)
