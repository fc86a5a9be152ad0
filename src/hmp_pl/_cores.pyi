from typing import Any

from numpy.typing import NDArray

def run_parts(run: int, job: NDArray[Any], num_parts: int) -> None: ...
