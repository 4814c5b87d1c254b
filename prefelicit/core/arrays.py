"""Type aliases for arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer]
Mask = NDArray[np.bool_]
Singles = NDArray[Any]  # single precision, which mixes freely with `Floats`
