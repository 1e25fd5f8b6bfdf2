"""The array types and arithmetic that the formulas share. Importing them does not load SciPy."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]
Mask = NDArray[np.bool_]
# Values that differ by no more than this are equal.
TOLERANCE = 1e-9


def ratio(numerator: Floats | Counts, denominator: Floats | Counts) -> Floats:
    """The quotient, or NaN where there is nothing to divide by."""
    return numerator / np.where(denominator == 0, np.nan, denominator)
