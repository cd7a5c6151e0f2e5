"""The bundled atlases."""

from pathlib import Path

import pandas as pd

from fusionlib.data.regions import Regions


def load_atlas(name_or_path: str | Path) -> Regions:
    if name_or_path == "aal90":
        import numpy as np

        full = load_atlas("aal116").take(np.arange(90))
        return Regions(full.names, full.coordinates, full.lobes, "aal90")
    bundled = Path(__file__).with_name("atlas_tables") / f"{name_or_path}.csv"
    table = pd.read_csv(bundled if bundled.is_file() else name_or_path)
    lobes = table["lobe"].to_numpy(str) if "lobe" in table else None
    return Regions(
        table["name"].to_numpy(str), table[["x", "y", "z"]].to_numpy(float), lobes, Path(name_or_path).name
    )
