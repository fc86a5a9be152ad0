from typing import Any

import numpy as np
from numpy.typing import NDArray

def distinct_rows(array: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
