"""The names that annotations use for NumPy arrays."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
Float32Array = NDArray[np.float32]
Indices = NDArray[np.intp]
Labels = NDArray[np.int64]  # +1 for a patient, -1 for a control, 0 for unlabelled
Mask = NDArray[np.bool_]
Names = NDArray[np.str_]
