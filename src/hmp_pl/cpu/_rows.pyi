from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

def copy_rows(
    sources: Sequence[NDArray[Any]],
    targets: Sequence[NDArray[Any]],
    *,
    source_rows: NDArray[Any] | None = None,
    target_rows: NDArray[Any] | None = None,
    threads: int = 1,
) -> None: ...
def distinct_rows(array: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
