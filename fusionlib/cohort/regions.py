"""The brain regions of a cohort."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Regions:
    """Region names in the order of the data's columns, and their anatomy where it is known.

    Attributes
    ----------
    names : (n_regions,) unique names.
    coordinates : (n_regions, 3) MNI millimetres, or None: then there are no brain pictures.
    lobes : (n_regions,) each region's lobe or network, or None.
    atlas : the name of the bundled atlas or of the user's table, or "".
    codes : (n_regions,) each region's number in the atlas image, by which some files name it, or None.
    """

    names: NDArray[np.str_]
    coordinates: NDArray[np.float64] | None = None
    lobes: NDArray[np.str_] | None = None
    atlas: str = ""
    codes: NDArray[np.str_] | None = None

    @classmethod
    def numbered(cls, n_regions: int) -> "Regions":
        return cls(np.array([f"Region {number}" for number in range(1, n_regions + 1)]))

    def __len__(self) -> int:
        return len(self.names)

    def take(self, index: NDArray[np.intp]) -> "Regions":
        return Regions(
            self.names[index],
            None if self.coordinates is None else self.coordinates[index],
            None if self.lobes is None else self.lobes[index],
            self.atlas,
            None if self.codes is None else self.codes[index],
        )
