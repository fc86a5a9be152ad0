from typing import Any

from numpy.typing import NDArray

def run_worlds(run: int, arguments: NDArray[Any], spans: NDArray[Any], num_worlds: int, num_parts: int) -> None: ...
