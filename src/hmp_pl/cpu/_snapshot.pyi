from collections.abc import Iterable
from typing import Any

class Snapshot:
    def __init__(
        self, namespaces: Iterable[dict[Any, Any] | type], functions: Iterable[Any] = (), instances: Iterable[Any] = ()
    ) -> None: ...
    def is_current(self) -> bool: ...
